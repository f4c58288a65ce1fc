"""The GPUs, in a line or two under the panels."""

from __future__ import annotations

from tuimon.model.hardware import GpuHistory
from tuimon.ui import gpu_figures
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, clickable, fit, gap, join, width_of
from tuimon.ui.drawing.palette import BOLD, MUTED
from tuimon.ui.pages.hardware import Hardware
from tuimon.ui.scene import Scene


def gpu_lines(scene: Scene, width: int, most: int) -> list[Line]:
    """As much of each GPU as lets them all fit in `most` lines."""
    histories = scene.gpus(scene.run)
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
    return [clickable(line, lambda: scene.pages.append(Hardware(scene))) for line in lines]


def _brief(history: GpuHistory, detail: int) -> Line:
    gpu = history.gpu
    parts = [
        [Span(f"GPU{gpu.index}", palette.ink(palette.GREEN, bold=gpu.own))],
        gpu_figures.history_bars(history, 8) if detail > 2 else [],
        [Span(gpu_figures.figure(gpu.utilization, "%"), BOLD)],
        [Span(gpu_figures.memory(gpu))] if detail else [],
        gpu_figures.temperature(gpu) if detail else [],
        [Span(gpu_figures.figure(gpu.power, "W"), MUTED)] if detail > 1 else [],
    ]
    return join(parts, gap(1))
