"""Finds a run's job among those that SLURM lists. An id alone proves nothing: ids are used again."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from tuimon.model.job import Job
from tuimon.model.run import Run
from tuimon.sources.messages import is_inside

CLOCK_SKEW = 120  # seconds between a cluster's controller and its file server
_REQUEUE_SECONDS = 3600  # between the last sign of a script and the requeue of its job, as when a node fails
_GUESS_SKEW = 5  # seconds; where only the times tie a log to a job, they must fit closely
_LONG_ID = 5  # digits, which are in no path by chance


def job_of_record(run: Run, record: Mapping[str, Any], jobs: Sequence[Job]) -> Job | None:
    number, cluster = str(record.get("job_id")), record.get("cluster")
    alike = [job for job in jobs if job.number == number and cluster in (None, job.cluster)]
    # A job that was requeued twice since may have been submitted last at any later time.
    twice = restart_count(record) + 2
    return _likeliest([job for job in alike if job.restarts >= twice or _lived_in(run, job)])


def restart_count(record: Mapping[str, Any] | None) -> int:
    count = (record or {}).get("restart_count")
    return count if isinstance(count, int) else 0


def job_of_files(run: Run, log: str, outputs: Sequence[str], jobs: Sequence[Job]) -> Job | None:
    """By the real paths of its log and of the outputs near it, which may be those of other jobs."""
    own = [job for job in jobs if _prints_to(job, log) and may_have_written(job, run)]
    near = [
        job for job in jobs if any(_prints_to(job, path) for path in outputs) and may_have_begun(job, run)
    ]
    return _likeliest(own) or (near[0] if len(near) == 1 else None)


def able_to_write(run: Run, jobs: Sequence[Job]) -> list[Job]:
    """The batch jobs whose times fit those of a log."""
    written = last_sign(run) or 0
    begun = (job for job in jobs if job.is_batch and may_have_begun(job, run))
    return [job for job in begun if not job.has_ended or written <= (job.ends_at or 0) + _GUESS_SKEW]


def job_of_folder(run: Run, log: str, able: Mapping[Job, Sequence[str]], *, guesses: bool) -> Job | None:
    """For a log that names no job and has no process here: the only one that the best evidence points to.

    `able` has each job that can have written it, with the paths that the job has printed.
    """
    folder, began = posixpath.dirname(log), _began_at(run)
    since = (began or last_sign(run) or 0) + _GUESS_SKEW
    timely = [job for job in able if job.restarts or since >= (job.started_at or 0)]
    evidence = (
        [job for job in able if _is_in_path(job, log)],
        [job for job in timely if log in able[job] or (folder in able[job] and folder != job.folder)],
        [job for job in timely if re.search(rf"tfevents\.\d+\.{re.escape(job.nodes)}(\.|$)", log)],
        [job for job in timely if is_inside(log, job.folder) and (began or guesses)],
    )
    likely = next(filter(None, evidence), [])
    return likely[0] if len(likely) == 1 else None


def job_to_print(path: str, jobs: Sequence[Job]) -> Job | None:
    """The job of an output that does not exist yet, or has no points."""
    name = posixpath.basename(path)
    tasks = re.findall(r"(?<!\d)\d{1,10}_\d{1,10}(?!\d)", name)

    def prints_there(job: Job) -> bool:
        if not job.outputs:  # those of an array's tasks are known only once they have started
            return any(map(job.includes, tasks))
        if is_named_in(job, name):  # the folder may have been typed by way of a link
            return name in map(posixpath.basename, job.outputs)
        return job.is_active and path in job.outputs

    return _likeliest(list(filter(prints_there, jobs)))


def may_have_begun(job: Job, run: Run) -> bool:
    """Whether the run's newest attempt lies within the job."""
    began = _began_at(run)
    is_older = began is not None and began < (job.submitted_at or 0) - CLOCK_SKEW
    return may_have_written(job, run) and bool(job.restarts or not is_older)


def is_named_in(job: Job, path: str) -> bool:
    """By either of the ids that a task of an array has."""
    return not _numbers_in(path).isdisjoint((job.id, job.number))


@lru_cache(maxsize=64)
def _numbers_in(path: str) -> frozenset[str]:
    """Whole ones: neither `0.8` nor `8_3` holds an 8."""
    return frozenset(re.findall(r"\d+(?:[_.]\d+)*", path))


def last_sign(run: Run) -> float | None:
    """When the run last wrote anything, a heartbeat included."""
    vitals = run.vitals
    beat = vitals.heartbeat_seen and vitals.heartbeat_seen - (vitals.heartbeat_age or 0)
    return max(filter(None, (vitals.last_activity_at, beat)), default=None)


def _is_in_path(job: Job, log: str) -> bool:
    """A short id counts only below the job's own folder."""
    if is_inside(log, job.folder):
        return is_named_in(job, log.removeprefix(job.folder))
    return len(job.number) >= _LONG_ID and is_named_in(job, log)


def _prints_to(job: Job, path: str) -> bool:
    """It is the job's output, or is named as `%x-%j` or `slurm-%j` would name that of one of its steps."""
    name = path.rpartition("/")[2]
    is_named = name.startswith(("slurm", job.name)) and is_named_in(job, name) and is_inside(path, job.folder)
    return path in job.outputs or is_named


def may_have_written(job: Job, run: Run) -> bool:
    """A file that keeps its name, as `train.log` does, is written by one job after another."""
    written = last_sign(run)
    if job.has_ended and written and job.ends_at and written > job.ends_at + CLOCK_SKEW:
        return False
    if job.restarts:
        return _lived_in(run, job)
    if job.is_waiting:  # unless it has started since
        return written is None or written > (job.seen_at or 0)
    return _lived_after(run, job.started_at)


def _began_at(run: Run) -> float | None:
    """The first row of its newest attempt, where the log has a clock of its own."""
    has_clock = run.attempts and not (run.relative_clock or run.timed_on_arrival)
    times = run.attempts[-1].time if has_clock else None
    return float(times[0]) if times is not None and len(times) else None


def _lived_in(run: Run, job: Job) -> bool:
    """SLURM forgets when a requeued job was first submitted."""
    return _lived_after(run, (job.submitted_at or 0) - (_REQUEUE_SECONDS if job.restarts else 0))


def _lived_after(run: Run, instant: float | None) -> bool:
    written = last_sign(run)
    return written is None or written >= (instant or 0) - CLOCK_SKEW


def _likeliest(jobs: Sequence[Job]) -> Job | None:
    def likelihood(job: Job) -> tuple[bool, bool, float]:
        return job.is_running, job.is_active, job.started_at or 0

    return max(jobs, key=likelihood, default=None)
