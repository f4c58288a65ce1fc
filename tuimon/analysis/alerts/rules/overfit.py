"""A validation loss that keeps worsening while the train loss falls."""

import math

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.watched_metrics import WatchedMetrics
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.figures import direction_of, without_partial
from tuimon.analysis.quantiles import lower_median, lower_quantile, sampled
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series

_MIN_WORSE = 3  # evaluations since the best
_MIN_RISE, _MIN_FALL = 0.05, 0.02  # of the validation loss and of the train loss, as shares
_MIN_UNDONE = 0.06  # the share of its fall, past the first quarter of the way, that the rise must undo
_SAMPLES = 512
# Levels are medians over one part in so many of the stretch since the best.
_BEST_PARTS, _RECENT_PARTS, _TRAIN_PARTS = 5, 3, 4
_NOISE_POINTS, _NOISE_QUANTILE = 20, 0.6  # of second differences; half of that is about a standard deviation
_SIGMAS, _SHORT_PAST_SIGMAS = 4, 30  # that a rise must exceed; the second is divided by the points seen


def check(context: RuleContext) -> list[Alert]:
    return context.each_curve(_examine)


def _examine(run: Run, watched: WatchedMetrics, series: Series) -> Alert | None:
    is_part = series.key not in watched.main_losses
    if not watched.is_held_out(series) or watched.moving_target or series.own_steps:
        return None
    if is_part and set(watched.main_losses) & set(watched.other_losses):
        return None
    series = without_partial(series).by_step
    rows = np.arange(len(series) - 1, -1, -(len(series) // _SAMPLES + 1))[::-1]
    rows = rows[np.isfinite(series.value[rows])]
    values = series.value[rows]
    if len(values) <= _MIN_WORSE + 1 or not _has_worsened(values):
        return None
    best = int(rows[values.argmin()])
    since, until = float(series.step[best]), float(series.step[rows[-1]])
    if not _fell(run.series[watched.train_losses[0]].by_step, since, until):
        return None
    if is_part and _is_outweighed(run, watched, series.split, (since + until) / 2):
        return None
    rise = f"from {humanize.number(series.value[best])} to {humanize.number(values[-1])}"
    message = f"{series.key} rose {rise} since {place(run, since)} while train loss fell"
    return Alert(AlertKind.OVERFIT, series.key, int(since), message, f"overfit:{series.key}")


def _has_worsened(values: Floats) -> bool:
    best = int(values.argmin()) if len(values) else 0
    worse = len(values) - 1 - best
    if worse < _MIN_WORSE:
        return False
    # The best value is a lucky draw, so the level to beat is that of its neighbours too.
    reach = max(1, worse // _BEST_PARTS)
    around = values[max(best - reach, 0) : best + reach + 1]
    level = lower_median(around)
    recent = values[-max(2, worse // _RECENT_PARTS) :]
    bends = np.abs(np.diff(values[max(min(best - _MIN_WORSE, len(values) - _NOISE_POINTS), 0) :], 2))
    noise = lower_quantile(bends, _NOISE_QUANTILE) / 2
    sigmas = _SIGMAS + _SHORT_PAST_SIGMAS / len(bends)
    margin = noise * math.sqrt(1 / len(around) + 1 / len(recent)) * sigmas
    rise = lower_median(recent) - level
    least = max(margin, _MIN_RISE * abs(level), _MIN_UNDONE * (values[best // 4] - level))
    return bool(rise > least)


def _is_outweighed(run: Run, watched: WatchedMetrics, split: str, lately: float) -> bool:
    """Whether the rise of one part of a loss is made up for: by its other parts, or by a score's new best."""
    parts = [without_partial(run.series[key]).by_step for key in watched.other_losses]
    parts = [part for part in parts if part.split == split]
    if len({len(part) for part in parts}) == 1 and not _has_worsened(
        _samples(np.sum([part.value for part in parts], axis=0))
    ):
        return True
    scores = (
        series for series in run.series.values() if series.split == split and direction_of(series) == "max"
    )
    bests = [best.step >= lately for best in map(figures.best, scores) if best]
    return 2 * sum(bests) >= len(bests) > 0


def _fell(train: Series, since: float, until: float) -> bool:
    start, stop = np.searchsorted(train.step, [since, until], side="right").tolist()
    reach = max((stop - start) // _TRAIN_PARTS, 1)
    then, now = (_samples(train.value[max(end - reach, 0) : end]) for end in (max(start, 1), stop))
    if not len(then) or not len(now):
        return False
    return lower_median(then) - lower_median(now) > _MIN_FALL * abs(lower_median(then))


def _samples(values: Floats) -> Floats:
    values = sampled(values, _SAMPLES)
    return values[np.isfinite(values)]
