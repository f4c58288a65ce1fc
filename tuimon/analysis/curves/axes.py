"""Places a series' points along the x axis: by step, by epoch, by time, or by a metric that rises."""

import numpy as np

from tuimon.analysis.eta.elapsed import elapsed_at
from tuimon.analysis.memo import memo_of
from tuimon.analysis.metrics.importance import Importance, importance_of
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN

XAxis = str  # one of X_AXES, or a rising metric: its key, such as "train/tokens", or its bare name
X_AXES: tuple[XAxis, ...] = ("step", "epoch", "time")


def positions(series: Series, run: Run, axis: XAxis) -> Floats | None:
    """The x of each point, rising for a series in step order. None where the log does not tell.

    All axes but steps cost by the run's length, so each series keeps its last placing.
    """
    if axis == "step":
        return series.step
    if axis in X_AXES:
        place = _seconds_in if axis == "time" else _epochs_done
        return memo_of(series).get("positions", lambda: place(series, run), inputs=axis)
    ruler = axis_metric(run, axis)
    if ruler is None or ruler.own_steps != series.own_steps:
        return None
    return memo_of(series).get("positions", lambda: _read_off(ruler, series.step), inputs=(axis, len(ruler)))


def usable_axes(run: Run) -> list[XAxis]:
    """The axes that the log tells, and then the keys of its rising metrics, counters first."""
    logged = list(run.series.values())
    told = [
        axis for axis in X_AXES if any(positions(series.by_step, run, axis) is not None for series in logged)
    ]
    rising = sorted(filter(rises, logged), key=lambda series: importance_of(series) != Importance.COUNTER)
    return [
        *(axis for axis in told if axis != "epoch" or not run.steps_are_epochs),
        *(series.key for series in rising),
    ]


def axis_metric(run: Run, axis: XAxis) -> Series | None:
    """The rising metric of this key or name, in step order. Among namesakes, train's comes first."""
    named = (series for series in run.series.values() if series.name == axis)
    candidates = (run.series.get(axis), run.series.get(f"{TRAIN}/{axis}"), *named)
    return next((series.by_step for series in candidates if series and rises(series)), None)


def rises(series: Series) -> bool:
    """Whether its finite values never fall, and end higher than they began."""

    def check() -> bool:
        values = series.by_step.value
        values = values[np.isfinite(values)]
        return len(values) > 1 and bool(values[-1] > values[0] and (values[1:] >= values[:-1]).all())

    return memo_of(series).get("rises", check)


def epoch_ordinal(run: Run, epoch: float) -> float:
    """The first epoch is 1, whether the log counts from 0 or from 1. Fractions are amounts, and stay."""
    logged = (series.epoch for attempt in run.attempts[:1] for series in attempt.series.values())
    first = next((column[0] for column in logged if column is not None), epoch)
    return epoch + 1 if first == 0 and float(epoch).is_integer() else epoch


def _read_off(ruler: Series, steps: Floats) -> Floats:
    """The ruler's value at each step. Beyond its ends it goes on at its mean pace, but not below zero."""
    known = np.isfinite(ruler.value)
    if steps is ruler.step and known.all():
        return ruler.value
    step, value = ruler.step[known], ruler.value[known]
    pace = (value[-1] - value[0]) / (step[-1] - step[0] or np.inf)
    beyond = steps - np.clip(steps, step[0], step[-1])
    placed: Floats = np.maximum(np.interp(steps, step, value) + beyond * pace, min(value[0], 0))
    return placed


def _rising(column: Floats | None) -> Floats | None:
    """The column with gaps and falls filled by the value before."""
    if column is None or not (known := np.isfinite(column)).any():
        return None
    return np.maximum.accumulate(np.where(known, column, column[known.argmax()]))


def _seconds_in(series: Series, run: Run) -> Floats | None:
    if series.time is None or not (known := np.isfinite(series.time)).any():
        return None
    filled = series.time[np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))]
    return _rising(elapsed_at(series, filled, run))


def _epochs_done(series: Series, run: Run) -> Floats | None:
    dated = [other for other in run.series.values() if other.epoch is not None and not other.own_steps]
    ruler = series if series.own_steps or not dated else max(dated, key=len).by_step
    epoch = _rising(ruler.epoch)
    if epoch is None:
        return None
    if (epoch % 1).any():
        return np.interp(series.step, ruler.step, epoch)
    # Each epoch's steps are spread evenly over it; the one under way is taken to be as long as the last.
    lasts = np.append(np.flatnonzero(np.diff(epoch)), len(epoch) - 1)
    before_first = 2 * ruler.step[0] - ruler.step[min(1, len(ruler) - 1)]
    ends = np.append(before_first, ruler.step[lasts])
    planned = run.total_steps / run.epochs if run.total_steps and run.epochs else 0
    ends[-1] = max(ends[-1], ends[-2] + (ends[-2] - ends[-3] if len(ends) > 2 else planned))
    done = np.append(epoch[0] - 1, epoch[lasts]) + (epoch_ordinal(run, epoch[0]) - epoch[0])
    return np.asarray(np.interp(series.step, ends, done))
