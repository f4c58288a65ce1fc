"""The states that a run can be in."""

from enum import Enum


class State(str, Enum):
    """A run's state. Its value is the word that the screen and `status --json` show."""

    RUNNING = "running"
    QUEUED = "queued"
    STALLED = "stalled"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"
    DEAD = "dead"
    DISCONNECTED = "disconnected"
    UNKNOWN = "unknown"

    def __str__(self) -> str:
        return self.value

    @property
    def has_ended(self) -> bool:
        return self in (State.FINISHED, State.STOPPED, State.FAILED, State.DEAD)

    @property
    def is_alive(self) -> bool:
        return self in (State.RUNNING, State.STALLED)
