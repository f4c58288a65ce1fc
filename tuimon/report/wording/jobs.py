"""The words for a run's SLURM job, shared by the screen and the commands."""

import shlex
from collections.abc import Iterator, Sequence

from tuimon.analysis import humanize
from tuimon.analysis.health.assessment import Assessment
from tuimon.model.job import Job
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.report.wording.phrases import joined
from tuimon.text import printable


def job_summary(run: Run, now: float) -> str:
    """`job 4123 · 2h 10m left`, or nothing for a run with no job."""
    return joined([f"job {run.job.id}", _time(run.job, now)]) if run.job else ""


def job_cell(run: Run, now: float) -> str:
    """For a table: the time left, or why the job waits or has ended."""
    job = run.job
    if job is None:
        return ""
    why_it_waits = "held" if _is_held(job) else job.reason.removeprefix("Job")
    return _time(job, now) or (why_it_waits if job.is_waiting else job.cause)


def stop_command(run: Run, assessment: Assessment) -> str:
    """The command that would end the run's job or process, for the user to run."""
    pid = run.vitals.pid or run.vitals.holder
    if run.job and run.job.is_active:
        command = ["scancel", run.job.id]
    elif pid and run.vitals.process_alive and assessment.state.is_alive:
        command = ["kill", str(pid)]
    else:
        return ""
    return shlex.join(["ssh", run.ssh_host, shlex.join(command)] if run.ssh_host else command)


def how_to_stop(run: Run, assessment: Assessment) -> str:
    command = stop_command(run, assessment)
    return command and f"to stop it: {command}"


def job_lines(runs: Sequence[Run], assessments: Sequence[Assessment], now: float) -> Iterator[str]:
    """What the printed table leaves out about the jobs and processes that go on."""
    for run, assessment in zip(runs, assessments, strict=True):
        if stopping := how_to_stop(run, assessment):
            job = assessment.reason if assessment.state is State.QUEUED else job_summary(run, now)
            yield printable(f"- {run.name}: {joined([job, stopping])}")


def _is_held(job: Job) -> bool:
    return "held" in job.reason.lower()


def _time(job: Job, now: float) -> str:
    if (left := job.seconds_left(now)) is not None:
        return f"{humanize.duration(left)} left"
    if job.is_waiting and job.started_at and job.started_at > now and not _is_held(job):
        return f"starts in {humanize.duration(job.started_at - now)}"
    return ""
