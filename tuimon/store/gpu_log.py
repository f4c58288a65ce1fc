"""A short history of one machine's GPUs."""

from __future__ import annotations

from collections.abc import Iterable

from tuimon.formats.items import Gpu
from tuimon.model.run import GpuHistory

READINGS = 60


def add_reading(before: Iterable[GpuHistory], host: str, gpus: Iterable[Gpu]) -> tuple[GpuHistory, ...]:
    """The histories with one more reading, the run's own GPUs first."""
    past = {history.gpu.index: history.utilization for history in before}
    histories = []
    for gpu in sorted(gpus, key=lambda gpu: (not gpu.own, gpu.index)):
        now = () if gpu.utilization is None else (gpu.utilization,)
        histories.append(GpuHistory(host, gpu, (past.get(gpu.index, ()) + now)[-READINGS:]))
    return tuple(histories)
