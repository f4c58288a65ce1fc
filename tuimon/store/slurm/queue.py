"""The user's SLURM jobs on one host, which all the paths there share."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from tuimon.model.job import ENDED, Job

_INSTANTS = ("submitted_at", "started_at", "ends_at")


class JobQueue:
    """The newest answer of the probe `slurm`, which only one source is asked for.

    A job that has run stays here after SLURM has forgotten it, so that its ending does not change.
    """

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.seen_at: float | None = None  # None: SLURM has not answered, or too long ago
        self.lead = 0.0  # seconds by which our clock is ahead of the host's
        self.error = ""  # of the newest try
        self.is_asked = False
        self.is_answered = False
        self.has_slurm = False
        self.listeners: list[Callable[[], None]] = []

    def take(self, answer: Mapping[str, Any] | None) -> None:
        self.is_answered, self.has_slurm = True, answer is not None
        if answer:
            lead = self.lead = time.time() - answer["now"]
            is_sure = answer["jobs"] is not None
            self.seen_at, self.error = answer["read_at"] + lead if is_sure else None, answer["error"]
            listed = [read_job(fields, lead, self.seen_at) for fields in answer["jobs"] or ()]
            numbers = {job.number for job in listed}
            left = (job for job in self.jobs if job.number not in numbers and not job.is_waiting)
            self.jobs = listed + [self._ended(job) for job in left if job.has_ended or is_sure]
        for listener in self.listeners:
            listener()

    def _ended(self, job: Job) -> Job:
        return job if job.has_ended else job._replace(state=ENDED, ends_at=self.seen_at, exit_status=None)


def read_job(fields: Mapping[str, Any], lead: float, seen_at: float | None) -> Job:
    """A job as its host gave it, whose clock is `lead` seconds behind ours."""
    ours: dict[str, Any] = {name: fields[name] and fields[name] + lead for name in _INSTANTS}
    ours["outputs"] = tuple(fields.get("outputs", ()))
    return Job(**{**fields, **ours}, seen_at=seen_at)
