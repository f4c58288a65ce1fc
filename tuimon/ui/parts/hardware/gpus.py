"""A GPU's figures as the first screen and the hardware page both show them."""

from collections.abc import Sequence

import numpy as np

from tuimon.model.hardware import Gpu, GpuHistory
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Action, Line, Span, as_many_as_fit, clickable, fit, gap, join, width_of
from tuimon.ui.drawing.palette import BAD, BOLD, MUTED, PLAIN
from tuimon.ui.drawing.sparkline import level_bars

_HOT = 85  # °C
_SMALL_MEMORY = 20_000  # MiB; below it, the use has a decimal


def figure(value: float | None, unit: str) -> str:
    return "n/a" if value is None else f"{value:.0f}{unit}"


def memory(gpu: Gpu) -> str:
    if gpu.memory_used is None or not gpu.memory_total:
        return "n/a"
    return (
        f"{gpu.memory_used / 1024:.{int(gpu.memory_total < _SMALL_MEMORY)}f}/{gpu.memory_total / 1024:.0f}G"
    )


def temperature(gpu: Gpu) -> Line:
    return [Span(figure(gpu.temperature, "°C"), BAD if (gpu.temperature or 0) >= _HOT else PLAIN)]


def history_bars(history: GpuHistory, width: int) -> Line:
    return fit(level_bars(np.array(history.utilization[-width:]) / 100, palette.GREEN), width, right=True)


def gpu_lines(histories: Sequence[GpuHistory], width: int, most: int, click: Action) -> list[Line]:
    """For the first screen: as much of each GPU as lets them all fit in `most` lines."""
    if not histories or not most:
        return []
    host = [gap(1), Span(histories[0].host, MUTED), gap(2)]
    room = width - width_of(host)
    for detail in (3, 2, 1, 0):
        parts = [_brief(history, detail) for history in histories]
        across = max((room + 2) // (max(map(width_of, parts)) + 3), 1)
        if len(parts) <= across * (most if detail < 2 else max(most - 1, 1)):
            break
    rows = [
        as_many_as_fit(parts[start : start + across], room, gap(3)) for start in range(0, len(parts), across)
    ]
    lines = [[*(fit([], width_of(host)) if row else host), *line] for row, line in enumerate(rows[:most])]
    return [clickable(line, click) for line in lines]


def _brief(history: GpuHistory, detail: int) -> Line:
    gpu = history.gpu
    if gpu.lost:
        return [Span(f"GPU{gpu.index} lost", BAD + BOLD)]
    parts = [
        [Span(f"GPU{gpu.index}", palette.ink(palette.GREEN, bold=gpu.own))],
        history_bars(history, 8) if detail > 2 else [],
        [Span(figure(gpu.utilization, "%"), BOLD)],
        [Span(memory(gpu))] if detail else [],
        temperature(gpu) if detail else [],
        [Span(figure(gpu.power, "W"), MUTED)] if detail > 1 else [],
    ]
    return join(parts, gap(1))
