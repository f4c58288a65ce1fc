"""Whether a run is alive, and why we think so."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.health.silence import is_silent, is_stalled
from tuimon.model.job import CAUSES, REQUEUED, Job
from tuimon.model.run import Rank, Run, Vitals
from tuimon.model.state import State
from tuimon.schema import TRAIN

# Seconds for which a heartbeat must be still, by our own clock, before its writer counts as dead.
_STILL_AFTER_MOVING, _STILL_FROM_THE_START, _STILL_AND_OLD = 30, 10, 3
_OLD_HEARTBEAT = 120
_SUSPENDED_AFTER = 15  # seconds between two looks, which mean that the viewer was suspended
_GRACE = 5  # seconds that we listen before silence counts
_RECENT_ROWS = 8
_REQUEUE_SECONDS = 2  # between a script's exit and its batch script's call of `scontrol requeue`
_LONGEST_DOUBT = 600  # seconds for which an end waits for SLURM's word
_FILE_SERVER_LAG = 60  # seconds by which a job's last rows may come after the news of its end


class Verdict(NamedTuple):
    """A state, and the reason for it."""

    state: State
    reason: str
    settled: bool = True  # false while a few more seconds of watching will decide
    provisional: State | None = None  # where silence alone decided: the state to give until we have listened
    has_exited: bool = False  # its process is gone, though its state is not known


class StateTracker:
    """Judges one run over time. Silence counts against a run only once we have had time to hear from it."""

    def __init__(self) -> None:
        self._looked_at = 0.0
        self._state: State | None = None  # at the last look
        self._grace_began: float | None = None
        self._going_at = 0.0  # the last look at which it had not ended

    def judge(self, run: Run, now: float) -> Verdict:
        verdict = self._confirmed(run, _judge_in_job(run, now), now)
        if verdict.provisional is None:
            self._grace_began = None
        else:
            if self._grace_began is None and self._may_have_missed(run, verdict, now):
                self._grace_began = now
            if self._grace_began is not None and 0 <= now - self._grace_began < _GRACE:
                verdict = Verdict(verdict.provisional, "checking whether it advances", settled=False)
        self._looked_at, self._state = now, verdict.state
        if error := run.vitals.write_error:
            return verdict._replace(reason=f"{verdict.reason}; cannot write: {error}".removeprefix("; "))
        return verdict

    def _confirmed(self, run: Run, verdict: Verdict, now: float) -> Verdict:
        """A requeue looks like a death. So an end stands only once SLURM has been asked after it."""
        if not (run.job or run.job_due) or run.is_done or not run.vitals.connected:
            return verdict
        job, is_over = run.job, verdict.state.has_ended or verdict.has_exited
        if verdict.state.is_alive:
            self._going_at = now
        if now < run.job_due:
            waiting = Verdict(State.UNKNOWN, "asking its host about its job")
            return (waiting if is_over else verdict)._replace(settled=False)
        if not (is_over and job and job.seen_at and job.is_batch) or job.has_ended:
            return verdict
        is_unconfirmed = job.is_ending or job.seen_at < self._going_at + _REQUEUE_SECONDS
        if is_unconfirmed and now - job.seen_at < _LONGEST_DOUBT:
            doubt = f"SLURM has yet to say whether job {job.id} runs again"
            return Verdict(State.UNKNOWN, f"{verdict.reason or verdict.state}; {doubt}")
        return verdict

    def _may_have_missed(self, run: Run, verdict: Verdict, now: float) -> bool:
        if self._state is None or (self._state is State.UNKNOWN and verdict.state is not State.UNKNOWN):
            # No rows come during an evaluation or on a full disk, so it takes two heartbeats to see progress.
            return verdict.provisional is State.RUNNING and bool(_evaluation(run) or run.vitals.write_error)
        suspended = now - self._looked_at > _SUSPENDED_AFTER
        return self._state is State.DISCONNECTED or (suspended and self._state is not verdict.state)


def rank_state(run: Run, rank: Rank, now: float) -> State:
    return _judge(run, rank.vitals, rank.step, now).state


def _judge_in_job(run: Run, now: float) -> Verdict:
    """What the run's own signs say, unless its job knows better."""
    job, vitals = run.job, run.vitals
    verdict = _judge(run, vitals, run.step, now)
    if job is None or run.is_done:
        return verdict
    if job.is_active and not vitals.connected:
        return Verdict(State.DISCONNECTED, _reason("the ssh link is down", vitals, now))
    has_started = vitals.process_alive or (vitals.last_activity_at or 0) > (job.seen_at or 0)
    if job.is_paused or (job.is_waiting and not has_started):
        return Verdict(State.QUEUED, _why_queued(job, vitals))
    is_unseen = vitals.process_alive is None and not (vitals.end_state or verdict.state.is_alive)
    if job.is_running and is_unseen and verdict.state is not State.FINISHED:
        return _while_alive(run, vitals, run.step, now, f"job {job.id} runs on {job.nodes}")
    if (
        job.state == "COMPLETED"
        and verdict.state is State.DEAD
        and now - (job.ends_at or 0) < _FILE_SERVER_LAG
    ):
        return Verdict(State.UNKNOWN, f"job {job.id} has completed, but its log shows no end yet")
    return verdict


def _why_queued(job: Job, vitals: Vitals) -> str:
    if job.is_paused:
        return f"job {job.id} is suspended"
    waits = f"job {job.id} is pending" + (f": {job.reason}" if job.reason else "")
    cause = vitals.end_reason if vitals.end_reason in CAUSES else REQUEUED
    return f"{cause}; {waits}" if job.restarts else waits


def _judge(run: Run, vitals: Vitals, step: int | None, now: float) -> Verdict:
    # A script may catch an error that it has printed, or go on to save its model after its closing words.
    goes_on = vitals.holder and vitals.process_alive and not is_silent(run, vitals, now)
    if vitals.end_state and not goes_on:
        return Verdict(vitals.end_state, ": ".join(filter(None, (vitals.end_reason, vitals.error))))
    if not vitals.connected:
        return Verdict(State.DISCONNECTED, _reason("the ssh link is down", vitals, now))
    if vitals.process_alive is False and (
        vitals.holder or (run.job and not (vitals.pid or vitals.heartbeat_seen))
    ):
        return _after_exit(run, vitals, now)
    if vitals.process_alive is False:
        return Verdict(State.DEAD, _reason("no end record; process gone", vitals, now))
    if vitals.process_alive:
        return _while_alive(run, vitals, step, now, "process alive")
    if vitals.heartbeat_seen is None:
        return _by_rows(run, vitals, now)
    return _by_heartbeat(run, vitals, step, now, vitals.heartbeat_seen)


def _by_heartbeat(run: Run, vitals: Vitals, step: int | None, now: float, seen: float) -> Verdict:
    """For a run on another host, timed by our own clock alone."""
    still = now - seen
    if vitals.heartbeat_moved:
        if still <= _STILL_AFTER_MOVING:
            return _while_alive(run, vitals, step, now, "heartbeat goes on")
    elif still <= (_STILL_AND_OLD if (vitals.heartbeat_age or 0) > _OLD_HEARTBEAT else _STILL_FROM_THE_START):
        return Verdict(State.UNKNOWN, "listening for a heartbeat", settled=False)
    active = vitals.last_activity_at or 0
    if active > seen + _STILL_AND_OLD and now - active <= _STILL_AFTER_MOVING:
        return Verdict(State.RUNNING, "rows keep coming")  # a full disk can stop the heartbeat alone
    if vitals.holder:  # the heartbeat was that of `tuimon run`, which the job outlives
        return _by_rows(run, vitals, now)
    reason = _reason("no end record; heartbeat stopped", vitals, now)
    if vitals.write_error:  # what stopped its rows may have stopped its heartbeat too
        return Verdict(State.UNKNOWN, reason)
    return Verdict(State.DEAD, reason, provisional=State.UNKNOWN)


def _while_alive(run: Run, vitals: Vitals, step: int | None, now: float, sign: str) -> Verdict:
    """A run at its total may still be saving its model, so it too is running until it has fallen silent."""
    tail_is_read = run.loaded == 1 or run.preview
    if not (tail_is_read and is_silent(run, vitals, now)):
        return Verdict(State.RUNNING, sign)
    if not run.total_steps or (step or 0) < run.total_steps or run.tells_end:
        if not is_stalled(run, vitals, now):
            return Verdict(State.RUNNING, sign)
        state = State.STALLED
    elif split := _evaluation(run):
        state, sign = State.UNKNOWN, f"reached its total, but its {split} pass stands still; {sign}"
    else:
        state, sign = State.FINISHED, f"reached its total; no end record; {sign}"
    return Verdict(state, _reason(sign, vitals, now), provisional=State.RUNNING)


def _after_exit(run: Run, vitals: Vitals, now: float) -> Verdict:
    """The process that wrote another tool's log has gone, and nothing says how."""
    if _logged_last_row(run):
        return Verdict(State.FINISHED, "reached its last step; its process has exited")
    if run.total_steps or run.tells_end:
        return Verdict(State.DEAD, _reason("no sign of an end; its process has exited", vitals, now))
    if run.job and run.job.state == "COMPLETED":
        return Verdict(State.FINISHED, f"job {run.job.id} has completed")
    reason = _reason("its process has exited; no total or sign of an end", vitals, now)
    return Verdict(State.UNKNOWN, reason, has_exited=True)


def _by_rows(run: Run, vitals: Vitals, now: float) -> Verdict:
    """With neither pid nor heartbeat, silence may be a death, a pause or an early stop."""
    if _logged_last_row(run) and run.step == run.total_steps:
        return Verdict(State.FINISHED, "reached its last step")
    if vitals.last_activity_at is not None and not is_silent(run, vitals, now):
        return Verdict(State.RUNNING, "the log was written lately, but its process is not known")
    if _logged_last_row(run):
        return Verdict(State.FINISHED, "logged its last row")
    return Verdict(State.UNKNOWN, _reason("no end record, pid or heartbeat", vitals, now))


def _logged_last_row(run: Run) -> bool:
    """Whether no further row is due before the total."""
    if run.tells_end or not run.total_steps or run.step is None:
        return False
    steps = run.attempts[-1].step[-_RECENT_ROWS:] if run.attempts and not run.sparse else ()
    steps_in_row = float(np.diff(steps).min()) if len(steps) > 2 else 1
    return run.total_steps - run.step < max(steps_in_row, 1)


def _evaluation(run: Run) -> str | None:
    """The split of an evaluation that is under way."""
    return next((current.split for current in run.passes if current.split != TRAIN), None)


def _reason(sign: str, vitals: Vitals, now: float) -> str:
    if vitals.last_step_at is None:
        return f"{sign}; no step yet"
    return f"{sign}; last step {humanize.duration(now - vitals.last_step_at)} ago"
