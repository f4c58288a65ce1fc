"""The one value that the screen and a line of summary quote for a metric."""

import math

from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.metrics.figures import LASTING_ROWS, finite_end, nonfinite_count
from tuimon.model.series import Series

_FAR_APART = 4  # steps from row to row


def current_value(series: Series, smoothing: Smoothing) -> float:
    """The smoothed last value. NaN once it has turned so, unless it often is, as the mean of no episodes."""
    lost = len(series) - finite_end(series)
    if lost >= LASTING_ROWS and 2 * lost > nonfinite_count(series):
        return float(series.value[-1])
    value = timely(smoothing, series).last(series.value)
    return float(series.value[-1]) if math.isnan(value) else value


def timely(smoothing: Smoothing, series: Series) -> Smoothing:
    """The smoothing, narrowed for a few rows that lie far apart, whose median of 20 would be old news."""
    is_far_apart = series.step[-1] - series.step[0] > _FAR_APART * len(series)
    return smoothing.for_length(len(series)) if is_far_apart else smoothing
