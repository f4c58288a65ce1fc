"""Where each thread of this process stands. Called on a background thread, and only in a long silence."""

import gc
import json
import os
import sys
import threading
from contextlib import suppress
from itertools import islice
from time import time
from traceback import walk_stack
from types import FrameType
from typing import Any

from tuimon.host import process_tree
from tuimon.train.trouble.frames import frame_fields

_MOST_THREADS = 16
_MOST_FRAMES, _MOST_FRAMES_OF_OTHERS = 100, 12  # the innermost, of the trainer and of each other thread
_MOST_GROUPS = _MOST_WORKERS = 64


def take(trainer: threading.Thread, step: int) -> dict[str, Any]:
    return {
        "timestamp": time(),
        "step": step,
        "threads": _threads(trainer),
        "collectives": _collectives()[:_MOST_GROUPS],
        "workers": process_tree.loader_workers(os.getpid())[:_MOST_WORKERS],
    }


def _threads(trainer: threading.Thread) -> list[dict[str, Any]]:
    frames = _current_frames()
    # Our own frame would make a cycle, which keeps the trainer's frames and their tensors alive.
    frames.pop(threading.get_ident(), None)
    others = [thread for thread in threading.enumerate() if thread is not trainer]
    found: list[dict[str, Any]] = []
    for thread in [trainer, *others]:
        if (frame := frames.get(thread.ident or 0)) and not thread.name.startswith("tuimon-"):
            calls = islice(walk_stack(frame), _MOST_FRAMES_OF_OTHERS if found else _MOST_FRAMES)
            listed = [
                frame_fields(call.f_code.co_filename, line, call.f_code.co_name) for call, line in calls
            ]
            found.append({"name": thread.name, "frames": listed[::-1]})
    return found[:_MOST_THREADS]


def _current_frames() -> dict[int, FrameType]:
    if not getattr(sys, "_is_gil_enabled", lambda: True)():  # the frames might be freed while they are read
        return {}
    if sys.version_info[:2] != (3, 11) or not gc.isenabled():
        return sys._current_frames()
    gc.disable()  # in Python 3.11, a collection inside this call can deadlock
    try:
        return sys._current_frames()
    finally:
        gc.enable()


def _collectives() -> list[dict[str, Any]]:
    """The counts in torch's flight recorders, for gloo and for NCCL. Their interface is private."""
    c10d = sys.modules.get("torch._C._distributed_c10d")
    counts = {}
    for dump in ("_dump_fr_trace_json", "_dump_nccl_trace_json"):
        with suppress(Exception):
            groups = json.loads(getattr(c10d, dump)(includeCollectives=False))["pg_status"]
            for group, status in groups.items():
                enqueued, completed = (
                    int(status[f"last_{kind}_collective"]) for kind in ("enqueued", "completed")
                )
                counts[group] = {"group": group, "enqueued": max(enqueued, 0), "completed": max(completed, 0)}
    return list(counts.values())
