"""The lines under a chart: each curve's name, and its point at the cursor."""

import math
import time
from collections.abc import Sequence

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.curves.smoothing import RAW
from tuimon.formats.parsing.limits import EARLIEST_DATE, MAX_TIME
from tuimon.model.arrays import Floats
from tuimon.ui.drawing.labels import distinct_labels
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, fit, gap, join, width_of
from tuimon.ui.drawing.palette import BAD, BOLD, GOOD, MUTED, PLAIN, ink
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.pages.chart.viewport import nearest_row
from tuimon.ui.parts.charts.overlay import RankedValue

_BETWEEN_COLUMNS = 3
_SHORT_LABEL = 20


def readout(curves: Sequence[Curve], cursor: float | None, width: int, most: int) -> list[Line]:
    """Of one run's curves. With no cursor, the newest point."""
    curves = sorted(curves, key=lambda curve: curve.since is not None)
    shown = curves if len(curves) <= most else curves[: max(most - 1, 1)]
    labels = distinct_labels([curve.label for curve in shown], width // 2)
    rows = [
        [
            [_letter(curve), Span(label)],
            *_point(curve, len(curve.x) - 1 if cursor is None else nearest_row(curve, cursor)),
        ]
        for curve, label in zip(shown, labels, strict=True)
    ]
    rest = [[_letter(curve), Span(curve.label, MUTED)] for curve in curves[len(shown) :]]
    return [*_aligned(rows, width), join(rest, gap(2))][: min(most, len(curves))]


def ranked_readout(
    readings: Sequence[RankedValue], starred: Curve | None, width: int, most: int
) -> list[Line]:
    """Of an overlay: a line for each run, or else columns of them, and how many more there are.

    `starred` has the best point of all. It gets its star here only while it leads, so no loser has one.
    """
    roomy = len(readings) <= most
    labels = distinct_labels([it.curve.label for it in readings], width // 3 if roomy else _SHORT_LABEL)
    rows = [
        [
            [_letter(reading.curve), Span(label, PLAIN if reading.is_level else MUTED)],
            _standing(reading, reading is readings[0] and reading.curve is starred),
            *(_details(reading) if roomy else ()),
        ]
        for reading, label in zip(readings, labels, strict=True)
    ]
    cells = _aligned(rows, width)
    if roomy or most < 1:
        return cells[:most]
    across = max((width + _BETWEEN_COLUMNS) // (width_of(cells[0]) + _BETWEEN_COLUMNS), 1)
    if len(cells) > across * most:
        cells[across * most - 1 :] = [[Span(f"and {len(cells) - across * most + 1} more", MUTED)]]
    down = math.ceil(len(cells) / across)
    return [join(cells[row::down], gap(_BETWEEN_COLUMNS)) for row in range(down)]


def _aligned(rows: Sequence[Sequence[Line]], width: int) -> list[Line]:
    """The columns that fit whole."""
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    padded = ([fit(cell, size) for cell, size in zip(row, widths, strict=True)] for row in rows)
    return [as_many_as_fit(row, width, gap(2)) or row[0] for row in padded]


def _letter(curve: Curve) -> Span:
    return Span(f"{curve.letter or '━'} ", ink(curve.colour, bold=True))


def _standing(reading: RankedValue, is_starred: bool) -> Line:
    curve, row, value, is_level = reading
    if row is None:
        return [Span("–", MUTED)]
    text = ("+" if curve.is_difference and value > 0 else "") + humanize.number(value)
    spread = math.nan if curve.spread is None else float(curve.spread[row])
    return [
        Span(text, BAD if not math.isfinite(value) else BOLD if is_level else MUTED),
        Span(f" ± {spread:.2g}" if math.isfinite(spread) else "", MUTED),
        Span(" ★" if is_starred else "", GOOD),
    ]


def _details(reading: RankedValue) -> list[Line]:
    curve, row = reading.curve, reading.row
    if row is None:
        return [[Span("begins later", MUTED)], []]
    step, raw, *_ = _point(curve, row)
    if curve.members:
        return [step, [Span(f"mean of {sum(run.x[-1] >= curve.x[row] for run in curve.members)}", MUTED)]]
    return [step, raw if curve.smoothing != RAW else []]


def _point(curve: Curve, row: int) -> list[Line]:
    series = curve.series
    raw = float(series.value[row])
    smoothed = float(curve.smoothing.at(series.value, np.array([row]))[0])
    spell = _exact if _looks_constant(series.value[max(row - 2, 0) : row + 3]) else humanize.number
    return [
        [Span(f"{curve.unit} ", MUTED), Span(humanize.step(series.step[row]))],
        [Span("raw ", MUTED), Span(spell(raw), BOLD if math.isfinite(raw) else ink(curve.nan_colour))],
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
