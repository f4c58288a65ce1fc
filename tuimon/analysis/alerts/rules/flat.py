"""A loss that has not moved since the start.

A fine-tune or a resumed run can look the same. So unless the learning rate or the gradients are zero, the
loss must be calm enough to show a small change, and nothing else may have moved either.
"""

import re
from itertools import islice

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.watched_metrics import WatchedMetrics, misses_the_start
from tuimon.analysis.metrics import figures, metric_names
from tuimon.analysis.metrics.configs import flatten
from tuimon.analysis.quantiles import lower_median, roughness, sampled
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series

# How long it must have been flat. Without a zero to explain it, also for a share of the run, up to a limit.
_MIN_POINTS, _MIN_EPOCHS = 30, 10
_MIN_STEPS, _SHARE_OF_RUN, _ENOUGH_STEPS = 200, 0.1, 2000
# A change counts beyond so many standard errors and a share of the level: anywhere, and as a late drift.
_ERRORS, _CHANGE, _DRIFT = 4.5, 0.02, 0.002
_HELD_OUT_FALL = 0.02  # of its first value; an evaluation has next to no noise
_MEDIAN_VARIANCE = 1.57  # against that of a mean
_MOST_NOISE = 0.07  # of the level
_WINDOWS, _SAMPLES, _OPENINGS = 8, 2048, (1, 3, 7, 15, 63)
_MOST_WITNESSES = 16
_STARTS_TRAINED = re.compile(r"(?i)lora|peft|fine.?tun|pretrained|name_or_path|resume|init_from|load_from")


def check(context: RuleContext) -> list[Alert]:
    return context.each_curve(_examine)[:1]


def _examine(run: Run, watched: WatchedMetrics, loss: Series) -> Alert | None:
    is_objective = loss.key in watched.main_losses and loss.key in watched.train_losses
    if watched.moving_target or not is_objective or run.loaded < 1:
        return None
    if len(loss) < (_MIN_EPOCHS if run.steps_are_epochs else _MIN_POINTS) or _has_moved(loss.value):
        return None
    zero = _what_is_zero(run, watched)
    if not (zero or _should_have_moved(run, watched, loss)):
        return None
    level, step = humanize.number(lower_median(sampled(loss.value, _SAMPLES))), float(loss.step[0])
    message = f"{loss.key} has not moved from {level} since {place(run, step)}" + (zero and f": {zero}")
    return Alert(AlertKind.FLAT, loss.key, int(step), message, f"flat:{loss.key}")


def _has_moved(values: Floats) -> bool:
    samples = sampled(values, _SAMPLES)
    if not np.isfinite(samples).all():
        return True
    level, noise, quarter = lower_median(samples), roughness(samples), max(len(samples) // 4, 1)

    def differs(some: Floats, other: float, share: float) -> bool:
        return bool(
            abs(lower_median(some) - other)
            > _ERRORS * noise * (_MEDIAN_VARIANCE / len(some)) ** 0.5 + share * abs(level)
        )

    if any(differs(values[:size], level, _CHANGE) for size in _OPENINGS):
        return True
    if any(differs(window, level, _CHANGE) for window in np.array_split(samples, _WINDOWS)):
        return True
    early = samples[quarter // 4 :][:quarter]  # a dead network still settles in its first steps
    return differs(early, lower_median(samples[-quarter:]), _DRIFT)


def _what_is_zero(run: Run, watched: WatchedMetrics) -> str:
    """The zero that explains a flat loss, in words. A printed rate of 0 may be a rounded one, so is none."""
    rates = [series for series in run.series.values() if metric_names.is_learning_rate(series.name)]
    if run.format != "console" and _are_zero(rates):
        return "the learning rate is zero"
    return (
        "the gradient norm is zero" if _are_zero([run.series[key] for key in watched.gradient_norms]) else ""
    )


def _are_zero(metrics: list[Series]) -> bool:
    """Whether there are any, and all are zero through the later half of the run."""
    halves = [sampled(series.value[len(series) // 2 :], _SAMPLES) for series in metrics]
    return bool(halves) and not any(half.any() for half in halves)


def _should_have_moved(run: Run, watched: WatchedMetrics, loss: Series) -> bool:
    samples = sampled(loss.value, _SAMPLES)
    due = max(_MIN_STEPS, min(_SHARE_OF_RUN * (run.total_steps or 0), _ENOUGH_STEPS))
    if misses_the_start(loss) or (loss.step[-1] < due and not run.steps_are_epochs):
        return False
    if roughness(samples) > _MOST_NOISE * abs(lower_median(samples)) or _starts_trained(run):
        return False
    if watched.learning_rate and figures.trend(run.series[watched.learning_rate], _WINDOWS) > 0:
        return False  # it is still warming up
    held_out = (sampled(run.series[key].value, _SAMPLES) for key in watched.other_losses)
    if any(held[1:].min(initial=np.inf) < held[0] - _HELD_OUT_FALL * abs(held[0]) for held in held_out):
        return False
    witnesses = (other for other in run.series.values() if other is not loss and figures.direction_of(other))
    return not any(_has_improved(other) for other in islice(witnesses, _MOST_WITNESSES))


def _starts_trained(run: Run) -> bool:
    return any(value and _STARTS_TRAINED.search(key) for key, value in flatten(run.config))


def _has_improved(series: Series) -> bool:
    samples = sampled(series.value, _SAMPLES)
    third = max(len(samples) // 3, 1)
    gain = np.mean(samples[-third:]) - np.mean(samples[:third])
    gain = gain if figures.direction_of(series) == "max" else -gain
    wobble = np.std(np.diff(samples)) if len(samples) > 1 else 0
    return bool(gain > _ERRORS * wobble / third**0.5 + _DRIFT * abs(np.mean(samples)))
