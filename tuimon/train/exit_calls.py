"""Notes the status that a script exits with, which Python shows no exit handler."""

from __future__ import annotations

import builtins
import os
import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

_codes: dict[int, Any] = {}  # by process, since a forked child inherits this


def note_exit_calls() -> None:
    for module, name in ((sys, "exit"), (builtins, "exit"), (builtins, "quit")):
        if real := getattr(module, name, None):
            setattr(module, name, _noting(real))


def last_exit_call() -> SystemExit | None:
    return SystemExit(_codes[os.getpid()]) if os.getpid() in _codes else None


def _noting(real: Callable[[Any], None]) -> Callable[..., None]:
    @wraps(real)
    def exit(code: Any = None) -> None:
        if threading.current_thread() is threading.main_thread():
            _codes[os.getpid()] = code
        real(code)

    return exit
