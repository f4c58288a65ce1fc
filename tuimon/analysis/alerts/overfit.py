"""A validation loss that keeps worsening while the train loss falls."""

from __future__ import annotations

import math

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, place
from tuimon.analysis.alerts.watched_metrics import Cast, rate_was_raised
from tuimon.analysis.metrics.figures import without_partial
from tuimon.analysis.quantiles import middle
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series

_LEAST_WORSE = 3  # evaluations
_LEAST_RISE = 0.03
_LEAST_FALL = 0.02
_SAMPLES = 512


def overfit(run: Run, cast: Cast, series: Series) -> Alert | None:
    if cast.moving_target or not cast.train_losses or series.own_steps or len(series) <= _LEAST_WORSE + 1:
        return None
    series = without_partial(series).by_step
    rows = np.arange(len(series) - 1, -1, -(len(series) // _SAMPLES + 1))[::-1]
    rows = rows[np.isfinite(series.value[rows])]
    values = series.value[rows]
    if len(values) <= _LEAST_WORSE + 1 or not _has_worsened(values):
        return None
    best = int(rows[values.argmin()])
    since, until = float(series.step[best]), float(series.step[rows[-1]])
    namesake = next((key for key in cast.train_losses if run.series[key].name == series.name), None)
    train = run.series[namesake or cast.train_losses[0]].by_step
    if not _fell(train, since, until):
        return None
    if rate_was_raised(run, cast, since, until) and values[-1] < values[-_LEAST_WORSE]:
        return None  # on its way back from a warm restart
    rise = f"from {humanize.number(series.value[best])} to {humanize.number(values[-1])}"
    message = f"{series.key} rose {rise} since {place(run, since)} while train loss fell"
    return Alert("overfit", series.key, int(since), message, f"overfit:{series.key}")


def _has_worsened(values: Floats) -> bool:
    best = int(values.argmin())
    worse = len(values) - 1 - best
    if worse < _LEAST_WORSE:
        return False
    # The best value is a lucky draw, so the level to beat is that of its neighbours too.
    reach = max(1, worse // 5)
    around = values[max(best - reach, 0) : best + reach + 1]
    level = middle(around)
    recent = values[-max(2, worse // 3) :]
    bends = np.abs(np.diff(values[max(min(best - 3, len(values) - 20), 0) :], 2))
    noise = middle(bends, 0.6) / 2  # about a standard deviation
    doubt = noise * math.sqrt(1 / len(around) + 1 / len(recent)) * (4 + 30 / len(bends))
    rise = middle(recent) - level
    return bool(rise > max(doubt, _LEAST_RISE * abs(level)) and values[-_LEAST_WORSE:].min() > level)


def _fell(train: Series, since: float, until: float) -> bool:
    start, stop = np.searchsorted(train.step, [since, until], side="right").tolist()
    reach = max((stop - start) // 4, 1)
    then, now = (_samples(train.value[max(end - reach, 0) : end]) for end in (max(start, 1), stop))
    if not len(then) or not len(now):
        return False
    noise = middle(np.abs(np.diff(now))) / math.sqrt(len(now)) if len(now) > 1 else 0
    return middle(then) - middle(now) > max(2 * noise, _LEAST_FALL * abs(middle(then)))


def _samples(values: Floats) -> Floats:
    values = values[:: len(values) // _SAMPLES + 1]
    return values[np.isfinite(values)]
