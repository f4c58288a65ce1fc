"""A metric's whole history in block characters, one or more rows high."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.curves.sparkline_data import sparkline_data
from tuimon.analysis.curves.value_range import Range, full_range, robust_range, shared_range
from tuimon.model.arrays import Floats
from tuimon.model.series import Series
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.cells import Cells
from tuimon.ui.drawing.line import Line
from tuimon.ui.drawing.palette import ink

_EMPTY_BLOCK = ord("▁") - 1
_SPIKE = "default"  # the text's own colour stands out from every other


class Spark(NamedTuple):
    """How to draw a sparkline."""

    steps: Range
    width: int
    height: int
    smoothing: Smoothing
    colour: str
    log: bool = False
    superseded: Series | None = None  # drawn dimmed in the columns that the series has not reached
    scale: Range | None = None  # from `common_scale`; without it, the series' own


# Weak, since a growing metric is a new series in each snapshot.
_drawn: WeakKeyDictionary[Series, tuple[Spark, list[Line]]] = WeakKeyDictionary()


def sparkline(series: Series | None, spark: Spark) -> list[Line]:
    if series is None:
        return _draw(None, spark)
    if series not in _drawn or _drawn[series][0] != spark:
        _drawn[series] = spark, _draw(series, spark)
    return _drawn[series][1]


def common_scale(sparks: Sequence[tuple[Series, Spark]]) -> Range | None:
    """One scale for the sparklines of a column, so that their heights can be compared."""
    data = [
        sparkline_data(series, spark.steps, spark.width, spark.smoothing, log=spark.log)
        for series, spark in sparks
    ]
    scale = shared_range([found for part in data if (found := robust_range(part.usual, 2))], robust=True)
    return _at_least(scale, 0) if scale else None


def _draw(series: Series | None, spark: Spark) -> list[Line]:
    steps, width, height, smoothing, colour, log, superseded, given = spark
    if width < 1:
        return [[] for _ in range(height)]
    usual, spike, ghost = np.full((3, width), np.nan)
    nonfinite, scatter = np.zeros(width, dtype=np.bool_), 0.0
    if series:
        log = log and bool(series.value[-1] > 0)
        usual, spike, nonfinite, scatter = sparkline_data(series, steps, width, smoothing, log=log)
    if superseded:
        ahead = np.linspace(*steps, width) > (series.by_step.step[-1] if series else -np.inf)
        ghost[ahead] = sparkline_data(superseded, steps, width, smoothing, log=log).usual[ahead]
        usual = np.where(np.isnan(ghost), usual, np.nan)
    cells = Cells(width, height)
    if scale := robust_range(np.fmin(usual, ghost), 2) or full_range(spike):
        scale = given or _at_least(scale, scatter / 2)
        for values, tone in ((ghost, palette.SLATE), (usual, colour)):
            _paint(cells, _eighths(values, scale, height), tone)
        _paint(cells, _eighths(spike, scale, height), _SPIKE, shaded=False)
    cells.paint((-1, nonfinite), "×", ink(palette.RED, bold=True))
    return cells.lines()


def level_bars(shares: Floats, colour: str) -> Line:
    """One row, for values between 0 and 1."""
    cells = Cells(len(shares), 1)
    _paint(cells, _eighths(shares, (0, 1), 1), colour)
    return cells.lines()[0] if len(shares) else []


def _at_least(scale: Range, width: float) -> Range:
    """So that neither noise nor rounding is stretched to the full height. A constant lies low."""
    low, high = scale
    if high - low <= abs(high) * 1e-12:
        width = max(width, abs(high)) or 1
    spare = max(width - (high - low), 0)
    floor = low - spare * 0.3
    floor = max(floor, 0) if low >= 0 else floor
    return (floor, floor + width) if spare else scale


def _eighths(values: Floats, scale: Range, height: int) -> NDArray[np.intp]:
    """Heights, 0 for nothing. The top stays clear of the row above, except for what is off the scale."""
    low, high = scale
    top = 8 * height - (1, 3, 5)[min(height, 3) - 1]
    with np.errstate(all="ignore"):
        shares = (values - low) / (high - low)
        eighths = np.where(shares > 1, 8 * height, 1 + np.round(np.clip(shares, 0, 1) * (top - 1)))
    return np.where(np.isnan(values), 0, eighths).astype(np.intp)


def _paint(cells: Cells, eighths: NDArray[np.intp], colour: str, *, shaded: bool = True) -> None:
    height = len(cells.codes)
    for storey in range(height if eighths.any() else 0):
        part = np.minimum(eighths - 8 * storey, 8)
        tone = palette.shade(colour, (storey + 1) / height) if shaded else colour
        cells.paint((height - 1 - storey, part > 0), _EMPTY_BLOCK + part[part > 0], ink(tone))
