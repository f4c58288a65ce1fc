"""The time that a step takes lately, and the part of it that goes to waiting for data."""

from collections.abc import Mapping

import numpy as np

from tuimon.analysis.quantiles import lower_median
from tuimon.model.run import Attempt
from tuimon.model.series import Series
from tuimon.schema import TRAIN

DATA_TIME = f"{TRAIN}/data_time"
_STEP_TIMES = tuple(f"{TRAIN}/{name}" for name in ("step_time", "time", "batch_time", "iter_time"))
_WARM_UP_ROWS, _MIN_ROWS, _RECENT_ROWS = 5, 20, 240
_GROUPS = 5


def step_time_key(series: Mapping[str, Series]) -> str | None:
    return next((key for key in _STEP_TIMES if key in series), None)


def step_seconds(series: Mapping[str, Series], attempt: Attempt | None) -> float | None:
    """The recent time of a step: as logged, or else by the clock."""
    if key := step_time_key(series):
        return recent_seconds(series[key])
    if attempt is None or attempt.time is None or (count := len(attempt.step)) < _MIN_ROWS:
        return None
    rows = np.linspace(max(count - _RECENT_ROWS, _WARM_UP_ROWS), count - 1, _GROUPS + 1).astype(int)
    seconds = lower_median(np.diff(attempt.time[rows]) / np.diff(attempt.step[rows]))
    return seconds if 0 < seconds < np.inf else None


def recent_seconds(series: Series | None) -> float | None:
    """A median of means: it counts a wait that comes every few batches, but not one at an epoch's start."""
    if series is None or len(series) < _MIN_ROWS:
        return None
    values = series.value[_WARM_UP_ROWS:][-_RECENT_ROWS:]
    seconds = lower_median(values[len(values) % _GROUPS :].reshape(_GROUPS, -1).mean(1))
    return seconds if 0 <= seconds < np.inf else None
