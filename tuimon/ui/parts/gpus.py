"""A GPU's figures as the first screen and the GPU page both show them."""

from __future__ import annotations

import numpy as np

from tuimon.model.hardware import Gpu, GpuHistory
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, fit
from tuimon.ui.drawing.sparkline import level_bars

_HOT = 85


def figure(value: float | None, unit: str) -> str:
    return "n/a" if value is None else f"{value:.0f}{unit}"


def memory(gpu: Gpu) -> str:
    if gpu.memory_used is None or not gpu.memory_total:
        return "n/a"
    return f"{gpu.memory_used / 1024:.{int(gpu.memory_total < 20_000)}f}/{gpu.memory_total / 1024:.0f}G"


def temperature(gpu: Gpu) -> Line:
    return [
        Span(figure(gpu.temperature, "°C"), palette.BAD if (gpu.temperature or 0) >= _HOT else palette.PLAIN)
    ]


def history_bars(history: GpuHistory, width: int) -> Line:
    return fit(level_bars(np.array(history.utilization[-width:]) / 100, palette.GREEN), width, right=True)
