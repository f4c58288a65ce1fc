"""Finds a run's job among those that SLURM lists. An id alone proves nothing: ids are used again."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tuimon.model.job import Job
from tuimon.model.run import Run
from tuimon.store.grouping.folders import is_within

CLOCK_SKEW = 120  # seconds between a cluster's controller and its file server


def job_of_record(run: Run, record: Mapping[str, Any], jobs: Sequence[Job]) -> Job | None:
    number, cluster = str(record.get("job_id")), record.get("cluster")
    alike = [job for job in jobs if job.number == number and cluster in (None, job.cluster)]
    # A record may be of a start that is newer than the answer.
    return _likeliest([job for job in alike if job.restarts or _lived_after(run, job.submitted_at)])


def job_of_files(run: Run, log: str, outputs: Sequence[str], jobs: Sequence[Job]) -> Job | None:
    """By the real paths of its log and of the outputs near it, which may be those of other jobs."""
    own = [job for job in jobs if _prints_to(job, log) and _may_have_written(job, run)]
    near = [
        job for job in jobs if any(_prints_to(job, path) for path in outputs) and may_have_begun(job, run)
    ]
    return _likeliest(own) or _likeliest(near)


def may_have_begun(job: Job, run: Run) -> bool:
    """Whether the run's newest attempt lies within the job."""
    times = run.attempts[-1].time if run.attempts and not run.relative_clock else None
    is_older = times is not None and len(times) and times[0] < (job.submitted_at or 0) - CLOCK_SKEW
    return _may_have_written(job, run) and bool(job.restarts or not is_older)


def is_named_in(job: Job, path: str) -> bool:
    return job.id in path and bool(re.search(rf"(?<![\d.]){re.escape(job.id)}(?!\d|_\d)", path))


def last_sign(run: Run) -> float | None:
    """When the run last wrote anything, a heartbeat included."""
    vitals = run.vitals
    beat = vitals.heartbeat_seen and vitals.heartbeat_seen - (vitals.heartbeat_age or 0)
    return max(filter(None, (vitals.last_activity_at, beat)), default=None)


def _prints_to(job: Job, path: str) -> bool:
    """It is the job's output, or is named as `%x-%j` or `slurm-%j` would name that of one of its steps."""
    name = posixpath.basename(path)
    is_named = is_named_in(job, name) and name.startswith(("slurm", job.name)) and is_within(path, job.folder)
    return path in job.outputs or is_named


def _may_have_written(job: Job, run: Run) -> bool:
    """A file that keeps its name, as `train.log` does, is written by one job after another."""
    written = last_sign(run)
    if job.has_ended and written and job.ends_at and written > job.ends_at + CLOCK_SKEW:
        return False
    if job.restarts:
        return True
    if job.is_waiting:  # unless it has started since
        return written is None or written > (job.seen_at or 0)
    return _lived_after(run, job.started_at)


def _lived_after(run: Run, instant: float | None) -> bool:
    written = last_sign(run)
    return written is None or written >= (instant or 0) - CLOCK_SKEW


def _likeliest(jobs: Sequence[Job]) -> Job | None:
    def likelihood(job: Job) -> tuple[bool, bool, float]:
        return job.is_running, job.is_active, job.started_at or 0

    return max(jobs, key=likelihood, default=None)
