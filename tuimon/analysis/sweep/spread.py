"""The mean and the sample standard deviation of several runs, at a point or along the x axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.curves.value_range import Range
from tuimon.analysis.sweep.values import MEDIAN, RunCurve
from tuimon.model.arrays import Floats, Ints, Mask


class Band(NamedTuple):
    """A group's mean and spread at rising points. Values that are not finite count for nothing."""

    x: Floats
    mean: Floats  # NaN where no run has a value
    std: Floats  # NaN where fewer than two have
    n: Ints
    whole: Mask  # no run has ended yet; after that the mean is of fewer runs, and may jump


def band(
    curves: Sequence[RunCurve], most: int, window: Range | None = None, smoothing: Smoothing = MEDIAN
) -> Band:
    """The runs' band at the points that they have logged in the window, or at about `most` of those."""
    logged = np.unique(np.concatenate([_points_in(curve.x, window, most) for curve in curves]))
    x = _points_in(logged, None, most)
    values = np.array([np.where(x <= curve.end, curve.along(x, smoothing), np.nan) for curve in curves])
    finite = np.isfinite(values)
    n = finite.sum(0)
    with np.errstate(all="ignore"):
        mean = np.where(finite, values, 0).sum(0) / n
        std = np.sqrt((np.where(finite, values - mean, 0) ** 2).sum(0) / (n - 1))
    return Band(x, mean, np.where(n > 1, std, np.nan), n, whole=x <= min(curve.end for curve in curves))


def band_difference(group: Band, baseline: Band) -> Band:
    """The group less the baseline's mean. Its mean is NaN outside the stretch that the baseline covers."""
    level = np.interp(group.x, baseline.x, baseline.mean, left=np.nan, right=np.nan)
    return group._replace(mean=group.mean - level)


def _points_in(x: Floats, window: Range | None, most: int) -> Floats:
    """At most so many points, with the nearest beyond each edge of the window so that a line reaches it."""
    if window:
        x = x[max(int(np.searchsorted(x, window[0])) - 1, 0) : np.searchsorted(x, window[1], "right") + 1]
    return x if len(x) <= most else x[np.linspace(0, len(x) - 1, most).round().astype(np.intp)]
