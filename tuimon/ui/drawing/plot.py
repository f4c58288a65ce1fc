"""A braille chart: its scale and its axes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.curves.chart_data import Trace, column_of, trace
from tuimon.analysis.curves.value_range import Range, on_scale
from tuimon.analysis.memo import Memo
from tuimon.ui.drawing.cells import Cells
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BOLD, FAINT, MUTED
from tuimon.ui.drawing.plot_area import Curve, Mark, PlotArea, cell_column
from tuimon.ui.drawing.plot_scale import scale_of
from tuimon.ui.drawing.ticks import log_x_ticks, value_axis, x_ticks


class Look(NamedTuple):
    """How to draw a chart."""

    window: Range
    axis: XAxis = "step"
    log: bool = False
    outliers: bool = False  # stretch the scale to hold them
    least_for_x_axis: int = 6  # the height from which two rows go to it
    log_x: bool = False  # the window and the curves' x are powers of ten


class Plot(NamedTuple):
    """A chart's lines, and the area in them that holds the curves."""

    lines: list[Line]
    left: int  # the cells before that area
    area: PlotArea


class _Painted(NamedTuple):
    """A chart before its marks, which is nearly all of its cost."""

    area: PlotArea
    labels: dict[int, str]  # by row
    gutter: int
    curves: Sequence[Curve]  # held so that the ids in their fingerprints stay theirs


def plot(
    curves: Sequence[Curve],
    look: Look,
    marks: Sequence[Mark],
    width: int,
    height: int,
    memo: Memo | None = None,
) -> Plot:
    """The chart of some curves. With a `memo`, they are not painted again while only the marks change."""
    rows = max(height - 2 if height >= look.least_for_x_axis else height, 1)
    inputs = [_fingerprint(curve) for curve in curves], look, width, rows
    area, labels, gutter, _ = (memo or Memo()).get("plot", lambda: _paint(curves, look, width, rows), inputs)
    lines = [
        [Span(labels.get(row, "").rjust(gutter), MUTED), Span("┤" if row in labels else "│", FAINT), *line]
        for row, line in enumerate(area.lines(marks))
    ]
    if rows < height:
        lines += _x_axis(look, marks, gutter, area.width)
    return Plot(lines, gutter + 1, area)


def _fingerprint(curve: Curve) -> object:
    arrays = {"x": id(curve.x), "spread": id(curve.spread), "members": list(map(_fingerprint, curve.members))}
    return vars(curve) | arrays


def _paint(curves: Sequence[Curve], look: Look, width: int, rows: int) -> _Painted:
    gutter = 5
    while True:  # the labels' width and the scale depend on each other
        cells_across = max(width - gutter - 1, 1)
        traces = [_trace(curve, look.window, 2 * cells_across) for curve in curves]
        log = look.log and any((traced.high > 0).any() for traced in traces)
        log &= not any(curve.is_difference for curve in curves)
        drawn = [(curve, _scaled(traced, log)) for curve, traced in zip(curves, traces, strict=True)]
        spanned = scale_of(drawn, look.window, 2 * cells_across, whole=look.outliers, log=log)
        scale, ticks = value_axis(spanned, rows, log=log) if spanned else ((0, 1), [])
        widest = max((len(label) for _, label in ticks), default=0)
        if widest <= gutter:
            break
        gutter = widest
    area = PlotArea(cells_across, rows, look.window, scale, log)
    members = [member for curve in curves for member in curve.members]
    traced_members = [(run, _scaled(_trace(run, look.window, 2 * cells_across), log)) for run in members]
    area.paint(drawn, traced_members)
    return _Painted(area, {area.cell_row(value): label for value, label in ticks}, gutter, curves)


def _trace(curve: Curve, window: Range, columns: int) -> Trace:
    whole = trace(curve.series, curve.x, window, columns, curve.smoothing)
    if curve.spread is not None:
        spread = np.interp(whole.column, column_of(curve.x, window, columns), np.nan_to_num(curve.spread))
        with np.errstate(over="ignore"):
            return whole._replace(low=whole.line - spread, high=whole.line + spread)
    if curve.since is None:
        return whole
    return whole.only(whole.column >= np.round(column_of(curve.since, window, columns)))


def _scaled(traced: Trace, log: bool) -> Trace:
    line, low, high = (on_scale(values, log=log) for values in (traced.line, traced.low, traced.high))
    return traced._replace(line=line, low=low, high=high)


def _x_axis(look: Look, marks: Sequence[Mark], gutter: int, width: int) -> list[Line]:
    rule, labels = Cells(width, 1), ""
    rule.paint(0, "─", FAINT)
    for x, label in (log_x_ticks if look.log_x else x_ticks)(look.window, width, look.axis):
        column = cell_column(x, look.window, width)
        start = min(gutter + 1 + (column or 0) - len(label) // 2, gutter + 1 + width - len(label))
        if column is not None and start > len(labels):
            rule.paint((0, column), "┬", FAINT)
            labels = labels.ljust(start) + label
    for mark in sorted(marks, key=lambda mark: mark.style != MUTED):  # grey ones give way
        if mark.value is None and (column := cell_column(mark.x, look.window, width)) is not None:
            rule.paint((0, column), mark.glyph, mark.style + BOLD)
    return [[Span(" " * gutter + "╰", FAINT), *rule.lines()[0]], [Span(labels, MUTED)]]
