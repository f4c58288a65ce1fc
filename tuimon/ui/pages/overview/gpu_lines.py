"""The GPUs, in a line or two under the panels."""

from __future__ import annotations

from tuimon.model.hardware import GpuHistory
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, clickable, fit, gap, join, width_of
from tuimon.ui.drawing.palette import BOLD, MUTED
from tuimon.ui.pages.hardware import Hardware
from tuimon.ui.parts import gpus
from tuimon.ui.state.session import ViewerSession


def gpu_lines(session: ViewerSession, width: int, most: int) -> list[Line]:
    """As much of each GPU as lets them all fit in `most` lines."""
    histories = session.gpus(session.run)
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
    return [clickable(line, lambda: session.pages.append(Hardware(session))) for line in lines]


def _brief(history: GpuHistory, detail: int) -> Line:
    gpu = history.gpu
    parts = [
        [Span(f"GPU{gpu.index}", palette.ink(palette.GREEN, bold=gpu.own))],
        gpus.history_bars(history, 8) if detail > 2 else [],
        [Span(gpus.figure(gpu.utilization, "%"), BOLD)],
        [Span(gpus.memory(gpu))] if detail else [],
        gpus.temperature(gpu) if detail else [],
        [Span(gpus.figure(gpu.power, "W"), MUTED)] if detail > 1 else [],
    ]
    return join(parts, gap(1))
