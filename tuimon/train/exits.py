"""Ends the writers that a script leaves open, and works out how it ended. Signals stay the script's own."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Callable
from opcode import opname
from types import FrameType
from typing import Literal, NamedTuple

from tuimon.train.exit_calls import last_exit_call
from tuimon.train.notices import error_text
from tuimon.train.progress import Progress

EndState = Literal["finished", "stopped", "failed"]

_LONGEST_ERROR = 4000
_UNSEEN = "exit status not known: use sys.exit, or open the writer in a `with` block"


class Hooks(NamedTuple):
    at_exit: Callable[[BaseException | None], None]
    in_forked_child: Callable[[], None]


class _UnseenExit(BaseException):
    """The script was left by a `SystemExit` of its own making, whose status is lost."""


def outcome(error: BaseException | None, progress: Progress) -> tuple[EndState, str | None]:
    if error is None:
        return "finished", None
    if isinstance(error, (KeyboardInterrupt, GeneratorExit)):
        return "stopped", None
    if isinstance(error, SystemExit) and error.code in (None, 0):
        return "stopped" if progress.is_short_of_total else "finished", None
    if isinstance(error, _UnseenExit):
        is_done = progress.total is not None and not progress.is_short_of_total
        return ("finished", None) if is_done else ("stopped", _UNSEEN)
    return "failed", error_text(error)[:_LONGEST_ERROR]


class _Watch:
    def __init__(self) -> None:
        self._open: dict[Hooks, object] = {}  # with the uncaught exception that is older than the writer
        self._main_frame: FrameType | None = None
        self._pid: int | None = None
        os.register_at_fork(after_in_child=self._forked)

    def add(self, hooks: Hooks) -> None:
        self._open[hooks] = getattr(sys, "last_value", None)
        self.arm()

    def remove(self, hooks: Hooks) -> bool:
        """False if they were removed before."""
        was_open = hooks in self._open
        self._open.pop(hooks, None)
        return was_open

    def arm(self) -> None:
        """Exit handlers run last to first, so call this again after a library that a sink needs adds one."""
        atexit.unregister(self._end_all)
        atexit.register(self._end_all)
        if self._pid != os.getpid():
            self._pid, self._main_frame = os.getpid(), _main_frame()
            util = sys.modules.get("multiprocessing.util")
            if util and util.process.parent_process():  # such a child may skip atexit
                util.Finalize(None, self._end_all, exitpriority=100)

    def _forked(self) -> None:
        for hooks in list(self._open):
            hooks.in_forked_child()

    def _end_all(self) -> None:
        for hooks, older in list(self._open.items()):
            hooks.at_exit(self._cause(older))

    def _cause(self, older: object) -> BaseException | None:
        uncaught: BaseException | None = getattr(sys, "last_value", None)
        # At a prompt or in a notebook, an exception ends nothing.
        if uncaught is not None and uncaught is not older and not hasattr(sys, "ps1"):
            return uncaught
        if unwinding := sys.exc_info()[1]:
            return unwinding
        # Only the last instruction tells a script that ran to its end from one that exited on the way.
        frame = self._main_frame
        if frame is None or opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):
            return None
        # In Python 3.13, a child of multiprocessing has kept nothing else of its exception by now.
        if frame.f_back and "exitcode" in frame.f_back.f_locals:
            return SystemExit(frame.f_back.f_locals["exitcode"])
        return last_exit_call() or _UnseenExit()


def _main_frame() -> FrameType | None:
    """The outermost frame; in a child of multiprocessing, that of `Process.run`."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame and frame.f_back and frame.f_back.f_code.co_name != "_bootstrap":
        frame = frame.f_back
    return frame


watch = _Watch()
