"""What the machine says beside its files: whether processes live, and how its GPUs are doing."""

from __future__ import annotations

import math
import os
import time
from typing import TYPE_CHECKING, Any

from tuimon.host.processes import is_alive
from tuimon.sources.messages import Gpus, Process

if TYPE_CHECKING:
    from tuimon.host.gpus import GpuMonitor

_PROCESS_SECONDS = 1.0
_PROCESS_SECONDS_EACH = 0.01
_GPU_SECONDS = 2.0


class Machine:
    def __init__(self) -> None:
        self._living: dict[str, dict[str, Any]] = {}  # only these can change their answer
        self._monitor: GpuMonitor | None = None
        self._processes_due = self._gpus_due = math.inf

    @property
    def due(self) -> float:
        return min(self._processes_due, self._gpus_due)

    def watch_process(self, name: str, process: dict[str, Any]) -> Process:
        self._living.pop(name, None)
        alive = is_alive(process)
        if alive:
            self._living[name] = process
            self._processes_due = min(self._processes_due, time.monotonic() + _PROCESS_SECONDS)
        return Process(name, alive)

    def watch_gpus(self) -> None:
        if self._monitor is None:
            from tuimon.host.gpus import GpuMonitor

            self._monitor = GpuMonitor()
            self._monitor.start()
            self._gpus_due = time.monotonic() + _GPU_SECONDS / 4

    def ended_processes(self, *, at_once: bool = False) -> list[Process]:
        now = time.monotonic()
        if now < self._processes_due and not at_once:
            return []
        answers = [Process(name, is_alive(process)) for name, process in self._living.items()]
        ended = [answer for answer in answers if not answer.alive]
        for answer in ended:
            del self._living[answer.name]
        wait = max(_PROCESS_SECONDS, len(self._living) * _PROCESS_SECONDS_EACH)
        self._processes_due = math.floor(now + wait) if self._living else math.inf
        return ended

    def gpus(self) -> list[Gpus]:
        now = time.monotonic()
        if self._monitor is None or now < self._gpus_due:
            return []
        self._gpus_due = math.floor(now + _GPU_SECONDS)
        gpus = self._monitor.latest()
        return [Gpus(os.uname().nodename, gpus)] if gpus else []

    def close(self) -> None:
        if self._monitor:
            self._monitor.close()
