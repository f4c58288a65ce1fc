"""A series as a sparkline sees it: one value a column, with spikes kept and marked."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis.curves.buckets import bounds_of, reduce, typical
from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.curves.value_range import Range, on_scale
from tuimon.analysis.quantiles import row_medians
from tuimon.model.arrays import Floats, Mask
from tuimon.model.series import Series

# A spike lies this many times further out than its neighbours' extremes, plus their jitter.
_REACHES, _JITTERS = 3, 6
_SHARE_OF_RANGE = 0.12


class SparklineData(NamedTuple):
    usual: Floats  # on the axis' scale; NaN where there is nothing to draw
    spike: Floats  # the extreme value of a column that stands out; NaN in the others
    nonfinite: Mask
    line: Floats  # the usual values of the columns that hold points, which set the scale


def sparkline_data(
    series: Series, steps: Range, columns: int, smoothing: Smoothing, *, log: bool
) -> SparklineData:
    series = series.by_step
    buckets = reduce(series, bounds_of(series.step, *steps, columns))
    median = typical(series, buckets)
    usual, last_rows = median, np.maximum(buckets.bounds[1:] - 1, 0)
    if np.diff(buckets.bounds).max() < smoothing.window:
        usual = np.where(np.isnan(median), np.nan, smoothing.at(series.value, last_rows))
    usual, median, low, high = (on_scale(v, log=log) for v in (usual, median, buckets.low, buckets.high))
    spike = np.full(columns, np.nan)
    finite = np.isfinite(median)
    if finite.sum() > 2:
        spike[finite] = _spikes(median[finite], low[finite], high[finite])
    elif finite.any():
        usual = np.where(buckets.filled, on_scale(series.value[last_rows], log=log), np.nan)
    line = usual[np.isfinite(usual) & np.isnan(spike)]
    # The columns that lead up to a rare point's spike stay at the level before it.
    before = np.maximum.accumulate(np.where(np.isnan(spike) & buckets.filled, np.arange(columns), 0))
    usual = np.where(np.isnan(spike), _bridged(usual[before], buckets.filled), np.nan)
    return SparklineData(usual, spike, buckets.nonfinite, line)


def _spikes(median: Floats, low: Floats, high: Floats) -> Floats:
    level = _among_neighbours(median, 2)
    with np.errstate(all="ignore"):
        jitter = _among_neighbours(np.abs(np.diff(median, prepend=median[1])), 5)
        least = _SHARE_OF_RANGE * np.ptp(level)
        # Against the levels on both sides, or the edge of a step would pass for a spike.
        around = np.stack([np.append(level[0], level[:-1]), level, np.append(level[1:], level[-1])])
        # And against the column before, or so would a steep opening.
        rise = high - np.maximum(around.max(0), np.append(-np.inf, low[:-1]))
        fall = np.minimum(around.min(0), np.append(np.inf, high[:-1])) - low
        up, down = (
            reach > np.maximum(_REACHES * _among_neighbours(usual, 5) + _JITTERS * jitter, least)
            for reach, usual in ((rise, high - median), (fall, median - low))
        )
        stands_out = up | down
    stands_out[0] = False  # most metrics begin far from where they settle
    return np.where(stands_out, np.where(up & ~(down & (fall > rise)), high, low), np.nan)


def _among_neighbours(values: Floats, reach: int) -> Floats:
    padded = np.concatenate([np.full(reach, np.nan), values, np.full(reach, np.nan)])
    return row_medians(padded[np.arange(len(values))[:, None] + np.arange(2 * reach + 1)])


def _bridged(values: Floats, filled: Mask) -> Floats:
    """A rare point stands for the columns that lead up to it; the last holds until the next is due."""
    points = np.flatnonzero(filled)
    if not len(points):
        return values
    gap = int(np.diff(points).max()) if len(points) > 1 else len(values)
    columns = np.arange(len(values))
    ahead = points[np.minimum(np.searchsorted(points, columns), len(points) - 1)]
    in_reach = (columns >= points[0] - gap) & (columns <= points[-1] + gap)
    return np.where(in_reach, values[ahead], np.nan)
