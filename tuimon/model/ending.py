"""How a start of the training ended."""

from typing import NamedTuple

from tuimon.model.stacks import StackFrame
from tuimon.model.state import State


class Ending(NamedTuple):
    """What a log says of its end. One with no state withdraws the one before: the job has gone on."""

    state: State | None
    reason: str = ""  # the cause in a few words, such as "time limit"
    error: str | None = None  # the exception's own last line
    traceback: str = ""
    frame: StackFrame | None = None  # the innermost of the user's code, where a writer recorded it
    time: float | None = None  # by the clock of its host
    rank: int | None = None  # where a job has several
