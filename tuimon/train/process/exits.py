"""Finds out how the script ended, which Python shows no exit handler. Signals stay the script's own."""

import atexit
import builtins
import os
import sys
import threading
from collections.abc import Callable
from opcode import opname
from types import FrameType
from typing import Any

_last_call: dict[int, tuple[int, Any]] = {}  # an `_ExitCall`'s id and status, by process: forks inherit this
handlers: list[Callable[[], None]] = []


class UnseenExit(BaseException):
    """The script was left by a `SystemExit` of its own making, whose status is lost."""


def note_exit_calls() -> None:
    for module, name in ((sys, "exit"), (builtins, "exit"), (builtins, "quit")):
        if real := getattr(module, name, None):
            setattr(module, name, _NotingExit(real))


def arm() -> None:
    """Run `handlers` at exit before all others so far, such as those of a library that a sink needs."""
    for handler in handlers:
        atexit.unregister(handler)
        atexit.register(handler)


def cause_of_exit(frame: FrameType | None, older_error: object) -> BaseException | None:
    """In an exit handler, what ended `frame`, an earlier result of `main_frame`. None if it returned."""
    uncaught: BaseException | None = getattr(sys, "last_value", None)
    # At a prompt or in a notebook, an exception ends nothing.
    if uncaught is not None and uncaught is not older_error and not hasattr(sys, "ps1"):
        return uncaught
    if unwinding := sys.exc_info()[1]:
        return unwinding
    # Only the last instruction tells a script that ran to its end from one that exited on the way.
    if frame is None or opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):
        return None
    # In Python 3.13, a child of multiprocessing has kept nothing else of its exception by now.
    if frame.f_back and "exitcode" in frame.f_back.f_locals:
        return SystemExit(frame.f_back.f_locals["exitcode"])
    return SystemExit(_last_call[os.getpid()][1]) if os.getpid() in _last_call else UnseenExit()


def main_frame() -> FrameType | None:
    """The main thread's outermost frame; in a child of multiprocessing, that of `Process.run`."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame and frame.f_back and frame.f_back.f_code.co_name != "_bootstrap":
        frame = frame.f_back
    return frame


class _NotingExit:
    """Stands in for `sys.exit`, `exit` or `quit`. It is no function, since one would bind as a method."""

    def __init__(self, real: Callable[..., None]) -> None:
        self.__wrapped__ = real

    def __call__(self, *status: Any, **named: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            _call = _ExitCall(status[0] if status else named.get("code"))
        self.__wrapped__(*status, **named)

    def __getattribute__(self, name: str) -> Any:
        is_own = name in ("__wrapped__", "__call__", "__reduce_ex__")
        return super().__getattribute__(name) if is_own else getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__wrapped__.__reduce_ex__(protocol)


class _ExitCall:
    """Lives as long as its `SystemExit`'s traceback. If that dies while the script runs, it was caught."""

    def __init__(self, status: Any) -> None:
        self._script = main_frame()
        _last_call[os.getpid()] = id(self), status

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        is_last = not is_finalizing() and _last_call.get(os.getpid(), (None,))[0] == id(self)
        if is_last and main_frame() is self._script:
            del _last_call[os.getpid()]
