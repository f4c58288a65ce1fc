"""A braille chart: its scale and its axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.curves.chart_data import Trace, column_of, trace
from tuimon.analysis.curves.value_range import Range, full_range, on_scale, robust_range, shared_range
from tuimon.ui.drawing.cells import Cells
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BOLD, FAINT, MUTED
from tuimon.ui.drawing.plot_area import Curve, Mark, PlotArea, cell_column
from tuimon.ui.drawing.ticks import value_axis, x_ticks


@dataclass(frozen=True)
class Look:
    """How to draw a chart."""

    window: Range
    axis: XAxis = "step"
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
        log = look.log and any((traced.high > 0).any() for traced in traces)
        traces = [_scaled(traced, log) for traced in traces]
        spanned = _scale(traces, curves, look.outliers)
        scale, ticks = value_axis(spanned, rows, log=log) if spanned else ((0, 1), [])
        widest = max((len(label) for _, label in ticks), default=0)
        if widest <= gutter:
            break
        gutter = widest
    area = PlotArea(cells_across, rows, look.window, scale, log)
    area.paint(curves, traces, marks)
    labels = {area.cell_row(value): label for value, label in ticks}
    lines = [
        [Span(labels.get(row, "").rjust(gutter), MUTED), Span("┤" if row in labels else "│", FAINT), *line]
        for row, line in enumerate(area.cells.lines())
    ]
    if rows < height:
        lines += _x_axis(look, marks, gutter, cells_across)
    return Plot(lines, gutter + 1, cells_across, log, area.off_scale)


def _trace(curve: Curve, window: Range, columns: int) -> Trace:
    whole = trace(curve.series, curve.x, window, columns, curve.smoothing)
    if curve.since is None:
        return whole
    kept = whole.column >= np.round(column_of(curve.since, window, columns))
    return Trace._make(part[kept] for part in whole)


def _scaled(traced: Trace, log: bool) -> Trace:
    line, low, high = (on_scale(values, log=log) for values in (traced.line, traced.low, traced.high))
    return traced._replace(line=line, low=low, high=high)


def _scale(traces: Sequence[Trace], curves: Sequence[Curve], outliers: bool) -> Range | None:
    ranges = []
    for traced, curve in zip(traces, curves, strict=True):
        seen = (
            traced.inside
            if traced.inside.any()
            else traced.column.min(initial=0) * traced.column.max(initial=0) < 0
        )
        parts = [
            part[seen] for part in ((traced.line, traced.low, traced.high) if curve.band else (traced.line,))
        ]
        found = [full_range(part) if outliers else robust_range(part, 3) for part in parts]
        if whole := shared_range([part for part in found if part], robust=False):
            ranges.append(whole)
    scale = shared_range(ranges, robust=not outliers)
    if scale is None or scale[1] - scale[0] > max(abs(scale[0]) * 1e-12, 1e-290):
        return scale
    margin = abs(scale[0]) / 10 if abs(scale[0]) > 1e-280 else 1  # a constant lies in the middle
    return scale[0] - margin, scale[1] + margin


def _x_axis(look: Look, marks: Sequence[Mark], gutter: int, width: int) -> list[Line]:
    rule, labels = Cells(width, 1), ""
    rule.paint(0, "─", FAINT)
    for x, label in x_ticks(look.window, width, look.axis):
        column = cell_column(x, look.window, width)
        start = min(gutter + 1 + (column or 0) - len(label) // 2, gutter + 1 + width - len(label))
        if column is not None and start > len(labels):
            rule.paint((0, column), "┬", FAINT)
            labels = labels.ljust(start) + label
    for mark in marks:
        if mark.value is None and (column := cell_column(mark.x, look.window, width)) is not None:
            rule.paint((0, column), mark.glyph, mark.style + BOLD)
    return [[Span(" " * gutter + "╰", FAINT), *rule.lines()[0]], [Span(labels, MUTED)]]
