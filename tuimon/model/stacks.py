"""Where a process stands in its code."""

import re
from typing import NamedTuple

WORKER_LOOP = "_worker_loop"  # the outermost call of a DataLoader worker
_NOT_THE_USERS = re.compile(
    r"/(?:site|dist)-packages/|/lib(?:64)?/python[0-9.]+t?/|/Lib/|/torchinductor_|/bin/[^/.]+$"
    r"|/tuimon/(?:train|integrations)/|^<(?:frozen |eval_with_key)"
)


def is_user_code(file: str) -> bool:
    """By the look of a path from any machine, for frames that no writer has recorded."""
    return not _NOT_THE_USERS.search(file.replace("\\", "/"))


class StackFrame(NamedTuple):
    """One call in a stack or a traceback."""

    file: str
    line: int
    function: str
    is_user_code: bool = False  # in neither the standard library, an installed package nor tuimon

    @property
    def file_name(self) -> str:
        return re.split(r"[/\\]", self.file)[-1]

    def __str__(self) -> str:
        return f"{self.function} ({self.file_name}:{self.line})"


class ThreadStack(NamedTuple):
    """The calls of one thread, innermost last."""

    name: str
    frames: tuple[StackFrame, ...]

    @property
    def user_frame(self) -> StackFrame | None:
        """The innermost call in the user's own code."""
        return next((frame for frame in reversed(self.frames) if frame.is_user_code), None)


class Collectives(NamedTuple):
    """How many collective operations a rank has begun and ended in one process group."""

    group: str
    enqueued: int
    completed: int


class RankStacks(NamedTuple):
    """Where one process of a silent run stands."""

    rank: int
    host: str | None
    pid: int | None
    threads: tuple[ThreadStack, ...]  # the one that trains first
    time: float | None = None  # when they were taken, by that host's clock
    step: int | None = None
    collectives: tuple[Collectives, ...] = ()
