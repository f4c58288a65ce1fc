"""The SLURM job that a run belongs to."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

ENDED = "ENDED"  # our own state, for a job that has left the queue between two looks

_ID = r"[0-9]{1,10}(?:_[0-9]{1,10})?"
_WAITING = {
    "PENDING",
    "CONFIGURING",
    "REQUEUED",
    "REQUEUE_HOLD",
    "REQUEUE_FED",
    "RESV_DEL_HOLD",
    "SPECIAL_EXIT",
}
_RUNNING = {"RUNNING", "RESIZING", "SIGNALING"}
_PAUSED = {"SUSPENDED", "STOPPED"}
_ENDING = {"COMPLETING", "STAGE_OUT"}
_CAUSES = {
    "TIMEOUT": "time limit",
    "DEADLINE": "time limit",
    "CANCELLED": "cancelled",
    "PREEMPTED": "pre-empted",
    "OUT_OF_MEMORY": "out of memory",
    "NODE_FAIL": "node failure",
    "BOOT_FAIL": "node failure",
}
REQUEUED = "requeued"
NEVER_STARTED = "cancelled before it started"
CAUSES = frozenset({*_CAUSES.values(), REQUEUED})
RESTART_CAUSES = frozenset({REQUEUED, "pre-empted", "node failure"})  # after which a job may start again


class Job(NamedTuple):
    """A job as SLURM last described it, or by its id alone. Instants are on the viewer's own clock.

    A state that is not known here, as a newer SLURM may give, is neither running nor ended.
    """

    id: str  # as squeue shows it: `8_3` for a task of an array
    state: str | None = None  # SLURM's own word; None where it does not list the job
    seen_at: float | None = None  # when SLURM was asked
    number: str = ""  # SLURM_JOB_ID, which differs from the id in an array
    name: str = ""
    cluster: str = ""
    reason: str = ""  # why it waits
    nodes: str = ""
    is_batch: bool = True  # only such a job can be requeued
    restarts: int = 0
    exit_status: int | None = None
    submitted_at: float | None = None  # a requeue counts as a new submission
    started_at: float | None = None  # while it waits, SLURM's forecast
    ends_at: float | None = None  # its time limit, until it has ended
    folder: str = ""  # where it runs
    outputs: tuple[str, ...] = ()  # the real paths of its standard output and error

    @property
    def title(self) -> str:
        return f"{self.name} {self.id}"

    @property
    def is_waiting(self) -> bool:
        return self.state in _WAITING

    @property
    def is_running(self) -> bool:
        return self.state in _RUNNING

    @property
    def is_paused(self) -> bool:
        return self.state in _PAUSED

    @property
    def is_ending(self) -> bool:
        """Its processes are being ended, and SLURM does not yet say whether it will run again."""
        return self.state in _ENDING

    @property
    def is_active(self) -> bool:
        return self.is_waiting or self.is_running or self.is_paused or self.is_ending

    @property
    def has_ended(self) -> bool:
        return self.state in (*_CAUSES, "COMPLETED", "FAILED", ENDED)

    @property
    def cause(self) -> str:
        """Why SLURM ended it, if it did."""
        return _CAUSES.get(self.state or "", "")

    def includes(self, id: str) -> bool:
        """The tasks of an array that have yet to start are one job, such as `8_[2,5-9:2]`."""
        (array, _, task), (own_array, _, tasks) = id.partition("_"), self.id.partition("_")
        if array != own_array or not (task and tasks.startswith("[")):
            return id == self.id
        ranges = re.findall(r"(\d+)(?:-(\d+))?(?::(\d+))?", tasks)
        return any(
            int(task) in range(int(low), int(high or low) + 1, int(by or 1)) for low, high, by in ranges
        )

    def seconds_left(self, now: float) -> float | None:
        """Until its time limit, if it has one and may be running."""
        may_run = self.is_running or self.state is None
        return max(self.ends_at - now, 0) if may_run and self.ends_at else None


def recorded_id(record: Mapping[str, Any] | None) -> str | None:
    """The id, as squeue shows it, of the job in a start record."""
    record = record or {}
    array, task = record.get("array_job_id"), record.get("array_task_id")
    id = f"{array}_{task}" if array and task else str(record.get("job_id"))
    return id if re.fullmatch(_ID, id) else None


def id_in_name(path: str) -> str | None:
    """The id in the name that SLURM gives an output by default."""
    named = re.search(rf"/slurm-({_ID})\.(out|err)$", path)
    return named[1] if named else None
