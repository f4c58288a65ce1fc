"""Ends the writers that a script leaves open, and works out how it ended. Signals stay the script's own."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Callable
from functools import wraps
from opcode import opname
from types import FrameType
from typing import Any, Literal, NamedTuple

from tuimon.train.notices import error_text

EndState = Literal["finished", "stopped", "failed"]

_LONGEST_ERROR = 4000


class Hooks(NamedTuple):
    at_exit: Callable[[BaseException | None], None]
    in_forked_child: Callable[[], None]


def outcome(error: BaseException | None, *, is_short_of_total: bool) -> tuple[EndState, str | None]:
    if error is None:
        return "finished", None
    if isinstance(error, (KeyboardInterrupt, GeneratorExit)):
        return "stopped", None
    if isinstance(error, SystemExit) and error.code in (None, 0):
        return "stopped" if is_short_of_total else "finished", None
    return "failed", error_text(error)[:_LONGEST_ERROR]


class _Watch:
    def __init__(self) -> None:
        self._open: dict[Hooks, object] = {}  # with the uncaught exception that is older than the writer
        self._exit_code: Any = None
        self._main_frame: FrameType | None = None
        self._is_installed = False
        self._pid: int | None = None

    def add(self, hooks: Hooks) -> None:
        self._open[hooks] = getattr(sys, "last_value", None)
        if not self._is_installed:
            self._is_installed = True
            self._note_exit_codes()
            os.register_at_fork(after_in_child=self._forked)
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
            self._pid, self._exit_code, self._main_frame = os.getpid(), None, _main_frame()
            util = sys.modules.get("multiprocessing.util")
            if util and util.process.parent_process():  # such a child may skip atexit
                util.Finalize(None, self._end_all, exitpriority=100)

    def _note_exit_codes(self) -> None:
        """Python shows exit handlers no exit status."""
        real_exit = sys.exit

        @wraps(real_exit)
        def exit(code: Any = None, /) -> Any:
            if threading.current_thread() is threading.main_thread():
                self._exit_code = code
            real_exit(code)

        sys.exit = exit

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
        return SystemExit(frame.f_back.f_locals.get("exitcode") if frame.f_back else self._exit_code)


def _main_frame() -> FrameType | None:
    """The outermost frame; in a child of multiprocessing, that of `Process.run`."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame and frame.f_back and frame.f_back.f_code.co_name != "_bootstrap":
        frame = frame.f_back
    return frame


watch = _Watch()
