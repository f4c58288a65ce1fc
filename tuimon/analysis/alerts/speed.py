"""Runs that are slower than they could be: a slowdown, a starved GPU, a rank that holds the others up."""

from __future__ import annotations

from collections.abc import Mapping
from statistics import median_low
from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, place
from tuimon.analysis.eta.pace import Pace
from tuimon.analysis.health.liveness import rank_state
from tuimon.analysis.quantiles import middle
from tuimon.model.run import Attempt, Rank, Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN

_SLOWER = 1.3
_LEAST_SLOW_SECONDS = 30
_LEAST_SLOW_CELLS = 5

_DATA_TIME = f"{TRAIN}/data_time"
_STEP_TIMES = tuple(f"{TRAIN}/{name}" for name in ("step_time", "time", "batch_time", "iter_time"))
_WARM_UP = 5  # rows
_PIECES = 5
_RECENT = 240


class _Timing(NamedTuple):
    rank: Rank
    step: float  # seconds
    data: float | None


def slowdown(run: Run, pace: Pace) -> Alert | None:
    """Against the last spell that was much faster, if that was long enough to be the run's usual speed."""
    spells = pace.spells
    for index in reversed(range(len(spells) - 1)):
        usual, slow = spells[index], spells[index + 1 :]
        if pace.seconds < _SLOWER * usual.pace:
            continue
        steps = sum(spell.steps for spell in slow)
        if usual.cells < _LEAST_SLOW_CELLS or usual.steps < steps / 20:
            continue
        cells, seconds = sum(spell.cells for spell in slow), sum(spell.seconds for spell in slow)
        if cells < max(_LEAST_SLOW_CELLS, len(pace.work) / 70) or seconds < _LEAST_SLOW_SECONDS:
            return None
        since = slow[0].start
        evidence = f"{humanize.interval(pace.seconds)} each, up from {humanize.interval(usual.pace)}"
        unit = "epochs" if run.steps_are_epochs else "steps"
        message = f"{unit} are {pace.seconds / usual.pace:.1f}x slower since {place(run, since)}: {evidence}"
        return Alert("slowdown", _step_time_key(run.series), int(since), message, "slowdown")
    return None


def input_bound(run: Run) -> Alert | None:
    data = _recent_seconds(run.series.get(_DATA_TIME))
    if not data:
        return None
    whole = step_seconds(run.series, run.attempts[-1] if run.attempts else None)
    # A data time far above the step time is in another unit.
    if not whole or not 0.5 < data / whole < 1.2:
        return None
    step = float(run.series[_DATA_TIME].step[-1])
    share = f"{min(data / whole, 1):.0%} of a {humanize.interval(whole)} step"
    message = f"input-bound: {_DATA_TIME} is {share} at {place(run, step)}"
    return Alert("input-bound", _DATA_TIME, int(step), message, "input-bound")


def slow_rank(run: Run) -> Alert | None:
    """Where ranks wait for each other their steps take equally long, and only the data time tells."""
    timings = [
        _Timing(rank, step, _recent_seconds(rank.series.get(_DATA_TIME)))
        for rank in _current_ranks(run)
        if (step := step_seconds(rank.series, rank.attempt))
    ]
    if len(timings) < 2:
        return None
    slowest, usual = max(timings, key=lambda one: one.step), median_low(one.step for one in timings)
    if slowest.step > _SLOWER * usual:
        evidence = f"{humanize.interval(slowest.step)} a step, others {humanize.interval(usual)}"
        return _straggler(run, slowest.rank, _step_time_key(slowest.rank.series), "is slow", evidence)
    waits = [one.data or 0 for one in timings]
    wait, usual_wait = max(waits), median_low(waits)
    if wait - usual_wait > usual / 4 and all(one.data is not None for one in timings):
        evidence = f"{humanize.interval(wait)} a step, others {humanize.interval(usual_wait)}"
        return _straggler(run, timings[waits.index(wait)].rank, _DATA_TIME, "waits for data", evidence)
    return None


def silent_rank(run: Run, now: float) -> Alert | None:
    """One that is gone, or that stopped first, while others live."""
    states = {rank: rank_state(run, rank, now) for rank in _current_ranks(run)}
    living = [rank for rank, state in states.items() if state in ("running", "stalled")]
    reached = median_low(rank.step or 0 for rank in living) if living else 0
    for rank, state in states.items():
        if state in ("failed", "dead", "stalled") and (rank.step or 0) < reached - (state == "stalled"):
            evidence = f"others are at {humanize.step(reached)}"
            return _straggler(run, rank, None, "failed" if state == "failed" else f"is {state}", evidence)
    return None


def _current_ranks(run: Run) -> list[Rank]:
    """Without those that only an earlier launch had."""
    time = run.attempts[-1].time if len(run.attempts) > 1 else None
    if time is None or not len(time):
        return list(run.ranks)
    ends = {
        rank: rank.attempt.time[-1:] for rank in run.ranks if rank.attempt and rank.attempt.time is not None
    }
    return [rank for rank, end in ends.items() if (end >= time[0]).any()]


def _straggler(run: Run, rank: Rank, metric: str | None, what: str, evidence: str) -> Alert:
    who = f"rank {rank.number}" + (f" on {rank.host}" if rank.host else "")
    message = f"{who} {what} at {place(run, rank.step or 0)}: {evidence}"
    return Alert("straggler", metric, rank.step, message, f"straggler:{rank.number}")


def _step_time_key(series: Mapping[str, Series]) -> str | None:
    return next((key for key in _STEP_TIMES if key in series), None)


def step_seconds(series: Mapping[str, Series], attempt: Attempt | None) -> float | None:
    """As logged, or else by the clock."""
    if key := _step_time_key(series):
        return _recent_seconds(series[key])
    if attempt is None or attempt.time is None or len(attempt.step) < 4 * _WARM_UP:
        return None
    rows = np.linspace(max(len(attempt.step) - _RECENT, _WARM_UP), len(attempt.step) - 1, _PIECES + 1).astype(
        int
    )
    seconds = middle(np.diff(attempt.time[rows]) / np.diff(attempt.step[rows]))
    return seconds if 0 < seconds < np.inf else None


def _recent_seconds(series: Series | None) -> float | None:
    """A median of means: it counts a wait that comes every few batches, but not one at an epoch's start."""
    if series is None or len(series) < 4 * _WARM_UP:
        return None
    values = series.value[_WARM_UP:][-_RECENT:]
    seconds = middle(values[len(values) % _PIECES :].reshape(_PIECES, -1).mean(1))
    return seconds if 0 <= seconds < np.inf else None
