"""The time that a run has left: its steps at today's pace, and the pauses still to come."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuimon.analysis.eta.pace import Pace, pace_of
from tuimon.analysis.eta.pauses import Pause
from tuimon.analysis.eta.periodic_pauses import Habits, habits_of
from tuimon.analysis.eta.timeline import timeline_of
from tuimon.analysis.metrics.evaluations import evaluation_steps
from tuimon.analysis.quantiles import middle
from tuimon.model.run import Run

_SURE_WITHIN = 0.1
_EARLIER_ATTEMPTS = 3


@dataclass(frozen=True)
class Eta:
    seconds: float
    low: float
    high: float
    sure: bool  # the range is too narrow to be worth showing


class Forecast(NamedTuple):
    """As of the newest row."""

    seconds: float
    under: float  # by how much it may be less
    over: float
    next_row: float  # seconds until another row is due

    def after(self, waited: float) -> Eta:
        """Counts down, but not past the row that has yet to come."""
        seconds = max(self.seconds - min(max(waited, 0), self.next_row), 0)
        sure = self.under + self.over <= 2 * _SURE_WITHIN * self.seconds
        return Eta(seconds, max(seconds - self.under, 0), seconds + self.over, sure)


class Paces:
    """The pace of a run's attempts, each worked out again only when it has new rows."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, Pace | None]] = {}

    def of(self, run: Run, index: int) -> Pace | None:
        attempt = run.attempts[index]
        if attempt.time is None or not len(attempt.time):
            return None
        rows = len(attempt.step), attempt.step[-1], attempt.time[-1:].tobytes(), run.preview
        known = self._known.get(attempt.number)
        if known is None or known[0] != rows:
            timeline = timeline_of(attempt, preview=run.preview)
            known = self._known[attempt.number] = rows, pace_of(timeline) if timeline else None
        return known[1]

    def earlier(self, run: Run) -> list[Pace]:
        """Of the last few attempts before the newest, oldest first."""
        indices = range(len(run.attempts) - 1)[-_EARLIER_ATTEMPTS:]
        return [pace for index in indices if (pace := self.of(run, index))]


def forecast(run: Run, pace: Pace, earlier: list[Pace]) -> Forecast | None:
    if not run.total_steps or run.step is None or run.step > run.total_steps:
        return None
    left = run.total_steps - run.step
    # The rows' own count may begin at 0.
    step = max(pace.timeline.end, float(pace.timeline.attempt.step[-1]))
    first = min(float(one.timeline.start[0]) for one in (*earlier, pace))
    habits = habits_of(_pauses(pace, earlier), first, step, step + left, _marks(run))
    warming = _warm_up_factor(pace, earlier[-1]) if earlier else 1.0
    each = pace.seconds / warming + habits.scattered
    to_come = [habit.seconds * habit.times_between(step, step + left) for habit in habits.regular]
    seconds = left * each + sum(to_come)
    if not math.isfinite(seconds):
        return None

    doubt = left * (each * _doubt(pace, left) + _scatter(habits, left))
    doubt += sum(cost * habit.doubt for cost, habit in zip(to_come, habits.regular, strict=True))
    row = min(pace.timeline.steps_in_row, left)
    due = sum(habit.seconds for habit in habits.regular if habit.times_between(step, step + row))
    over = doubt + left * min(habits.unexplained + pace.seconds - pace.seconds / warming, 3 * each)
    return Forecast(seconds, min(doubt, seconds / 2), over, row * pace.seconds + due)


def _doubt(pace: Pace, left: float) -> float:
    """As a share. A short spell says little about a long future, however even its steps."""
    return 2 * pace.doubt + 0.5 / math.sqrt(1 + 2500 * pace.spells[-1].steps / max(left, 1))


def _scatter(habits: Habits, left: float) -> float:
    """Few random pauses have been seen, and few are to come."""
    return (
        2 * habits.scattered * math.sqrt(1 / habits.scattered_count + habits.scattered_spacing / max(left, 1))
    )


def _pauses(pace: Pace, earlier: list[Pace]) -> list[Pause]:
    """A restart does not change how often the run validates and saves."""
    pauses: list[Pause] = []
    for one in (*earlier, pace):
        # Until the newest attempt gets that far, what came later in an earlier one is yet to come.
        pauses = [pause for pause in pauses if pause.step <= one.timeline.start[0]] + one.pauses
    return pauses


def _marks(run: Run) -> list[float]:
    marks: list[float] = evaluation_steps(run)[-256:].tolist()
    if not marks and run.epochs and run.total_steps:
        return [run.total_steps / run.epochs]
    return marks


def _warm_up_factor(pace: Pace, before: Pace) -> float:
    """By how much the attempt before was slower, this early, than it became."""
    old, new = before.timeline, pace.timeline
    since, until = (step - new.start[0] + old.start[0] for step in (pace.spells[-1].start, new.end))
    first, last = np.searchsorted(old.start, [since, until]).tolist()
    if not first < last <= len(old.start) // 4:
        return 1.0
    usual = max(before.spells, key=lambda spell: spell.steps).pace
    factor = middle(old.seconds[first:last] / old.steps[first:last]) / usual
    return (
        min(factor, pace.seconds / usual)
        if factor > 1.2 and pace.seconds > usual * math.sqrt(factor)
        else 1.0
    )


def elapsed(run: Run) -> float | None:
    """Training time over the attempts, without the gaps between them."""
    total = 0.0
    for attempt in run.attempts:
        if attempt.time is not None:
            ends = np.concatenate([attempt.time[:64], attempt.time[-64:]])
            ends = ends[np.isfinite(ends)]
            total += max(float(ends[-1] - ends[0]), 0) if len(ends) else 0
    return total if 0 < total < math.inf else None
