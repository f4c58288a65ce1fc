"""The limits on a process's memory, and the kills that enforce them.

Sent to remote hosts: standard library, Python 3.8. Without Linux's /proc, nothing is known.
"""

from __future__ import annotations

import os
from typing import Any, Iterator, NamedTuple

from tuimon.host.proc import read_counts, read_text

CGROUPS = "/sys/fs/cgroup"
# The files with the limit and the usage, and the prefix in memory.stat, in cgroups v2 and v1.
_VERSIONS = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
_KILL_COUNTS = ("memory.events", "memory.oom_control")


class MemoryLimit(NamedTuple):
    """A limit in bytes, and what is left below it. The page cache counts as free."""

    free: int
    size: int
    set_by: str


class KillCount:
    """The out-of-memory kills in this process's cgroup, now and when the count began."""

    def __init__(self) -> None:
        self._cgroup = cgroup_of(os.getpid())
        self._first = oom_kills(self._cgroup) if self._cgroup else None

    def as_live(self) -> dict[str, Any]:
        """Fields of live.json; none where the kernel does not count."""
        if self._cgroup is None or self._first is None:
            return {}
        return {"cgroup": self._cgroup, "oom_kills": oom_kills(self._cgroup), "first_oom_kills": self._first}


def limits(pid: int) -> list[MemoryLimit]:
    """The machine's limit, and that of each cgroup that holds the process."""
    machine = read_counts("/proc/meminfo")
    if "MemAvailable" not in machine:
        return []
    cgroups = [limit for folder in _with_parents(cgroup_of(pid)) for limit in _cgroup_limit(folder)]
    return [MemoryLimit(machine["MemAvailable"], machine["MemTotal"], "machine"), *cgroups]


def cgroup_of(pid: int) -> str | None:
    """The folder of a process's memory cgroup. A container may see only its own, as the root."""
    entries = [line.split(":", 2) for line in read_text(f"/proc/{pid}/cgroup").splitlines()]
    first = [f"{CGROUPS}/memory{path}" for _, kinds, path in entries if "memory" in kinds.split(",")]
    second = [CGROUPS + path for _, kinds, path in entries if not kinds]
    folders = _with_parents(next(iter(first + second), None))
    return next((folder for folder in folders if os.path.exists(f"{folder}/memory.stat")), None)


def oom_kills(cgroup: str) -> int | None:
    """How many processes the out-of-memory killer has ended in a cgroup."""
    counts = (read_counts(f"{cgroup}/{name}") for name in _KILL_COUNTS)
    return next((found["oom_kill"] for found in counts if "oom_kill" in found), None)


def _with_parents(folder: str | None) -> Iterator[str]:
    folder = os.path.normpath(folder or "/")
    while f"{folder}/".startswith(f"{CGROUPS}/"):
        yield folder
        folder = os.path.dirname(folder)


def _cgroup_limit(folder: str) -> Iterator[MemoryLimit]:
    for limit_file, usage_file, prefix in _VERSIONS:
        size, used = (read_text(f"{folder}/{name}").strip() for name in (limit_file, usage_file))
        if size.isdecimal() and used.isdecimal():
            stat = read_counts(f"{folder}/memory.stat")
            cache = stat.get(f"{prefix}active_file", 0) + stat.get(f"{prefix}inactive_file", 0)
            yield MemoryLimit(max(int(size) - int(used) + cache, 0), int(size), "cgroup")
