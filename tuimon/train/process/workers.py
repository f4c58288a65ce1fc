"""What multiprocessing is doing with this process. Never imports it."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

_POOL_LOOP = ("multiprocessing.pool", "worker")
_THREAD_TASK = ("concurrent.futures.thread", "run")
_EXECUTOR_LOOP = "_process_worker"  # of concurrent.futures, and of joblib's loky


def is_importing_script() -> bool:
    """Whether this is a child of spawn or forkserver that is still running the script's module level."""
    process = sys.modules.get("multiprocessing.process")
    return bool(process and getattr(process.current_process(), "_inheriting", False))


def parent_pid() -> int | None:
    process = sys.modules.get("multiprocessing.process")
    parent = process.parent_process() if process else None
    return parent.pid if parent else None


def call_at_exit(action: Callable[[], None]) -> None:
    """Run `action` as a child of multiprocessing ends, which may skip `atexit`."""
    if parent_pid():
        sys.modules["multiprocessing.util"].Finalize(None, action, exitpriority=100)


def task_loop() -> FrameType | None:
    """The frame of the pool worker whose task this thread is running, if any."""
    frame: FrameType | None = sys._getframe()
    while frame:
        name = frame.f_code.co_name
        if name == _EXECUTOR_LOOP or (frame.f_globals.get("__name__"), name) == _POOL_LOOP:
            return frame if parent_pid() and {"task", "call_item"} & set(frame.f_locals) else None
        frame = frame.f_back
    return None


def call_if_task_raises(action: Callable[[BaseException], None]) -> None:
    """Give `action` the exception that a `ThreadPoolExecutor` keeps, if this thread runs a task of one."""
    frame: FrameType | None = sys._getframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != _THREAD_TASK:
        frame = frame.f_back
    future = getattr(frame.f_locals.get("self"), "future", None) if frame else None

    def look(done: Any) -> None:
        if (error := done.exception()) is not None:
            action(error)

    if future:
        future.add_done_callback(look)


def call_after_task(loop: FrameType, action: Callable[[BaseException | None], None]) -> None:
    """Give `action` the exception of a `multiprocessing.Pool` task, if any, before its result is sent.

    A `with Pool()` block kills its workers once it has their results, and Pool offers no hook before that.
    """
    pipe = getattr(loop.f_locals.get("outqueue"), "_writer", None)
    if pipe is None or "send_bytes" in vars(pipe):  # an earlier call in this task stands
        return

    def send_afterwards(*data: Any) -> None:
        del pipe.send_bytes
        succeeded, value = loop.f_locals.get("result", (True, None))
        action(None if succeeded else getattr(value, "exc", value))
        pipe.send_bytes(*data)

    pipe.send_bytes = send_afterwards
