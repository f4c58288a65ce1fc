"""Reduces a series to one bucket a screen column, with no point left out."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis.quantiles import row_medians
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.model.series import BLOCK, Blocks, Series

_SAMPLES = 33


class Buckets(NamedTuple):
    """Bucket i holds the rows from bounds[i] up to bounds[i + 1]."""

    bounds: Ints
    low: Floats  # NaN in a bucket with no finite value; likewise high
    high: Floats
    nonfinite: Mask

    @property
    def filled(self) -> Mask:
        return self.bounds[1:] > self.bounds[:-1]


def bounds_of(x: Floats, left: float, right: float, count: int) -> Ints:
    """Cut rising positions into `count` buckets of equal width, whose centres run from left to right."""
    half = (right - left) / max(count - 1, 1) / 2 if right > left else 0.5
    edges = left + np.arange(-1, 2 * count, 2) * half
    if count == 1:
        edges[-1] = np.nextafter(right + half, np.inf)
    return np.searchsorted(x, edges)


def reduce(series: Series, bounds: Ints) -> Buckets:
    starts, stops = bounds[:-1], bounds[1:]
    # Whole blocks come from their summaries; only the ragged ends are read point by point.
    first = -(-starts // BLOCK)
    last = np.maximum(stops // BLOCK, first)
    whole = last > first
    ends = [(starts, np.minimum(first * BLOCK, stops)), (np.minimum(last * BLOCK, stops), stops)]
    head, tail = (_of_short_ranges(series.value, *end) for end in ends)
    low, high = np.minimum(head.low, tail.low), np.maximum(head.high, tail.high)
    nonfinite = head.nonfinite + tail.nonfinite
    if whole.any():
        cuts = np.column_stack([first[whole], last[whole]]).ravel()
        blocks, end = series.blocks, cuts[-1]
        low[whole] = np.minimum(low[whole], np.minimum.reduceat(blocks.low[:end], cuts[:-1])[::2])
        high[whole] = np.maximum(high[whole], np.maximum.reduceat(blocks.high[:end], cuts[:-1])[::2])
        nonfinite[whole] += np.add.reduceat(blocks.nonfinite[:end], cuts[:-1])[::2]
    empty = low > high
    low[empty] = high[empty] = np.nan
    return Buckets(bounds, low, high, nonfinite > 0)


def typical(series: Series, buckets: Buckets) -> Floats:
    """Each bucket's median, from a bounded number of evenly spaced points; NaN where it has no finite one."""
    starts, sizes = buckets.bounds[:-1], np.diff(buckets.bounds)
    samples = int(np.clip(sizes.max(), 1, _SAMPLES))
    rows = starts[:, None] + (2 * np.arange(samples) + 1) * sizes[:, None] // (2 * samples)
    medians = row_medians(series.value[np.minimum(rows, len(series) - 1)])
    return np.where(np.isnan(medians) | (sizes == 0), buckets.low, medians)


def _of_short_ranges(values: Floats, starts: Ints, stops: Ints) -> Blocks:
    sizes = np.maximum(stops - starts, 0)
    offsets = np.minimum(np.arange(max(sizes.max(), 1)), sizes[:, None] - 1)  # padded by the last point
    summary = Blocks.of_rows(values[np.clip(starts[:, None] + offsets, 0, len(values) - 1)])
    empty = sizes == 0
    summary.low[empty], summary.high[empty], summary.nonfinite[empty] = np.inf, -np.inf, 0
    return summary
