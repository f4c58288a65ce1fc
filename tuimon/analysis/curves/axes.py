"""Places a series' points along the x axis: by step, by epoch or by time."""

from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from tuimon.analysis.eta.elapsed import elapsed_at
from tuimon.analysis.memo import Memo
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series

XAxis = Literal["step", "epoch", "time"]
X_AXES: tuple[XAxis, ...] = ("step", "epoch", "time")

# Epochs and times cost by the run's length, so each series keeps its last placing.
_memos: WeakKeyDictionary[Series, Memo] = WeakKeyDictionary()


def positions(series: Series, run: Run, axis: XAxis) -> Floats | None:
    """The x of each point, rising for a series in step order. None where the log does not tell."""
    if axis == "step":
        return series.step
    place = _seconds_in if axis == "time" else _epochs_done
    return _memos.setdefault(series, Memo()).get("positions", lambda: place(series, run), inputs=axis)


def epoch_ordinal(run: Run, epoch: float) -> float:
    """The first epoch is 1, whether the log counts from 0 or from 1. Fractions are amounts, and stay."""
    logged = (series.epoch for attempt in run.attempts[:1] for series in attempt.series.values())
    first = next((column[0] for column in logged if column is not None), epoch)
    return epoch + 1 if first == 0 and float(epoch).is_integer() else epoch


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
