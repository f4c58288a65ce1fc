"""The time that a run has left: its steps at today's pace, and the pauses still to come."""

import math
from typing import NamedTuple

import numpy as np

from tuimon.analysis.eta.pace import Pace, pace_of
from tuimon.analysis.eta.pauses import Pause
from tuimon.analysis.eta.periodic_pauses import PauseModel, fit_pauses
from tuimon.analysis.memo import Memo
from tuimon.analysis.metrics.epochs import evaluation_steps
from tuimon.analysis.quantiles import lower_median
from tuimon.model.run import Run

_SURE_WITHIN = 0.1
# The pace's error is a share that even a steady run may be off by, and a multiple of how much it has varied.
_LEAST_ERROR, _WANDER_FACTOR = 0.03, 1.5
_WANDERING = 0.05
_EARLIER_ATTEMPTS, _RECENT_EVALUATIONS = 3, 256
# The speed may yet change: by a share at first, which shrinks once 1/2500 of the steps left has been seen.
_MAX_DRIFT, _DRIFT_HORIZON = 0.5, 2500
_MAX_OVERRUN = 3  # times the pace, for one-off pauses and a warm-up that may stay
_WARM_UP_FACTOR, _WARM_UP_PARTS = 1.2, 4  # a warm-up is so much slower, in the first quarter of an attempt


class Eta(NamedTuple):
    """The seconds that a run has left, and the range in which they probably lie."""

    seconds: float
    low: float
    high: float
    sure: bool  # the range is too narrow to be worth showing
    wanders: bool = False  # it is wide because the pace keeps changing


class Forecast(NamedTuple):
    """The time left as of the newest row."""

    seconds: float
    under: float  # by how much it may be less
    over: float
    next_row: float  # seconds until another row is due
    wanders: bool = False

    def after(self, waited: float) -> Eta:
        """The ETA some seconds later. It counts down, but not past the row that has yet to come."""
        seconds = max(self.seconds - min(max(waited, 0), self.next_row), 0)
        sure = self.under + self.over <= 2 * _SURE_WITHIN * self.seconds
        return Eta(
            seconds, max(seconds - self.under, 0), seconds + self.over, sure, self.wanders and not sure
        )


class Forecaster:
    """The pace and the ETA of one run, worked out again only when it has new rows."""

    def __init__(self) -> None:
        self._memo = Memo()

    def pace(self, run: Run, place: int = -1) -> Pace | None:
        """The pace of the attempt at this index, by default the newest."""
        attempt = run.attempts[place] if run.attempts else None
        if attempt is None or attempt.time is None or not len(attempt.time):
            return None
        rows = len(attempt.step), attempt.step[-1], attempt.time[-1:].tobytes(), run.preview
        with np.errstate(all="ignore"):  # a log's clock may hold any number
            return self._memo.get(attempt.number, lambda: pace_of(attempt, preview=run.preview), rows)

    def eta(self, run: Run, pace: Pace | None, waited: float) -> Eta | None:
        """Our estimate, or the trainer's own for a log that lacks a total or a clock."""
        inputs = pace, run.step, run.total_steps
        ahead = pace and self._memo.get("forecast", lambda: _forecast(run, pace, self._earlier(run)), inputs)
        if ahead is None and run.remaining_seconds is not None:
            next_row = pace.timeline.steps_in_row * pace.seconds if pace else 0
            ahead = Forecast(run.remaining_seconds, under=0, over=0, next_row=next_row)
        return ahead.after(waited) if ahead else None

    def _earlier(self, run: Run) -> list[Pace]:
        places = range(len(run.attempts) - 1)[-_EARLIER_ATTEMPTS:]
        return [pace for place in places if (pace := self.pace(run, place))]


def _forecast(run: Run, pace: Pace, earlier: list[Pace]) -> Forecast | None:
    if not run.total_steps or run.step is None or run.step > run.total_steps:
        return None
    left = run.total_steps - run.step
    # The rows' own count may begin at 0.
    step = max(pace.timeline.end, float(pace.timeline.attempt.step[-1]))
    first = min(float(attempt.timeline.start[0]) for attempt in (*earlier, pace))
    model = fit_pauses(_pauses(pace, earlier), first, step, step + left, _marks(run))
    warming = _warm_up_factor(pace, earlier[-1]) if earlier else 1.0
    each = pace.seconds / warming + model.scattered
    to_come = [periodic.seconds * periodic.times_between(step, step + left) for periodic in model.regular]
    seconds = left * each + sum(to_come)
    if not math.isfinite(seconds):
        return None

    error = left * (each * _pace_error(pace, left) + _scatter_error(model, left))
    error += sum(cost * periodic.error for cost, periodic in zip(to_come, model.regular, strict=True))
    row = min(pace.timeline.steps_in_row, left)
    due = sum(periodic.seconds for periodic in model.regular if periodic.times_between(step, step + row))
    over = error + left * min(model.unexplained + pace.seconds - pace.seconds / warming, _MAX_OVERRUN * each)
    return Forecast(
        seconds, min(error, seconds / 2), over, row * pace.seconds + due, pace.wander > _WANDERING
    )


def _pace_error(pace: Pace, left: float) -> float:
    """The pace's error as a share. A short segment, however even, says little about a long future."""
    evidence = _DRIFT_HORIZON * pace.segments[-1].steps / max(left, 1)
    return _LEAST_ERROR + _WANDER_FACTOR * pace.wander + _MAX_DRIFT / math.sqrt(1 + evidence)


def _scatter_error(model: PauseModel, left: float) -> float:
    """The error that random pauses add to a step: few have been seen, and few are to come."""
    return 2 * model.scattered * math.sqrt(1 / model.scattered_count + model.scattered_spacing / max(left, 1))


def _pauses(pace: Pace, earlier: list[Pace]) -> list[Pause]:
    """The pauses of all attempts, since a restart does not change how often the run validates and saves."""
    pauses: list[Pause] = []
    for attempt in (*earlier, pace):
        # Until the newest attempt gets that far, what came later in an earlier one is yet to come.
        pauses = [pause for pause in pauses if pause.step <= attempt.timeline.start[0]] + attempt.pauses
    return pauses


def _marks(run: Run) -> list[float]:
    marks: list[float] = evaluation_steps(run)[-_RECENT_EVALUATIONS:].tolist()
    if not marks and run.epochs and run.total_steps:
        return [run.total_steps / run.epochs]
    return marks


def _warm_up_factor(pace: Pace, before: Pace) -> float:
    """By how much the attempt before was slower, this early, than it became."""
    old, new = before.timeline, pace.timeline
    since, until = (step - new.start[0] + old.start[0] for step in (pace.segments[-1].start, new.end))
    first, last = np.searchsorted(old.start, [since, until]).tolist()
    if not first < last <= len(old.start) // _WARM_UP_PARTS:
        return 1.0
    usual = max(before.segments, key=lambda segment: segment.steps).pace
    factor = lower_median(old.seconds[first:last] / old.steps[first:last]) / usual
    is_warming = factor > _WARM_UP_FACTOR and pace.seconds > usual * math.sqrt(factor)
    return min(factor, pace.seconds / usual) if is_warming else 1.0
