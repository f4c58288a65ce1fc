"""What a job's output adds to a run whose log lies elsewhere."""

import time
from dataclasses import replace

from tuimon.model.job import Job
from tuimon.model.output import Output
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.store.assembly.process import ending_in
from tuimon.store.probe_answers import Ask

_STARTING_MINUTES = 15  # for which a job may still be printing its settings


def with_output(run: Run, job: Job, log: str, ask: Ask) -> Run:
    """The run with the job's output for its page, and with the exception that made the job fail."""
    known = {output.file for output in run.outputs}
    if not (job.state and job.outputs) or log in job.outputs or known.issuperset(job.outputs):
        return run
    added = (Output(file, named_by=log) for file in job.outputs if file not in known)
    run = replace(run, outputs=(*added, *run.outputs))
    vitals = run.vitals
    if job.state != "FAILED" or vitals.end_state or vitals.heartbeat_seen or run.has_reached_total:
        return run
    ending, _ = ending_in(Output(job.outputs[-1], named_by=log), [log], ask)
    return replace(run, vitals=vitals.ended(ending)) if ending and ending.state is State.FAILED else run


def paths_named_by(job: Job, ask: Ask) -> list[str] | None:
    """None until the host has answered. A new `minute` makes it a new question."""
    minute = min(max(int((time.time() - (job.started_at or 0)) // 60), 0), _STARTING_MINUTES)
    question = {"outputs": list(job.outputs), "folder": job.folder, "minute": minute}
    paths: list[str] | None = ask("named_paths", job.number, question)
    return paths
