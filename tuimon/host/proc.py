"""Reads Linux's /proc. Sent to remote hosts: standard library, Python 3.8.

What has gone or cannot be read is empty, so without /proc, as on macOS, there seem to be no processes.
"""

from __future__ import annotations

import os
import time
from typing import Container, NamedTuple

from tuimon.host.signals import pass_on, tolerate

_BOOT_CLOCK = 7  # Linux's CLOCK_BOOTTIME, a name that a Python built on an old system lacks


class ProcessStatus(NamedTuple):
    """A process's line in /proc/PID/stat."""

    pid: int
    start: int  # clock ticks since boot, which tell it from a later process with the same pid
    program: str  # the first 15 characters of its name
    parent: int
    cpu_ticks: int
    children_cpu_ticks: int  # of those that have ended and were waited for
    has_exited: bool  # and its parent has yet to wait for it

    @property
    def started_at(self) -> float:
        return time.time() - time.clock_gettime(_BOOT_CLOCK) + self.start / os.sysconf("SC_CLK_TCK")


def read_status(pid: int) -> ProcessStatus | None:
    head, _, rest = read_text(f"/proc/{pid}/stat").rpartition(")")  # the name may hold any character
    if not (fields := rest.split()):
        return None
    own, children = int(fields[11]) + int(fields[12]), int(fields[13]) + int(fields[14])
    program = head.partition("(")[2]
    return ProcessStatus(pid, int(fields[19]), program, int(fields[1]), own, children, fields[0] in "ZX")


def process_status(pid: int) -> ProcessStatus | None:
    """The status of a live process; None once it has exited."""
    status = read_status(pid)
    return status if status and not status.has_exited else None


def pids_of(users: Container[int]) -> list[int]:
    return [pid for pid in numbered("/proc") if owner(pid) in users]


def owner(pid: int) -> int | None:
    try:
        return os.stat(f"/proc/{pid}").st_uid
    except OSError:
        return None


def link(pid: int, name: str) -> str:
    """Where `cwd`, `exe` or `fd/N` leads."""
    try:
        return os.readlink(f"/proc/{pid}/{name}")
    except OSError as error:
        pass_on(error)
        return ""


def command_line(pid: int) -> list[str]:
    return read_text(f"/proc/{pid}/cmdline").split("\0")


def environment(pid: int) -> dict[str, str]:
    """A process's environment, as it was at its start."""
    return dict(setting.partition("=")[::2] for setting in read_text(f"/proc/{pid}/environ").split("\0"))


def numbered(folder: str) -> list[int]:
    """The processes, threads or descriptors in a folder."""
    with tolerate(OSError):
        return [int(name) for name in os.listdir(folder) if name.isdecimal()]
    return []


def read_text(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError as error:
        pass_on(error)
        return ""


def read_counts(path: str) -> dict[str, int]:
    """Lines such as `oom_kill 2` or `Pss: 12 kB`, with sizes in bytes."""
    rows = [line.split() for line in read_text(path).splitlines()]
    return {
        row[0].rstrip(":"): int(row[1]) * (1024 if row[2:] == ["kB"] else 1)
        for row in rows
        if len(row) > 1 and row[1].isdecimal()
    }
