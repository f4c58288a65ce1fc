"""The lines under a chart: each curve's name, and its point at the cursor."""

import math
import time
from collections.abc import Sequence

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.curves.smoothing import RAW
from tuimon.formats.parsing.limits import EARLIEST_DATE, MAX_TIME
from tuimon.model.arrays import Floats
from tuimon.ui.drawing.line import Line, Span, fit, gap, join, shorten, width_of
from tuimon.ui.drawing.palette import BAD, BOLD, MUTED, ink
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.pages.chart.viewport import nearest_row


def readout(curves: Sequence[Curve], cursor: float | None, width: int, most: int) -> list[Line]:
    """With no cursor, the newest point."""
    shown = curves if len(curves) <= most else curves[: max(most - 1, 1)]
    rows = [_cells(curve, cursor, width // 3) for curve in shown]
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    lines = [join((fit(cell, size) for cell, size in zip(row, widths, strict=True)), gap(2)) for row in rows]
    rest = [[_letter(curve), Span(curve.label, MUTED)] for curve in curves[len(shown) :]]
    return [*lines, join(rest, gap(2))][: min(most, len(curves))]


def _letter(curve: Curve) -> Span:
    return Span(f"{curve.letter or '━'} ", ink(curve.colour, bold=True))


def _cells(curve: Curve, cursor: float | None, label_width: int) -> list[Line]:
    series, row = curve.series, len(curve.x) - 1 if cursor is None else nearest_row(curve, cursor)
    raw = float(series.value[row])
    smoothed = float(curve.smoothing.at(series.value, np.array([row]))[0])
    spell = _exact if _looks_constant(series.value[max(row - 2, 0) : row + 3]) else humanize.number
    return [
        [_letter(curve), Span(shorten(curve.label, label_width))],
        [Span("step ", MUTED), Span(humanize.step(series.step[row]))],
        [Span("raw ", MUTED), Span(spell(raw), BOLD if math.isfinite(raw) else BAD)],
        [Span("smoothed ", MUTED), Span(spell(smoothed), BOLD)] if curve.smoothing != RAW else [],
        [Span(_moment(float(series.time[row])), MUTED)] if series.time is not None else [],
    ]


def _looks_constant(values: Floats) -> bool:
    """At four digits, though it is not."""
    return len(set(map(humanize.number, values))) == 1 < len(set(values[np.isfinite(values)]))


def _exact(value: float) -> str:
    return f"{value:.13g}"


def _moment(seconds: float) -> str:
    if EARLIEST_DATE < seconds < MAX_TIME:
        return time.strftime("%b %d %H:%M:%S", time.localtime(seconds))
    return f"after {humanize.duration(seconds)}" if math.isfinite(seconds) else ""
