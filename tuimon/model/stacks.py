"""Where a process stands in its code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StackFrame:
    """One call in a stack or a traceback."""

    file: str
    line: int
    function: str
    is_user_code: bool = False  # in neither the standard library, an installed package nor tuimon


@dataclass(frozen=True)
class ThreadStack:
    """The calls of one thread, innermost last."""

    name: str
    frames: tuple[StackFrame, ...]

    @property
    def user_frame(self) -> StackFrame | None:
        """The innermost call in the user's own code."""
        return next((frame for frame in reversed(self.frames) if frame.is_user_code), None)


@dataclass(frozen=True)
class Collectives:
    """How many collective operations a rank has begun and ended in one process group."""

    group: str
    enqueued: int
    completed: int


@dataclass(frozen=True)
class RankStacks:
    """Where one process of a silent run stands."""

    rank: int
    host: str | None
    pid: int | None
    threads: tuple[ThreadStack, ...]  # the one that trains first
    time: float | None = None  # when they were taken, by that host's clock
    step: int | None = None
    collectives: tuple[Collectives, ...] = ()
    workers: tuple[int, ...] = ()  # the pids of its DataLoader workers
