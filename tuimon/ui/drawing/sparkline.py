"""A metric's whole history in block characters, one or more rows high."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.analysis.curves.scale import calmed, default_range, healthy_end, is_planned, noise_span
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.sparkline_data import SparklineData, sparkline_data
from tuimon.analysis.curves.value_range import Range, full_range
from tuimon.analysis.memo import memo_of
from tuimon.model.arrays import Floats
from tuimon.model.series import Series
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.cells import Cells
from tuimon.ui.drawing.line import Line
from tuimon.ui.drawing.palette import ink

_EMPTY_BLOCK = ord("▁") - 1
_SPIKE = "default"  # the text's own colour stands out from every other
_ROOM_BELOW = 0.3  # so that a constant lies low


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
    whole: bool = False  # the scale holds the opening and any blow-up too
    nan_colour: str = palette.RED


def sparkline(series: Series | None, spark: Spark) -> list[Line]:
    if series is None:
        return _draw(None, spark)
    return memo_of(series).get("lines", lambda: _draw(series, spark), inputs=spark)


def common_scale(sparks: Sequence[tuple[Series, Spark]]) -> Range | None:
    """One scale for the sparklines of a column, so that their heights can be compared."""
    if not sparks:
        return None
    scale = default_range([_data(*pair).line for pair in sparks], healthy_end(sparks[0][0]))
    return scale and _wide_enough(scale, min(_noise(*pair) for pair in sparks))


def _data(series: Series, spark: Spark) -> SparklineData:
    shape, log = (spark.steps, max(spark.width, 1), spark.smoothing), spark.log
    memo = memo_of(series)
    return memo.get("data", lambda: sparkline_data(series, *shape, log=log), inputs=(shape, log))


def _draw(series: Series | None, spark: Spark) -> list[Line]:
    width, height, superseded = spark.width, spark.height, spark.superseded
    if width < 1:
        return [[] for _ in range(height)]
    usual, spike, ghost = np.full((3, width), np.nan)
    nonfinite, line = np.zeros(width, dtype=np.bool_), np.empty(0)
    if series:
        spark = spark._replace(log=spark.log and bool(series.value[-1] > 0))
        usual, spike, nonfinite, line = _data(series, spark)
    if superseded:
        ahead = np.linspace(*spark.steps, width) > (series.by_step.step[-1] if series else -np.inf)
        ghost[ahead] = _data(superseded, spark).usual[ahead]
        usual = np.where(np.isnan(ghost), usual, np.nan)
    cells = Cells(width, height)
    if scale := spark.scale or _own_scale(series, spark, [line, ghost], spike):
        for values, tone in ((ghost, palette.SLATE), (usual, spark.colour)):
            _paint(cells, _eighths(values, scale, height), tone)
        _mark_opening(cells, usual, scale, spark.colour)
        _paint(cells, _eighths(spike, scale, height), _SPIKE, shaded=False)
    cells.paint((-1, nonfinite), "×", ink(spark.nan_colour, bold=True))
    return cells.lines()


def _own_scale(series: Series | None, spark: Spark, lines: list[Floats], spikes: Floats) -> Range | None:
    whole = full_range(np.concatenate([*lines, spikes]))
    is_whole = spark.whole or bool(series and is_planned(series))
    scale = whole if is_whole else default_range(lines, healthy_end(series) if series else None) or whole
    return scale and _wide_enough(scale, _noise(series, spark) if series else 0)


def _noise(series: Series, spark: Spark) -> float:
    # A column of several points is their median, whatever the smoothing.
    smoothed = spark.smoothing != RAW or len(series) > 4 * spark.width
    return 0 if spark.log else noise_span(series, smoothed=smoothed)


def _wide_enough(scale: Range, noise: float) -> Range:
    """So that neither noise nor rounding is stretched to the full height."""
    low, high = scale
    if high - low <= abs(high) * 1e-12:
        noise = max(noise, abs(high)) or 1
    return calmed(scale, noise, _ROOM_BELOW)


def _mark_opening(cells: Cells, values: Floats, scale: Range, colour: str) -> None:
    """Its columns are off the scale, so they are dimmed, and the first has a sign."""
    drawn = np.flatnonzero(~np.isnan(values))
    for row, sign, is_off in ((0, "▴", values[drawn] > scale[1]), (-1, "▾", values[drawn] < scale[0])):
        opening = drawn[np.logical_and.accumulate(is_off)]
        cells.paint((slice(None), opening), cells.codes[:, opening], ink(colour, dim=True))
        cells.paint((row, opening[:1]), sign, ink(colour))


def level_bars(shares: Floats, colour: str) -> Line:
    """One row, for values between 0 and 1."""
    cells = Cells(len(shares), 1)
    _paint(cells, _eighths(shares, (0, 1), 1), colour)
    return cells.lines()[0] if len(shares) else []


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
