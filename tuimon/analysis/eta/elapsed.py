"""The time that a run has trained: over all its attempts, and without its outages."""

import math

import numpy as np

from tuimon.model.arrays import Floats
from tuimon.model.run import Attempt, Run
from tuimon.model.series import Series

_END_ROWS = 64  # among which an attempt's first and last times are looked for


def elapsed(run: Run) -> float | None:
    """The seconds trained so far. Not known if rows were timed on arrival and some came before that."""
    if run.timed_on_arrival and any(
        attempt.time is None or np.isnan(attempt.time[0]) for attempt in run.attempts
    ):
        return None
    total = sum(_seconds(attempt) for attempt in run.attempts)
    return total if 0 < total < math.inf else None


def elapsed_at(series: Series, time: Floats, run: Run) -> Floats:
    """The seconds trained at each point of a series in step order, whose times these are."""
    attempts = [attempt for attempt in run.attempts if _ends(attempt)]
    if not attempts:
        return time - float(time[0])
    logged = (attempt.series.get(series.key) for attempt in attempts)
    owner = next((place for place, own in enumerate(logged) if own and own.by_step is series), None)
    cuts = [attempt.superseded_from for attempt in attempts[:-1]]
    if owner is not None or series.own_steps:
        owners = np.full(len(time), len(cuts) if owner is None else owner)
    else:
        owners = np.searchsorted(cuts, series.step, side="right")
    seconds, before = np.empty(len(time)), 0.0
    for place, attempt in enumerate(attempts):
        own = time[owners == place]
        lost = sum(length * (own >= end) for end, length in attempt.outages)
        seconds[owners == place] = before + own - _ends(attempt)[0] - lost
        before += _seconds(attempt)
    return seconds - min(seconds[0], 0)  # an evaluation may come before the first step


def _ends(attempt: Attempt) -> list[float]:
    """Its first and last time, or nothing if it has none."""
    if attempt.time is None:
        return []
    times = np.concatenate([attempt.time[:_END_ROWS], attempt.time[-_END_ROWS:]])
    known: list[float] = times[np.isfinite(times)].tolist()
    return known[:1] + known[-1:]


def _seconds(attempt: Attempt) -> float:
    ends = _ends(attempt)
    return max(ends[1] - ends[0] - sum(length for _, length in attempt.outages), 0) if ends else 0
