"""Whether a recorded process is still there. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
from typing import Any, Mapping

from tuimon.host import proc
from tuimon.host.signals import tolerate

_HAS_PROC = os.path.exists("/proc/self/stat")
_PS_SECONDS = 2.0
_PS_ENVIRONMENT = {"LC_ALL": "C", "TZ": "UTC0"}


def identity(pid: int | None = None) -> dict[str, Any]:
    """The fields of a start record that let `is_alive` find a process again, by default this one."""
    pid = pid or os.getpid()
    stat = _stat(pid)
    return {
        "host": os.uname().nodename,
        "pid": pid,
        "pid_start": stat[1] if stat else None,
        "pid_namespace": _namespace(),
    }


def is_alive(process: Mapping[str, Any]) -> bool | None:
    """Whether the process of an `identity` lives. None if it is on another host or in another container."""
    pid = process.get("pid")
    if process.get("host") != os.uname().nodename or process.get("pid_namespace") not in (None, _namespace()):
        return None
    if not isinstance(pid, int) or not 0 < pid < 2**31:
        return None
    stat = _stat(pid)
    if stat:
        has_exited, start = stat
        return not has_exited and process.get("pid_start") in (None, start)
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except OSError:
        return False
    return True


def _stat(pid: int) -> tuple[bool, int | str] | None:
    """Whether a process has exited, and its start, which tells it from a later one with the same pid."""
    if not _HAS_PROC:
        return _stat_from_ps(pid)
    status = proc.read_status(pid)
    return (status.has_exited, status.start) if status else None


def _stat_from_ps(pid: int) -> tuple[bool, str] | None:
    """For macOS. The start is a date, in words that do not depend on who asks."""
    import subprocess

    command = ["/bin/ps", "-o", "stat=", "-o", "lstart=", "-p", str(pid)]
    with tolerate(OSError, subprocess.TimeoutExpired):
        ps = subprocess.run(command, env=_PS_ENVIRONMENT, capture_output=True, text=True, timeout=_PS_SECONDS)
        if words := ps.stdout.split():
            return words[0][0] in "ZX", " ".join(words[1:])
    return None


def _namespace() -> int | None:
    with tolerate(OSError):
        return os.stat("/proc/self/ns/pid").st_ino
    return None
