"""A machine's GPUs, and a short history of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

READINGS = 60


@dataclass(frozen=True)
class Gpu:
    """One reading of a GPU. None is a figure that the driver does not give."""

    index: int
    uuid: str = ""
    name: str = ""
    utilization: float | None = None  # percent
    memory_used: float | None = None  # MiB
    memory_total: float | None = None
    temperature: float | None = None  # °C
    power: float | None = None  # W
    power_limit: float | None = None
    own: bool = False  # the run uses it
    lost: bool = False  # the driver listed it, and can no longer reach it


class GpuHistory(NamedTuple):
    """A GPU's newest reading, and how busy it has been lately."""

    host: str
    gpu: Gpu
    utilization: tuple[float, ...]  # oldest first


def add_reading(before: Iterable[GpuHistory], host: str, gpus: Iterable[Gpu]) -> tuple[GpuHistory, ...]:
    """The histories with one more reading, the run's own GPUs first."""
    past = {history.gpu.index: history.utilization for history in before}
    histories = []
    for gpu in sorted(gpus, key=lambda gpu: (not gpu.own, gpu.index)):
        now = () if gpu.utilization is None else (gpu.utilization,)
        histories.append(GpuHistory(host, gpu, (past.get(gpu.index, ()) + now)[-READINGS:]))
    return tuple(histories)
