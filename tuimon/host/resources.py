"""What a process tree takes of its machine, over time. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Any

from tuimon.host import memory, process_tree

COLUMNS = ("timestamp", "cpu", "memory", "memory_free", "disk_free")
MOST_READINGS = 240
# The seconds between two readings grow from the first of these to the second.
SHORTEST_INTERVAL, LONGEST_INTERVAL = 2.0, 30.0
_INTERVALS_IN_AGE = 60
_REST_FACTOR = 200  # times the CPU time of a reading, which is long for a large tree


class ResourceHistory:
    """Readings of one process tree and one disk. The older they are, the more they are thinned out."""

    def __init__(self, pid: int, folder: str, job_limit: int | None = None) -> None:
        self._pid = pid
        self._folder = folder
        self._job_limit = job_limit
        self._facts: dict[str, Any] = {"host": os.uname().nodename}
        self._readings: list[list[Any]] = []
        self._began = self._due = time.monotonic()
        self._last_cpu: tuple[float, float] | None = None  # when it was read, and the seconds used by then

    def read_if_due(self) -> bool:
        """Whether there is a new reading. It may take a while, or wait for a disk."""
        now, spent = time.monotonic(), time.thread_time()
        if now < self._due:
            return False
        tree = process_tree.members(self._pid)
        used = process_tree.memory(tree)
        cpu = self._cores_busy(tree, now)
        self._readings.append([round(time.time(), 2), cpu, used, self._memory_free(used), self._disk_free()])
        if len(self._readings) > MOST_READINGS:
            self._thin_out()
        interval = min(max((now - self._began) / _INTERVALS_IN_AGE, SHORTEST_INTERVAL), LONGEST_INTERVAL)
        self._due = now + max(interval, _REST_FACTOR * (time.thread_time() - spent))
        return True

    def as_data(self) -> dict[str, Any]:
        columns = {name: [reading[place] for reading in self._readings] for place, name in enumerate(COLUMNS)}
        return {**self._facts, **columns}

    def _cores_busy(self, tree: list[int], now: float) -> float | None:
        with suppress(AttributeError, OSError):  # macOS has no such call
            self._facts["cores"] = len(os.sched_getaffinity(self._pid))
        before, seconds = self._last_cpu, process_tree.cpu_seconds(tree)
        self._last_cpu = None if seconds is None else (now, seconds)
        if before is None or seconds is None or seconds < before[1]:  # an orphan has taken its time with it
            return None
        return round((seconds - before[1]) / (now - before[0]), 2)

    def _memory_free(self, used: int | None) -> int | None:
        """The bytes left below the nearest limit."""
        limits = memory.limits(self._pid)
        if self._job_limit and used:
            limits.append(memory.MemoryLimit(max(self._job_limit - used, 0), self._job_limit, "job"))
        if not limits:
            return None
        nearest = min(limits)
        self._facts.update(memory_limit=nearest.size, limited_by=nearest.set_by)
        return nearest.free

    def _disk_free(self) -> int | None:
        try:
            disk = os.statvfs(self._folder)
        except OSError:
            return None
        self._facts["disk_total"] = disk.f_blocks * disk.f_frsize
        return disk.f_bavail * disk.f_frsize if disk.f_blocks else None

    def _thin_out(self) -> None:
        """Drop the reading that leaves the smallest gap for its age."""
        times = [reading[0] for reading in self._readings]

        def gap(place: int) -> float:
            age = max(times[-1] - times[place], 0) + LONGEST_INTERVAL
            return float((times[place + 1] - times[place - 1]) / age)

        del self._readings[min(range(1, len(times) - 1), key=gap)]
