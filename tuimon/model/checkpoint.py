"""A checkpoint that a run has saved."""

from typing import NamedTuple


class Checkpoint(NamedTuple):
    """What `log_checkpoint` recorded, and what has become of the file since."""

    step: int
    path: str  # absolute on the run's host, or a URL
    time: float | None = None
    overwritten: bool = False
    removed: bool = False
    superseded: bool = False  # a later attempt went back to before it
