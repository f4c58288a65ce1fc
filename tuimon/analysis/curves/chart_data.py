"""A series as a chart sees it: for each column of dots, the raw range and the smoothed value."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis.curves.buckets import bounds_of, reduce
from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.curves.value_range import Range
from tuimon.model.arrays import Floats, Mask
from tuimon.model.series import Series

_POINTS_A_COLUMN = 200  # bounds the cost of smoothing


class Trace(NamedTuple):
    """The columns that hold points, and the nearest point beyond each edge, so that lines reach it."""

    column: Floats
    line: Floats  # NaN where no value is finite; likewise low and high
    low: Floats
    high: Floats
    nonfinite: Mask
    inside: Mask

    def only(self, kept: Mask) -> "Trace":
        return Trace._make(part[kept] for part in self)


def column_of(x: Floats | float, window: Range, columns: int) -> Floats:
    left, right = window
    share = (np.asarray(x) - left) / (right - left) if right > left else np.asarray(x) - left + 0.5
    return np.asarray(share * (columns - 1))


def trace(series: Series, x: Floats, window: Range, columns: int, smoothing: Smoothing) -> Trace:
    """The series in a window of the x axis. `x` rises, and places each point."""
    bounds = bounds_of(x, *window, columns)
    bounds = np.concatenate([[max(bounds[0] - 1, 0)], bounds, [min(bounds[-1] + 1, len(x))]])
    buckets = reduce(series, bounds)
    filled = buckets.filled
    column = np.arange(-1.0, columns + 1)
    column[0] = min(float(column_of(x[bounds[0]], window, columns)), -1)
    column[-1] = max(float(column_of(x[bounds[-1] - 1], window, columns)), columns)
    low, high = buckets.low[filled], buckets.high[filled]
    stops, sizes = bounds[1:][filled], np.diff(bounds)[filled]
    samples = max(1, min(int(sizes.max()), _POINTS_A_COLUMN) // max(smoothing.reach, 8))
    line = smoothing.of_columns(series.value, stops, sizes, samples)
    line = np.where(np.isnan(low), np.nan, np.where(np.isnan(line), low, line))
    column = column[filled]
    return Trace(column, line, low, high, buckets.nonfinite[filled], (column >= 0) & (column < columns))
