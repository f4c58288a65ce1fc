"""Whether a run is alive, and why we think so."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.health.silence import is_silent
from tuimon.model.run import Rank, Run, Vitals
from tuimon.schema import TRAIN

# Seconds for which a heartbeat must be still, by our own clock, before its writer counts as dead.
_STILL_AFTER_MOVING = 30
_STILL_FROM_THE_START = 10
_STILL_AND_OLD = 3
_OLD_HEARTBEAT = 120

_LOOKED_AWAY = 15  # seconds between two looks: the viewer was suspended
_SECOND_LOOK = 5


class Verdict(NamedTuple):
    state: str
    reason: str
    settled: bool = True  # false while a few more seconds of watching will decide


class Observer:
    """Judges one run over time. Silence counts against a run only once we have had time to hear from it."""

    def __init__(self) -> None:
        self._looked_at: float | None = None
        self._state = ""
        self._doubted_at: float | None = None

    def judge(self, run: Run, now: float) -> Verdict:
        verdict = judge(run, run.vitals, now)
        by_silence = verdict.state == "stalled" or (
            verdict.state == "dead" and run.vitals.process_alive is None
        )
        if not by_silence:
            self._doubted_at = None
        elif self._doubted_at is None and self._may_have_missed(run, verdict, now):
            self._doubted_at = now
        if self._doubted_at is not None and 0 <= now - self._doubted_at < _SECOND_LOOK:
            state = "running" if verdict.state == "stalled" else "unknown"
            verdict = Verdict(state, "checking whether it advances", settled=False)
        self._looked_at, self._state = now, verdict.state
        return verdict

    def _may_have_missed(self, run: Run, verdict: Verdict, now: float) -> bool:
        if self._looked_at is None or self._state == "unknown":
            # An evaluation writes no rows, so only two heartbeats can show that it advances.
            return verdict.state == "stalled" and any(one.split != TRAIN for one in run.passes)
        away = now - self._looked_at > _LOOKED_AWAY
        return self._state == "disconnected" or (away and self._state != verdict.state)


def rank_state(run: Run, rank: Rank, now: float) -> str:
    return judge(run, rank.vitals, now).state


def judge(run: Run, vitals: Vitals, now: float) -> Verdict:
    if vitals.end_state:
        return Verdict(vitals.end_state, vitals.error or "")
    if not vitals.connected:
        return Verdict("disconnected", _reason("the ssh link is down", vitals, now))
    if vitals.process_alive is False:
        return Verdict("dead", _reason("no end record; process gone", vitals, now))
    if vitals.process_alive:
        return _of_the_living(run, vitals, now, "process alive")
    if vitals.heartbeat_seen is None:
        return _by_rows(run, vitals, now)
    still = now - vitals.heartbeat_seen
    if vitals.heartbeat_moved:
        if still <= _STILL_AFTER_MOVING:
            return _of_the_living(run, vitals, now, "heartbeat goes on")
    elif still <= (_STILL_AND_OLD if (vitals.heartbeat_age or 0) > _OLD_HEARTBEAT else _STILL_FROM_THE_START):
        return Verdict("unknown", "listening for a heartbeat", settled=False)
    active = vitals.last_activity_at or 0
    if active > vitals.heartbeat_seen + _STILL_AND_OLD and now - active <= _STILL_AFTER_MOVING:
        return Verdict("running", "rows keep coming")  # a full disk can stop the heartbeat alone
    return Verdict("dead", _reason("no end record; heartbeat stopped", vitals, now))


def _of_the_living(run: Run, vitals: Vitals, now: float, sign: str) -> Verdict:
    tail_is_read = run.loaded == 1 or run.preview
    stalled = tail_is_read and is_silent(run, vitals, now)
    return Verdict("stalled", _reason(sign, vitals, now)) if stalled else Verdict("running", sign)


def _by_rows(run: Run, vitals: Vitals, now: float) -> Verdict:
    """With neither pid nor heartbeat, silence may be a death, a pause or an early stop."""
    left = run.total_steps - run.step if run.total_steps and run.step is not None else None
    if left == 0:
        return Verdict("finished", "reached its last step")
    if vitals.last_activity_at is not None and not is_silent(run, vitals, now):
        return Verdict("running", "the log was written lately")
    if left is not None and left < _steps_in_row(run):
        return Verdict("finished", "logged its last row")
    return Verdict("unknown", _reason("no end record, pid or heartbeat", vitals, now))


def _steps_in_row(run: Run) -> float:
    steps = run.attempts[-1].step[-8:] if run.attempts else np.empty(0)
    return max(float(np.diff(steps).min()), 1) if len(steps) > 2 else 1


def _reason(sign: str, vitals: Vitals, now: float) -> str:
    if vitals.last_step_at is None:
        return f"{sign}; no step yet"
    return f"{sign}; last step {humanize.duration(now - vitals.last_step_at)} ago"
