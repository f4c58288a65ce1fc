"""Runs that stand for a job which has no log, as one that waits has not."""

from dataclasses import replace

from tuimon.model.job import Job
from tuimon.model.run import Run, Vitals
from tuimon.store.jobs.endings import in_job


def job_row(job: Job, host: str | None, *, connected: bool) -> Run:
    path = job.outputs[0] if job.outputs else job.folder
    run = Run(job.title, f"{host}:{path}" if host else path, f"{host or ''}:job {job.number}", "slurm")
    return in_job(replace(run, ssh_host=host, vitals=Vitals(connected=connected)), job)
