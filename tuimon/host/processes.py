"""Whether a recorded process is still there. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
import time
from typing import Any, Mapping

_HAS_PROC = os.path.exists("/proc/self/stat")
_PS_SECONDS = 2.0
_PS_ENVIRONMENT = {"LC_ALL": "C", "TZ": "UTC0"}
_BOOT_CLOCK = 7  # Linux's CLOCK_BOOTTIME, a name that a Python built on an old system lacks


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


def started_at(ticks: int) -> float:
    """The time of a start that /proc gives in clock ticks since boot."""
    return time.time() - time.clock_gettime(_BOOT_CLOCK) + ticks / os.sysconf("SC_CLK_TCK")


def _stat(pid: int) -> tuple[str, int | str] | None:
    """A process's state letter and its start, which tells it from a later one with the same pid."""
    try:
        return _stat_from_proc(pid) if _HAS_PROC else _stat_from_ps(pid)
    except (OSError, IndexError) as error:
        _pass_on(error)
        return None


def _stat_from_proc(pid: int) -> tuple[str, int]:
    """The start is in clock ticks since boot."""
    with open(f"/proc/{pid}/stat", "rb") as file:
        fields = file.read().rpartition(b")")[2].split()
    return fields[0].decode(), int(fields[19])


def _stat_from_ps(pid: int) -> tuple[str, str] | None:
    """For macOS. The start is a date, in words that do not depend on who asks."""
    import subprocess

    command = ["/bin/ps", "-o", "stat=", "-o", "lstart=", "-p", str(pid)]
    try:
        ps = subprocess.run(command, env=_PS_ENVIRONMENT, capture_output=True, text=True, timeout=_PS_SECONDS)
    except (subprocess.TimeoutExpired, BlockingIOError):
        return None
    words = ps.stdout.split()
    return words[0][0], " ".join(words[1:])


def _namespace() -> int | None:
    try:
        return os.stat("/proc/self/ns/pid").st_ino
    except OSError as error:
        _pass_on(error)
        return None


def _pass_on(error: Exception) -> None:
    """What a training script's signal handler raises must get through. It comes from a frame of its own."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last and last.tb_frame.f_globals["__name__"] not in (__name__, "subprocess"):
        raise error
