"""This machine's GPUs, from one `nvidia-smi --loop` that all monitors of a process share.

Sent to remote hosts: standard library, Python 3.8.
"""

from __future__ import annotations

import io
import math
import os
import re
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from typing import Any

_FIGURES = {
    "utilization": "utilization.gpu",
    "memory_used": "memory.used",
    "memory_total": "memory.total",
    "temperature": "temperature.gpu",
    "power": "power.draw",
    "power_limit": "power.limit",
}
# The name comes last because it may hold commas.
_COLUMNS = ("index", "uuid", *_FIGURES.values(), "name")
_ARGUMENTS = ("--query-gpu=" + ",".join(_COLUMNS), "--format=csv,noheader,nounits", "--loop=2")
_WSL_PROGRAM = "/usr/lib/wsl/lib/nvidia-smi"  # not on the PATH that ssh gives

# This shell kills the query when its own input closes, as it does however our process ends.
_SUPERVISOR = '"$@" & exec >&- 2>&-; read _; kill -KILL $!; wait'

_NO_HANDLE = re.compile(r"Unable to determine the device handle for GPU(\d+): ")
_LOST_CELLS = {"[GPU is lost]", "[GPU requires reset]"}

_RESTART_SECONDS = 15.0
_STALE_SECONDS = 20.0


class GpuMonitor:
    """The latest figures of the GPUs. No call waits for the driver. `TUIMON_GPUS=0` turns it off."""

    def __init__(self) -> None:
        self._query = _Query("")  # until `start`, one that never runs

    def start(self) -> None:
        if os.environ.get("TUIMON_GPUS") == "0":
            return
        path = os.environ.get("PATH", os.defpath)
        with _lock:
            self._query = _queries.setdefault(path, _Query(path))
            self._query.join(self)

    def latest(self) -> list[dict[str, Any]]:
        """One dict for each GPU. Once the driver has stopped answering, only those that are `lost`."""
        fresh = time.monotonic() - self.read_at < _STALE_SECONDS
        return [dict(gpu) for _, gpu in sorted(self._query.table.gpus.items()) if fresh or gpu["lost"]]

    @property
    def read_at(self) -> float:
        return self._query.table.read_at

    def close(self) -> None:
        with _lock:
            self._query.leave(self)


class _GpuTable:
    """The newest row of each GPU. nvidia-smi prints a row for each in turn, and no mark between rounds."""

    def __init__(self) -> None:
        self.gpus: dict[int, dict[str, Any]] = {}  # replaced, never changed, since other threads read it
        self.read_at = -math.inf
        self._round: set[int] = set()

    def take(self, line: str) -> None:
        cells = [cell.strip() for cell in line.split(",", len(_COLUMNS) - 1)]
        if no_handle := _NO_HANDLE.match(line):
            self._lose(int(no_handle[1]))
        elif len(cells) == len(_COLUMNS) and cells[0].isdecimal():
            self._take_row(int(cells[0]), cells[1], cells[2:-1], cells[-1])

    def _take_row(self, index: int, uuid: str, cells: list[str], name: str) -> None:
        if index in self._round:
            for missing in self.gpus.keys() - self._round:
                self._lose(missing)
            self._round.clear()
        self._round.add(index)
        self.read_at = time.monotonic()
        figures = {key: _figure(cells[place]) for place, key in enumerate(_FIGURES)}
        # A healthy GPU can give "[Unknown Error]" for a figure or two.
        if _LOST_CELLS.intersection(cells) or (
            "[Unknown Error]" in cells and set(figures.values()) == {None}
        ):
            self._lose(index, uuid, name)
        else:
            gpu = {"index": index, "uuid": uuid, "name": name, **figures, "own": False, "lost": False}
            self.gpus = {**self.gpus, index: gpu}

    def _lose(self, index: int, uuid: str = "", name: str = "") -> None:
        known = self.gpus.get(index, {"index": index, "uuid": uuid, "name": name, "own": False})
        self.gpus = {**self.gpus, index: {**known, **dict.fromkeys(_FIGURES), "lost": True}}


class _Query:
    """nvidia-smi and the thread that reads it, from the first monitor's start to the last one's close."""

    def __init__(self, search_path: str) -> None:
        self._search_path = search_path
        self.table = _GpuTable()
        self._monitors: set[GpuMonitor] = set()
        self._ended = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None

    def join(self, monitor: GpuMonitor) -> None:
        first = not self._monitors
        self._monitors.add(monitor)
        if first:
            threading.Thread(target=self._run, name="tuimon-gpus", daemon=True).start()

    def leave(self, monitor: GpuMonitor) -> None:
        self._monitors.discard(monitor)
        if not self._monitors and _queries.get(self._search_path) is self:
            del _queries[self._search_path]
            self._ended.set()
            if self._process and self._process.stdin:
                self._process.stdin.close()

    def disown(self) -> None:
        """In a forked child, whose copies of the pipes would keep the query alive."""
        if process := self._process:
            process.returncode = 0  # it is not this process's child
            for pipe in filter(None, (process.stdin, process.stdout)):
                pipe.close()

    def _run(self) -> None:
        program = shutil.which("nvidia-smi", path=self._search_path) or shutil.which(_WSL_PROGRAM)
        while program and not self._ended.is_set():
            with suppress(OSError):  # no process or descriptor is to be had just now
                self._read(program)
            self._ended.wait(_RESTART_SECONDS)

    def _read(self, program: str) -> None:
        with _lock:
            if self._ended.is_set():
                return
            process = self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SUPERVISOR, "tuimon-gpus", program, *_ARGUMENTS],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        # Leaving the block waits for the process, so queries stuck in the driver never pile up.
        with process:
            assert process.stdout
            unfinished = b""
            while not self._ended.is_set() and (data := process.stdout.read(io.DEFAULT_BUFFER_SIZE)):
                *lines, unfinished = (unfinished + data).split(b"\n")
                for line in lines:
                    self.table.take(line.decode(errors="replace"))


def _figure(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:  # "[N/A]", "[Not Supported]", "[Insufficient Permissions]"
        return None
    return value if math.isfinite(value) else None


def _disown_queries() -> None:
    while _queries:
        _queries.popitem()[1].disown()
    _lock.release()


_queries: dict[str, _Query] = {}  # by the PATH on which the program is looked for
# Held over a fork too, so that no child gets the pipes of a query that is half started.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # on Windows the writer must get as far as saying to use WSL
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_disown_queries)
