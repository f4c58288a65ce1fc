"""What a job's ends and restarts say of its run's attempts."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from tuimon.model.ending import Ending
from tuimon.model.job import NEVER_STARTED, REQUEUED, RESTART_CAUSES, Job
from tuimon.model.run import Run, Vitals
from tuimon.model.state import State
from tuimon.store.assembly.native.rank_trouble import LOST_PEER
from tuimon.store.slurm.matching import CLOCK_SKEW, last_sign, restart_count

_KILL_SECONDS = 300  # SLURM warns a job with a signal, and waits for it, before it calls it ended
_CANCEL_SECONDS = 2  # a cancellation has no warning, but SLURM's clock counts whole seconds
_OF_A_SIGNAL = re.compile(r"(?i:signal)|SIG[A-Z]{3}|Terminated|exited unexpectedly")


def in_job(run: Run, job: Job, lead: float = 0) -> Run:
    """The run with its job, and the signs of life that follow. Our clock has a `lead` on the cluster's."""
    vitals = run.vitals
    if job.is_running and not run.is_done and _is_of_an_earlier_start(run, job):
        vitals = Vitals(last_activity_at=job.started_at, connected=vitals.connected)
        run = replace(run, passes=())
    elif job.has_ended and not vitals.process_alive:
        crash = _earlier_crash(run, job, lead)
        vitals = vitals.ended(crash) if crash else _after_the_end(run, job)
    return replace(run, job=job, vitals=vitals)


def with_early_cancellation(row: Run, job: Job) -> Run:
    """A job that never got a node has not died."""
    if job.state != "CANCELLED" or job.nodes or job.restarts:
        return row
    return replace(row, vitals=row.vitals.ended(Ending(State.STOPPED, NEVER_STARTED)))


def with_requeues(run: Run, causes: Mapping[int, str]) -> Run:
    """An attempt whose job was started again did not just die. `causes` are known ones, by restart count."""
    attempts = list(run.attempts)
    for place, (attempt, following) in enumerate(pairwise(run.attempts)):
        ending = attempt.ending or Ending(State.DEAD)
        if _was_restarted(attempt.slurm, following.slurm) and ending.state is not State.FINISHED:
            reason = causes.get(restart_count(attempt.slurm)) or REQUEUED
            attempts[place] = replace(
                attempt, ending=ending if ending.error else ending._replace(reason=reason)
            )
    return run if attempts == list(run.attempts) else replace(run, attempts=tuple(attempts))


def _was_restarted(earlier: Mapping[str, Any] | None, later: Mapping[str, Any] | None) -> bool:
    is_same_job = earlier and later and earlier.get("job_id") == later.get("job_id")
    return bool(is_same_job) and restart_count(later) > restart_count(earlier)


def _is_of_an_earlier_start(run: Run, job: Job) -> bool:
    """The job runs again, and its script has yet to write."""
    if not job.restarts or run.vitals.process_alive:
        return False
    if run.slurm:
        return restart_count(run.slurm) < job.restarts
    return run.vitals.end_reason in RESTART_CAUSES or (last_sign(run) or 0) < (job.started_at or 0)


def _earlier_crash(run: Run, job: Job, lead: float) -> Ending | None:
    """An exception that SLURM did not cause. The other ranks may have waited until it ended the job."""
    first = run.failures[0] if run.failures else run.vitals.ending
    if not (first and first.state is State.FAILED and first.traceback) or run.is_done:
        return None
    if job.state not in ("CANCELLED", "TIMEOUT") or first.reason == job.cause:
        return None
    if LOST_PEER.search(first.error or "") or _OF_A_SIGNAL.search(first.error or ""):
        return None
    is_cancelled = job.state == "CANCELLED"
    if first.time is None:  # a printed traceback is an ending only if it precedes the cancellation
        return first if is_cancelled else None
    warning = _CANCEL_SECONDS if is_cancelled else _KILL_SECONDS
    return first if first.time + lead < (job.ends_at or 0) - warning else None


def _after_the_end(run: Run, job: Job) -> Vitals:
    """An end that the log tells keeps its state. A run that died before its job has another cause."""
    vitals = run.vitals
    is_watched = vitals.heartbeat_seen or vitals.end_state  # or it may have hung until the end
    died_before = is_watched and (last_sign(run) or 0) < (job.ends_at or 0) - _KILL_SECONDS - CLOCK_SKEW
    cause = "" if died_before or run.is_done else job.cause
    if vitals.ending:
        return vitals.ended(vitals.ending._replace(reason=cause or vitals.end_reason))
    if cause:
        return vitals.ended(Ending(State.DEAD, cause))
    if vitals.heartbeat_seen or job.state != "FAILED" or run.has_reached_total:
        return replace(vitals, process_alive=False)
    return vitals.ended(Ending(State.FAILED, f"job {job.id} exited with status {job.exit_status}"))
