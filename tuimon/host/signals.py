"""Tells an exception of the script's signal handler from one of the writer's own.

A handler runs inside whatever call is under way, and its exception, which may well be an `OSError`, comes
out of that call. So every `except` on the training thread begins with `pass_on`, or is a `tolerate`.
Sent to remote hosts: standard library, Python 3.8.
"""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType


def pass_on(error: BaseException) -> None:
    """Raise a caught exception again if a signal handler raised it."""
    entry = error.__traceback__
    while entry and (entry := entry.tb_next):
        frame = entry.tb_frame
        is_ours = frame.f_globals.get("__name__", "").startswith("tuimon.")
        if not is_ours and (_was_given_its_caller(frame) or frame.f_code in _handler_codes()):
            raise error


@contextmanager
def tolerate(*kinds: type[Exception]) -> Iterator[None]:
    """Like `contextlib.suppress`, but a signal handler's exception passes."""
    try:
        yield
    except kinds as error:
        pass_on(error)


def _was_given_its_caller(frame: FrameType) -> bool:
    """A handler's last argument is the frame that it interrupted. This finds one that has removed itself."""
    for value in list(frame.f_locals.values()):
        last = value[-1] if type(value) is tuple and value else value  # `*args`
        if last is not None and last is frame.f_back:
            return True
    return False


def _handler_codes() -> list[CodeType | None]:
    """Of the installed handlers. This finds one that has deleted its arguments."""
    handlers = filter(callable, map(signal.getsignal, range(1, signal.NSIG)))
    unwrapped = [getattr(handler, "func", handler) for handler in handlers]  # `functools.partial`
    return [getattr(code, "__code__", None) for call in unwrapped for code in (call, type(call).__call__)]
