"""How long a run may be silent before that means something."""

from functools import partial

import numpy as np

from tuimon.analysis.memo import memo_of
from tuimon.analysis.metrics.epochs import evaluation_steps
from tuimon.analysis.quantiles import finite_median
from tuimon.model.run import Attempt, Run, Vitals

_MIN_PATIENCE = 60.0
_FOREIGN_PATIENCE = 300.0  # other tools give no sign while they first validate or save
_STARTING_PATIENCE = 600.0  # compiling, or a log that has yet to show how often it is written
_STARTING_ROWS = 3
_UNTIMED_EPOCH = 3000.0
_USUAL_FACTOR = 3  # times the longest gap, if that recurs
_ONE_OFF_FACTOR, _ONE_OFF_LIMIT = 2, 1800.0

_SHORT_SILENCE, _RECENT_ROWS = 5.0, 20  # below these seconds nothing is said

_Gap = tuple[float, float, float]  # its seconds, and the steps before and after it


def is_silent(run: Run, vitals: Vitals, now: float, least: float = _MIN_PATIENCE) -> bool:
    silence = 0 if vitals.last_activity_at is None else now - vitals.last_activity_at - vitals.flush_seconds
    return silence > least and silence > patience(run, least)


def is_stalled(run: Run, vitals: Vitals, now: float) -> bool:
    """Whether a live run has been silent for long enough to raise an alarm."""
    least = _MIN_PATIENCE if run.format == "tuimon" else _FOREIGN_PATIENCE - vitals.flush_seconds
    return is_silent(run, vitals, now, max(least, _MIN_PATIENCE))


def unusual_silence(run: Run, now: float) -> float | None:
    """The seconds of silence once the next row is overdue, long before the run is called stalled."""
    vitals, times = run.vitals, run.attempts[-1].time if run.attempts else None
    if vitals.last_activity_at is None:
        return None
    usual = None if times is None else finite_median(np.diff(times[-_RECENT_ROWS:]))
    # Printed text is allowed as long a delay, but mostly comes at once.
    delay = 0 if run.format == "console" else vitals.flush_seconds
    limit = _MIN_PATIENCE if usual is None else max(_SHORT_SILENCE, _USUAL_FACTOR * usual)
    silence = now - vitals.last_activity_at
    return silence if silence > limit + delay else None


def patience(run: Run, least: float = _MIN_PATIENCE) -> float:
    """The seconds for which a run may be silent: far longer than its own longest usual pause."""
    longest = (memo_of(attempt).get("gaps", partial(_longest_gaps, attempt)) for attempt in run.attempts)
    gaps = sorted((gap for of_attempt in longest for gap in of_attempt), reverse=True)
    newest = run.attempts[-1] if run.attempts else None
    starting = newest is None or run.vitals.last_step_at is None or len(newest.step) < _STARTING_ROWS
    limits = [_STARTING_PATIENCE if starting else least]
    if run.vitals.holder and not gaps:  # a stall is an alarm, and nothing says how often this log is written
        untimed = _UNTIMED_EPOCH if run.steps_are_epochs else _STARTING_PATIENCE
        limits.append(min(untimed, _USUAL_FACTOR * (run.vitals.wrote_for or untimed)))
    if gaps:
        seconds, before, after = gaps[0]
        evaluated = evaluation_steps(run)
        usual = len(gaps) == 1 or ((evaluated >= before - 1) & (evaluated <= after + 1)).any()
        limits.append(_USUAL_FACTOR * seconds if usual else min(_ONE_OFF_FACTOR * seconds, _ONE_OFF_LIMIT))
        limits += [_USUAL_FACTOR * gap[0] for gap in gaps[1:2]]
    return max(limits)


def _longest_gaps(attempt: Attempt) -> list[_Gap]:
    """The two longest waits between rows."""
    if attempt.time is None:
        return []
    step, time = attempt.step, attempt.time
    if not (timed := np.isfinite(time)).all():
        step, time = step[timed], time[timed]
    waits = np.diff(time)
    if len(waits) > _STARTING_ROWS:
        waits[:2] = 0  # compiling
    gaps = []
    for _ in range(min(2, len(waits))):
        row = waits.argmax()
        gaps.append((float(waits[row]), float(step[row]), float(step[row + 1])))
        waits[row] = 0
    return gaps
