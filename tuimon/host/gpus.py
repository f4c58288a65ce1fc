"""This machine's GPUs, as nvidia-smi reports them. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import math
import subprocess
import threading
import time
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
_COMMAND = ("nvidia-smi", "--query-gpu=" + ",".join(_COLUMNS), "--format=csv,noheader,nounits")

_PAUSE_SECONDS = 2.0
_PAUSE_WITHOUT_GPUS_SECONDS = 30.0
_STALE_SECONDS = 20.0


class GpuMonitor:
    """Asks in a thread of its own, so that a driver that hangs delays nobody."""

    def __init__(self) -> None:
        self._reading: tuple[float, list[dict[str, Any]]] = (-math.inf, [])
        self._closed = threading.Event()
        self._query: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        threading.Thread(target=self._keep_asking, name="tuimon-gpus", daemon=True).start()

    def latest(self) -> list[dict[str, Any]]:
        """One dict for each GPU; none without a driver, or when it has stopped answering."""
        taken, gpus = self._reading
        return [dict(gpu) for gpu in gpus] if time.monotonic() - taken < _STALE_SECONDS else []

    @property
    def read_at(self) -> float:
        return self._reading[0]

    def close(self) -> None:
        self._closed.set()
        if self._query:
            self._query.kill()

    def _keep_asking(self) -> None:
        while not self._closed.is_set():
            try:
                gpus = self._ask()
            except FileNotFoundError:
                return
            except OSError:
                gpus = []
            self._reading = (time.monotonic(), gpus)
            self._closed.wait(_PAUSE_SECONDS if gpus else _PAUSE_WITHOUT_GPUS_SECONDS)

    def _ask(self) -> list[dict[str, Any]]:
        nowhere = subprocess.DEVNULL
        # Leaving the block waits for the process, so queries stuck in the driver never pile up.
        with subprocess.Popen(_COMMAND, stdin=nowhere, stdout=subprocess.PIPE, stderr=nowhere) as query:
            self._query = query
            try:
                output = query.communicate(timeout=0 if self._closed.is_set() else _STALE_SECONDS)[0]
            except subprocess.TimeoutExpired:
                query.kill()
                return []
        # The exit status is no guide: one broken GPU makes it non-zero while the others are listed.
        lines = output.decode(errors="replace").splitlines()
        return [gpu for gpu in map(_parse, lines) if gpu]


def _parse(line: str) -> dict[str, Any] | None:
    cells = [cell.strip() for cell in line.split(",", len(_COLUMNS) - 1)]
    if len(cells) != len(_COLUMNS) or not cells[0].isdecimal():
        return None
    figures = {key: _figure(cells[place]) for place, key in enumerate(_FIGURES, start=2)}
    return {"index": int(cells[0]), "uuid": cells[1], "name": cells[-1], **figures, "own": False}


def _figure(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:  # "[N/A]", "[Not Supported]", "[Insufficient Permissions]"
        return None
    return value if math.isfinite(value) else None
