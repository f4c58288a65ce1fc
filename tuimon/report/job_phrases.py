"""The words for a run's SLURM job, shared by the screen and the commands."""

import shlex

from tuimon.analysis import humanize
from tuimon.analysis.health.assessment import Assessment
from tuimon.model.job import Job
from tuimon.model.run import Run


def job_summary(run: Run, now: float) -> str:
    """`job 4123 · 2h 10m left`, or nothing for a run with no job."""
    return " · ".join(filter(None, (f"job {run.job.id}", _time(run.job, now)))) if run.job else ""


def job_cell(run: Run, now: float) -> str:
    """For a table: the time left, or why the job waits or has ended."""
    job = run.job
    if job is None:
        return ""
    return _time(job, now) or (job.reason if job.is_waiting else job.cause)


def stop_command(run: Run, assessment: Assessment) -> str:
    """The command that would end the run's job or process, for the user to run."""
    if run.job and run.job.is_active:
        command = ["scancel", run.job.id]
    elif (
        assessment.state.is_alive
        and run.vitals.process_alive
        and (pid := run.vitals.pid or run.vitals.holder)
    ):
        command = ["kill", str(pid)]
    else:
        return ""
    return shlex.join(["ssh", run.ssh_host, shlex.join(command)] if run.ssh_host else command)


def how_to_stop(run: Run, assessment: Assessment) -> str:
    command = stop_command(run, assessment)
    return command and f"to stop it: {command}"


def job_lines(run: Run, assessment: Assessment, now: float) -> list[str]:
    """What a table of runs leaves out about a job that is under way."""
    if not (run.job and run.job.is_active):
        return []
    state = assessment.reason if run.job.is_waiting else job_summary(run, now)
    return [f"- {run.name}: {state} · {how_to_stop(run, assessment)}"]


def _time(job: Job, now: float) -> str:
    if (left := job.seconds_left(now)) is not None:
        return f"{humanize.duration(left)} left"
    if job.is_waiting and job.started_at and job.started_at > now:
        return f"starts in {humanize.duration(job.started_at - now)}"
    return ""
