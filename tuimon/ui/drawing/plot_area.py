"""The inside of a chart: raw values as a faint band, a smoothed line over it, and marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rich.style import Style

from tuimon.analysis.curves.chart_data import Trace, column_of
from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.curves.value_range import Range, on_scale
from tuimon.analysis.quantiles import finite_median
from tuimon.model.arrays import Floats, Mask
from tuimon.model.series import Series
from tuimon.ui.drawing import braille, palette
from tuimon.ui.drawing.cells import BLANK, Cells
from tuimon.ui.drawing.line import Line
from tuimon.ui.drawing.palette import BOLD, ink

_FURTHEST_LETTER = 2  # rows from its curve; in a crowd some go without
_MOST_SHARING = 3
# A spike lies further from its line than all of these: times the usual reach of a column's extremes,
# that reach plus so many of its median deviations, and a share of the scale.
_SPIKE_REACH, _SPIKE_DEVIATIONS, _SPIKE_SHARE = 1.8, 10, 0.15
_FAR = 1e6  # in dots: off any screen


@dataclass(frozen=True, eq=False)
class Curve:
    """A series as a chart draws it."""

    series: Series  # in step order
    x: Floats
    smoothing: Smoothing
    colour: str
    label: str = ""
    letter: str = ""  # drawn at its end
    band: bool = True
    since: float | None = None  # a superseded curve, which is drawn dimmed from this x on
    members: "tuple[Curve, ...]" = ()  # the runs of a group, of which the series is the mean
    spread: Floats | None = None  # a group's standard deviation at each point, which is its band
    is_difference: bool = False  # from a baseline
    blown: Range | None = None  # of a mean or a difference: the x over which one of its runs had blown up
    nan_colour: str = palette.RED
    unit: str = "step"  # of the series' steps


class Mark(NamedTuple):
    """A sign on a chart: on a value, or else on the x axis."""

    x: float
    glyph: str
    style: Style
    value: float | None = None
    ruled: bool = False  # with a line through the chart


Traced = tuple[Curve, Trace]


def cell_column(x: float, window: Range, width: int) -> int | None:
    column = float(np.floor(column_of(x, window, 2 * width) + 0.5)) // 2
    return int(column) if 0 <= column < width else None


def _in_turns(lines: list[braille.Dots]) -> list[braille.Dots]:
    """Lines that run through the same cells take them in turns, as dashes, so that none is hidden."""
    if len(lines) < 2:
        return lines
    present = np.array(lines) > 0
    turn = np.arange(present.shape[2]) // 2 % np.maximum(present.sum(0), 1)
    return list(np.array(lines) * (present.cumsum(0) - 1 == turn))


class PlotArea:
    """The part of a chart between its axes, on which the curves are painted."""

    def __init__(self, width: int, height: int, window: Range, scale: Range, log: bool) -> None:
        self._cells = Cells(width, height)
        self.off_scale = False
        self.width, self._height = width, height
        self._window, self.scale = window, scale  # in powers of ten on a log axis
        self.log = log  # false where it was asked for and no value is positive

    def cell_row(self, value: float) -> int:
        return int(np.clip(np.floor(self._dot_rows(np.array(value)) + 0.5) // 4, 0, self._height - 1))

    def paint(self, drawn: Sequence[Traced], members: Sequence[Traced]) -> None:
        """Of the members of groups, only what their mean would hide: spikes and non-finite values."""
        if any(curve.is_difference for curve, _ in drawn) and self.scale[0] <= 0 <= self.scale[1]:
            self._cells.paint(self.cell_row(0), "┈", palette.FAINT)
        # A cell has one colour, and the first curve matters most, so it is painted last.
        pairs = [pair for pair in drawn if len(pair[1].column)][::-1]
        for curve, trace in pairs:
            if curve.spread is not None:
                self._dots(self._spread(trace), ink(curve.colour, dim=True))
            elif curve.band and (trace.low < trace.high).any() | (trace.low != trace.line).any():
                self._dots(self._band(trace), ink(curve.colour, dim=True))
        lines = [
            self._line(trace, raw=curve.smoothing.kind == "none" and curve.band) for curve, trace in pairs
        ]
        sharing = [place for place, (curve, _) in enumerate(pairs) if curve.letter and curve.since is None][
            -_MOST_SHARING:
        ]
        for place, dots in zip(sharing, _in_turns([lines[place] for place in sharing]), strict=True):
            lines[place] = dots
        for (curve, _), dots in zip(pairs, lines, strict=True):
            self._dots(dots, ink(curve.colour, bold=curve.since is None))
            if curve.members:  # once a run has ended, the mean is of fewer, and may jump
                ended = column_of(min(member.x[-1] for member in curve.members), self._window, self.width)
                self._dots(dots * (np.arange(self.width) > ended + 1), ink(curve.colour, dim=True))
        for traced, has_line in ((members, False), (pairs, True)):
            for curve, trace in traced:
                self._mark_extremes(curve, trace.only(trace.inside), has_line)
        self._mark_ends(pairs)

    def lines(self, marks: Sequence[Mark]) -> list[Line]:
        """With the marks, which leave no trace on the area."""
        cells = self._cells.copy()
        for mark in marks:
            self._mark(cells, mark)
        return cells.lines()

    def _dot_rows(self, values: Floats) -> Floats:
        low, high = self.scale
        with np.errstate(over="ignore"):
            return np.clip((high - values) / (high - low) * (4 * self._height - 1), -_FAR, _FAR)

    def _span(self, trace: Trace, values: Floats) -> tuple[Floats, Floats]:
        return braille.joined_up(trace.column, self._dot_rows(values), 2 * self.width)

    def _band(self, trace: Trace) -> braille.Dots:
        """Single points are joined. Crowded ones stand for themselves, and a gap between them stays empty."""
        if (trace.low < trace.high).mean() < 0.5:
            return self._line(trace, raw=True)
        top, bottom = np.full((2, 2 * self.width), np.nan)
        columns = trace.column[trace.inside].astype(np.intp)
        top[columns], bottom[columns] = (
            self._dot_rows(edge[trace.inside]) for edge in (trace.high, trace.low)
        )
        return self._shaded(top, bottom)

    def _spread(self, trace: Trace) -> braille.Dots:
        is_on_scale = (trace.line >= self.scale[0]) & (trace.line <= self.scale[1])
        high, low = (np.where(is_on_scale, edge, np.nan) for edge in (trace.high, trace.low))
        return self._shaded(self._span(trace, high)[0], self._span(trace, low)[1])

    def _shaded(self, top: Floats, bottom: Floats) -> braille.Dots:
        dots = braille.fill(top, bottom, self._height)
        return np.where(dots & braille.EVERY_OTHER_DOT, dots & braille.EVERY_OTHER_DOT, dots)

    def _line(self, trace: Trace, *, raw: bool) -> braille.Dots:
        if raw:
            top, bottom = self._span(trace, trace.high)[0], self._span(trace, trace.low)[1]
        else:
            top, bottom = self._span(trace, trace.line)
        return braille.fill(top, bottom, self._height)

    def _dots(self, dots: braille.Dots, style: Style) -> None:
        self._cells.paint(dots > 0, braille.FIRST_PATTERN + dots[dots > 0].astype(np.uint32), style)

    def _mark_extremes(self, curve: Curve, trace: Trace, has_line: bool) -> None:
        columns, style = trace.column.astype(np.intp) // 2, ink(curve.colour)
        low, high = self.scale
        for row, glyph, sign, extreme, edge in ((0, "▲", 1, trace.high, high), (-1, "▼", -1, trace.low, low)):
            beyond = sign * extreme > sign * edge
            if not curve.band:  # its raw values are not drawn, but for spikes
                spikes = self._spikes(trace.line, extreme) & (curve.spread is None)
                for place in np.flatnonzero(spikes & (extreme >= low) & (extreme <= high)):
                    self._cells.paint((self.cell_row(extreme[place]), columns[place]), "·", style)
                beyond &= spikes | (has_line & (sign * trace.line > sign * edge))
            self._cells.paint((row, columns[beyond]), glyph, style)
            self.off_scale |= bool(beyond.any())
        if curve.since is None:
            self._cells.paint((0, columns[trace.nonfinite]), "×", ink(curve.nan_colour, bold=True))

    def _spikes(self, line: Floats, extreme: Floats) -> Mask:
        with np.errstate(all="ignore"):
            reach = np.abs(extreme - line)
            usual = finite_median(reach) or 0
            deviation = finite_median(np.abs(reach - usual)) or 0
        least = _SPIKE_SHARE * (self.scale[1] - self.scale[0])
        return reach > max(_SPIKE_REACH * usual, usual + _SPIKE_DEVIATIONS * deviation, least)

    def _mark_ends(self, pairs: Sequence[Traced]) -> None:
        """With a run's letter, or a dot for a lone point. Those that would collide keep their order."""
        ends: dict[int, list[tuple[float, Curve]]] = {}
        for curve, trace in pairs:
            drawn = np.flatnonzero(trace.inside & ~np.isnan(trace.line))
            if len(drawn) and (curve.letter or len(trace.column) == 1):
                ends.setdefault(int(trace.column[drawn[-1]]) // 2, []).append((trace.line[drawn[-1]], curve))
        for column, of_column in ends.items():
            row = -1
            for place, (value, curve) in enumerate(sorted(of_column, key=lambda end: -end[0])):
                true_row = self.cell_row(value)
                free = min(
                    max(true_row, row + 1),
                    max(self._height - len(of_column) + place, true_row - _FURTHEST_LETTER),
                )
                if row < free < self._height and abs(free - true_row) <= _FURTHEST_LETTER:
                    row = free
                    self._cells.paint((row, column), curve.letter or "●", ink(curve.colour, bold=True))

    def _mark(self, cells: Cells, mark: Mark) -> None:
        column = cell_column(mark.x, self._window, self.width)
        if column is None:
            return
        if mark.ruled:
            cells.paint((cells.codes[:, column] == BLANK, column), "┊", mark.style)
        value = np.nan if mark.value is None else float(on_scale(np.array(mark.value), log=self.log))
        if self.scale[0] <= value <= self.scale[1]:  # otherwise it would hide the sign that says so
            cells.paint((self.cell_row(value), column), mark.glyph, mark.style + BOLD)
