"""A braille chart with axes: raw values as a faint band, and a smoothed line over it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rich.style import Style

from tuimon.analysis.axes import Axis
from tuimon.analysis.fences import Range, fenced_range, full_range, joint_range, on_scale
from tuimon.analysis.smoothing import Smoothing
from tuimon.analysis.trace import Trace, column_of, trace
from tuimon.formats.items import Floats
from tuimon.store.series import Series
from tuimon.ui.drawing import braille, palette
from tuimon.ui.drawing.cells import BLANK, Cells
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BOLD, FAINT, MUTED, ink
from tuimon.ui.drawing.ticks import value_axis, x_ticks

_FAR = 1e6  # in dots: off any screen


@dataclass(frozen=True, eq=False)
class Curve:
    series: Series  # in step order
    x: Floats
    smoothing: Smoothing
    colour: str
    label: str = ""
    letter: str = ""  # drawn at its end
    band: bool = True
    layer: int = 0  # a cell has one colour: that of the highest layer, and in it of the first curve
    since: float | None = None  # a superseded curve, which is drawn dimmed from this x on


class Mark(NamedTuple):
    """On a value, or else on the x axis."""

    x: float
    glyph: str
    style: Style
    value: float | None = None
    ruled: bool = False  # with a line through the chart


@dataclass(frozen=True)
class Look:
    window: Range
    axis: Axis = "step"
    log: bool = False
    outliers: bool = False  # stretch the scale to hold them
    least_for_x_axis: int = 6  # the height from which two rows go to it


class Plot(NamedTuple):
    lines: list[Line]
    left: int  # the cells before the first that holds dots
    width: int
    log: bool  # false where it was asked for and no value is positive
    off_scale: bool


def plot(curves: Sequence[Curve], look: Look, marks: Sequence[Mark], width: int, height: int) -> Plot:
    rows = max(height - 2 if height >= look.least_for_x_axis else height, 1)
    gutter = 5
    while True:  # the labels' width and the scale depend on each other
        cells_across = max(width - gutter - 1, 1)
        traces = [_trace(curve, look.window, 2 * cells_across) for curve in curves]
        log = look.log and any((one.high > 0).any() for one in traces)
        traces = [_scaled(one, log) for one in traces]
        spanned = _scale(traces, curves, look.outliers)
        scale, ticks = value_axis(spanned, rows, log=log) if spanned else ((0, 1), [])
        widest = max((len(label) for _, label in ticks), default=0)
        if widest <= gutter:
            break
        gutter = widest
    painter = _Painter(cells_across, rows, look.window, scale, log)
    painter.paint(curves, traces, marks)
    labels = {painter.cell_row(value): label for value, label in ticks}
    lines = [
        [Span(labels.get(row, "").rjust(gutter), MUTED), Span("┤" if row in labels else "│", FAINT), *line]
        for row, line in enumerate(painter.cells.lines())
    ]
    if rows < height:
        lines += _x_axis(look, marks, gutter, cells_across)
    return Plot(lines, gutter + 1, cells_across, log, painter.off_scale)


def _trace(curve: Curve, window: Range, columns: int) -> Trace:
    whole = trace(curve.series, curve.x, window, columns, curve.smoothing)
    if curve.since is None:
        return whole
    kept = whole.column >= np.round(column_of(curve.since, window, columns))
    return Trace._make(part[kept] for part in whole)


def _scaled(one: Trace, log: bool) -> Trace:
    line, low, high = (on_scale(values, log=log) for values in (one.line, one.low, one.high))
    return one._replace(line=line, low=low, high=high)


def _scale(traces: Sequence[Trace], curves: Sequence[Curve], outliers: bool) -> Range | None:
    ranges = []
    for one, curve in zip(traces, curves, strict=True):
        seen = one.inside if one.inside.any() else one.column.min(initial=0) * one.column.max(initial=0) < 0
        parts = [part[seen] for part in ((one.line, one.low, one.high) if curve.band else (one.line,))]
        found = [full_range(part) if outliers else fenced_range(part, 3) for part in parts]
        if whole := joint_range([part for part in found if part], fenced=False):
            ranges.append(whole)
    scale = joint_range(ranges, fenced=not outliers)
    if scale is None or scale[1] - scale[0] > max(abs(scale[0]) * 1e-12, 1e-290):
        return scale
    margin = abs(scale[0]) / 10 if abs(scale[0]) > 1e-280 else 1  # a constant lies in the middle
    return scale[0] - margin, scale[1] + margin


def _cell_column(x: float, window: Range, width: int) -> int | None:
    column = float(np.floor(column_of(x, window, 2 * width) + 0.5)) // 2
    return int(column) if 0 <= column < width else None


class _Painter:
    def __init__(self, width: int, height: int, window: Range, scale: Range, log: bool) -> None:
        self.cells = Cells(width, height)
        self.off_scale = False
        self._width, self._height = width, height
        self._window, self._scale, self._log = window, scale, log

    def cell_row(self, value: float) -> int:
        return int(np.clip(np.floor(self._dot_rows(np.array(value)) + 0.5) // 4, 0, self._height - 1))

    def paint(self, curves: Sequence[Curve], traces: Sequence[Trace], marks: Sequence[Mark]) -> None:
        pairs = [pair for pair in zip(curves, traces, strict=True) if len(pair[1].column)][::-1]
        pairs.sort(key=lambda pair: pair[0].layer)
        for curve, one in pairs:
            if curve.band and (one.low < one.high).any() | (one.low != one.line).any():
                self._dots(self._band(one), ink(curve.colour, dim=True))
        for curve, one in pairs:
            dots = self._line(one, raw=curve.smoothing.kind == "none" and curve.band)
            self._dots(dots, ink(curve.colour, bold=curve.since is None))
        # From the top down, so that letters that must make room keep their order.
        for curve, one in sorted(pairs, key=lambda pair: -np.nan_to_num(pair[1].line[-1])):
            self._annotate(curve, one)
        for mark in marks:
            self._mark(mark)

    def _dot_rows(self, values: Floats) -> Floats:
        low, high = self._scale
        with np.errstate(over="ignore"):
            return np.clip((high - values) / (high - low) * (4 * self._height - 1), -_FAR, _FAR)

    def _span(self, one: Trace, values: Floats) -> tuple[Floats, Floats]:
        return braille.joined_up(one.column, self._dot_rows(values), 2 * self._width)

    def _band(self, one: Trace) -> braille.Dots:
        """Single points are joined. Crowded ones stand for themselves, and a gap between them stays empty."""
        if (one.low < one.high).mean() < 0.5:
            return self._line(one, raw=True)
        top, bottom = np.full((2, 2 * self._width), np.nan)
        columns = one.column[one.inside].astype(np.intp)
        top[columns], bottom[columns] = (self._dot_rows(edge[one.inside]) for edge in (one.high, one.low))
        dots = braille.fill(top, bottom, self._height)
        return np.where(dots & braille.EVERY_OTHER_DOT, dots & braille.EVERY_OTHER_DOT, dots)

    def _line(self, one: Trace, *, raw: bool) -> braille.Dots:
        top, bottom = self._span(one, one.line)
        if raw:
            top, bottom = self._span(one, one.high)[0], self._span(one, one.low)[1]
        return braille.fill(top, bottom, self._height)

    def _dots(self, dots: braille.Dots, style: Style) -> None:
        self.cells.paint(dots > 0, braille.FIRST_PATTERN + dots[dots > 0].astype(np.uint32), style)

    def _annotate(self, curve: Curve, one: Trace) -> None:
        one = Trace._make(part[one.inside] for part in one)
        columns, style = one.column.astype(np.intp) // 2, ink(curve.colour)
        for row, glyph, beyond in ((0, "▲", one.high > self._scale[1]), (-1, "▼", one.low < self._scale[0])):
            line_is_off = (one.line > self._scale[1]) | (one.line < self._scale[0])
            beyond = beyond if curve.band else beyond & line_is_off
            self.cells.paint((row, columns[beyond]), glyph, style)
            self.off_scale |= bool(beyond.any())
        if curve.since is None:
            self.cells.paint((0, columns[one.nonfinite]), "×", ink(palette.RED, bold=True))
        drawn = np.flatnonzero((one.line >= self._scale[0]) & (one.line <= self._scale[1]))
        if len(drawn) and (curve.letter or len(columns) == 1):
            row, column = self.cell_row(one.line[drawn[-1]]), columns[drawn[-1]]
            free = [at for at in range(self._height) if not chr(self.cells.codes[at, column]).isalpha()]
            row = min(free, key=lambda at: abs(at - row), default=row)
            self.cells.paint((row, column), curve.letter or "●", ink(curve.colour, bold=True))

    def _mark(self, mark: Mark) -> None:
        column = _cell_column(mark.x, self._window, self._width)
        if column is None:
            return
        if mark.ruled:
            self.cells.paint((self.cells.codes[:, column] == BLANK, column), "┊", mark.style)
        if mark.value is not None and np.isfinite(mark.value):
            row = self.cell_row(float(on_scale(np.array(mark.value), log=self._log)))
            self.cells.paint((row, column), mark.glyph, mark.style + BOLD)


def _x_axis(look: Look, marks: Sequence[Mark], gutter: int, width: int) -> list[Line]:
    rule, labels = Cells(width, 1), ""
    rule.paint(0, "─", FAINT)
    for x, label in x_ticks(look.window, width, look.axis):
        column = _cell_column(x, look.window, width)
        start = min(gutter + 1 + (column or 0) - len(label) // 2, gutter + 1 + width - len(label))
        if column is not None and start > len(labels):
            rule.paint((0, column), "┬", FAINT)
            labels = labels.ljust(start) + label
    for mark in marks:
        if mark.value is None and (column := _cell_column(mark.x, look.window, width)) is not None:
            rule.paint((0, column), mark.glyph, mark.style + BOLD)
    return [[Span(" " * gutter + "╰", FAINT), *rule.lines()[0]], [Span(labels, MUTED)]]
