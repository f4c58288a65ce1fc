"""NaN that a table holds for want of a value, since each of its rows needs a cell for each column."""

from itertools import islice

import numpy as np

from tuimon.analysis.alerts.watched_metrics import WatchedMetrics
from tuimon.analysis.metrics import metric_names
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN

_OWN_FORMAT = "tuimon"  # which has no cells to fill
_OVERDUE, _MIN_OVERDUE = 3, 5  # times the longest gap between two evaluations, and rows
_MAX_SIBLINGS = 32


def are_placeholders(run: Run, watched: WatchedMetrics, series: Series) -> bool:
    """Whether all the non-finite values of a metric that has some only stand for "not measured"."""
    if run.format == _OWN_FORMAT or not (series.split != TRAIN or metric_names.is_loss(series.name)):
        return False
    filled = np.flatnonzero(np.isfinite(series.value))
    if len(filled) and len(filled) == len(series) - filled[0]:
        return True  # it began late, as a loss does after an opening evaluation or a buffer's warm-up
    keys = watched.other_losses if series.split == TRAIN else watched.train_losses
    beside = next((run.series[key] for key in keys if len(run.series[key]) == len(series)), None)
    if beside is None or np.isinf(series.value).any():
        return False
    missing = np.isnan(series.value)
    if series.split == TRAIN:  # each row is a step's or an evaluation's
        return len(filled) > 0 and bool((missing == np.isfinite(beside.value)).all())
    gaps = np.diff(filled, prepend=-1)
    is_overdue = len(filled) > 1 and len(series) - filled[-1] > max(_OVERDUE * gaps.max(), _MIN_OVERDUE)
    return bool(missing[:2].any()) and not is_overdue and _all_lack(run, series, int(missing.argmax()))


def _all_lack(run: Run, series: Series, row: int) -> bool:
    """A NaN loss beside a finite score of the same evaluation is a real one."""
    siblings = (other for other in run.series.values() if other.split == series.split)
    return not any(
        len(other) == len(series) and np.isfinite(other.value[row])
        for other in islice(siblings, _MAX_SIBLINGS)
    )
