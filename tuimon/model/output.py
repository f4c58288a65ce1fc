"""What a run printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tuimon.model.arrays import Floats


class OutputText(NamedTuple):
    """Console output that a tracker keeps inside its own log."""

    text: str
    step: float | None  # the newest when it was printed


@dataclass(frozen=True, eq=False)
class Output:
    """A file that holds a run's output. It is read only when its page is open."""

    file: str
    named_by: str | None = None  # the log that points to it, whose owner must also own the file
    text: Sequence[OutputText] | None = None  # in place of the file's own bytes
    step: Floats | None = None  # the line of `step[i]` begins at about the byte `offset[i]`
    offset: Floats | None = None
