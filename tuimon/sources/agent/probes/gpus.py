"""The host's GPUs.

There is no key and no question. Each reading is an answer: `host`, `time`, and `gpus` as `host.gpus` reads
them. A host without GPUs never answers.
"""

from __future__ import annotations

import os
from typing import Any

from tuimon.host.gpus import GpuMonitor
from tuimon.sources.agent.prober import PENDING, Probe


class GpuProbe(Probe):
    """Hands on the readings of a monitor, which runs from the first request on."""

    def __init__(self) -> None:
        self._monitor = GpuMonitor()
        self._monitor.start()
        self._has_gpus = False

    def answer(self, question: None) -> Any:
        gpus = self._monitor.latest()
        self._has_gpus |= bool(gpus)
        reading = {"host": os.uname().nodename, "time": self._monitor.read_at, "gpus": gpus}
        return reading if self._has_gpus else PENDING

    def close(self) -> None:
        self._monitor.close()


PROBE = GpuProbe
