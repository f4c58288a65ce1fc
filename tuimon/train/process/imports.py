"""Imports a module where no signal handler can cut in.

Handlers run on the main thread. There importlib takes a handler's `TimeoutError` for a missing file, and any
other exception can leave a library such as numpy half loaded for good.
"""

import _thread
import sys
import threading
from contextlib import suppress
from importlib import import_module
from traceback import walk_stack

from tuimon.host.signals import tolerate


def preload(module: str) -> None:
    """Load a module on another thread, if that is safe. The caller's own import then names any fault."""
    if module in sys.modules or sys.is_finalizing() or _is_inside_import():
        return
    loading = threading.Lock()
    loading.acquire()

    def load() -> None:
        try:
            with suppress(Exception):
                import_module(module)
        finally:
            loading.release()

    with tolerate(RuntimeError):  # no thread can start while Python exits
        # `Thread.start` waits on an Event, which a handler can leave locked.
        _thread.start_new_thread(load, ())
        try:
            with loading:
                pass
        except BaseException:
            with loading:  # the script must not exit or fork in the middle of the import
                raise


def _is_inside_import() -> bool:
    """Then this thread may hold a lock that the other would wait for."""
    stack = walk_stack(sys._getframe())
    return any(frame.f_code.co_filename.startswith("<frozen importlib.") for frame, _ in stack)
