"""Whether a recorded process is still there. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
from typing import Any, Mapping


def identity() -> dict[str, Any]:
    """The fields of a start record that let `is_alive` find this process again."""
    stat = _stat(os.getpid())
    return {
        "host": os.uname().nodename,
        "pid": os.getpid(),
        "pid_start": stat[1] if stat else None,
        "pid_namespace": _namespace(),
    }


def is_alive(process: Mapping[str, Any]) -> bool | None:
    """None where this machine cannot tell: another host, or another container."""
    pid = process.get("pid")
    if process.get("host") != os.uname().nodename or process.get("pid_namespace") not in (None, _namespace()):
        return None
    if not isinstance(pid, int) or not 0 < pid < 2**31:
        return None
    stat = _stat(pid)
    if stat:
        state, start = stat
        return state not in "ZX" and process.get("pid_start") in (None, start)
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except OSError:
        return False
    return True


def _stat(pid: int) -> tuple[str, int] | None:
    """A process's state letter, and its start in clock ticks since boot."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        return fields[0].decode(), int(fields[19])
    except (OSError, IndexError):
        return None


def _namespace() -> int | None:
    try:
        return os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        return None
