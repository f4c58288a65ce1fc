"""A run's CPU, memory and free disk: the newest figures, each beside its history."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.model.arrays import Floats
from tuimon.model.resources import Resources
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, fit, gap, spread, words
from tuimon.ui.drawing.palette import BOLD, MUTED
from tuimon.ui.drawing.sparkline import level_bars

_NAME_WIDTH, _TEXT_WIDTH = 8, 31
_TALLEST = 8  # rows of one history


class _Resource(NamedTuple):
    """One resource. Its history is drawn from zero to `top`, or to its peak if that is higher."""

    name: str
    figure: str
    remarks: list[str]  # the most telling first
    history: Floats
    colour: str
    top: float = 0


def resource_lines(used: Resources, width: int, room: int) -> list[Line]:
    """A heading and at least a line for each resource; more where there is room."""
    gauges = [_cpu(used), _memory(used), _disk(used)]
    each = min(room // len(gauges), _TALLEST + 1)
    height, across = max(each - 1, 1), max(width - _NAME_WIDTH - _TEXT_WIDTH - 1, 0)
    span = used.time[-1] - used.time[0]
    axis = spread(words(f"{humanize.duration(span)} earlier"), words("latest"), across) if span > 0 else []
    lines = [[gap(1), *fit([Span(used.host, MUTED)], _NAME_WIDTH + _TEXT_WIDTH), *axis]]
    for gauge in gauges:
        texts = [[Span(gauge.figure, BOLD)], *map(words, gauge.remarks)]
        for row, bars in enumerate(_history(gauge, used.time, across, height)):
            name = fit([] if row else [Span(gauge.name, palette.ink(gauge.colour))], _NAME_WIDTH)
            lines.append([gap(1), *name, *fit(texts[row] if row < len(texts) else [], _TEXT_WIDTH), *bars])
        if each > 1 and gauge is not gauges[-1]:
            lines.append([])
    return lines


def _cpu(used: Resources) -> _Resource:
    cores = f" of {used.cores}" if used.cores else ""
    figure = "n/a" if np.isnan(used.cpu[-1]) else f"{used.cpu[-1]:.1f}{cores} cores busy"
    return _Resource("cpu", figure, [], used.cpu, palette.GREEN, top=1)


def _memory(used: Resources) -> _Resource:
    figure = f"{humanize.size(used.memory[-1])}, {humanize.size(used.memory_free[-1])} left"
    limit = f"of the {used.limited_by}'s {humanize.size(used.memory_limit)}" if used.memory_limit else ""
    peak = f"peak {humanize.size(np.fmax.reduce(used.memory))}"
    return _Resource("memory", figure, [limit, peak], used.memory, palette.MAGENTA)


def _disk(used: Resources) -> _Resource:
    total = f"of {humanize.size(used.disk_total)}" if used.disk_total else ""
    return _Resource(
        "disk", f"{humanize.size(used.disk_free[-1])} free", [total], used.disk_free, palette.BLUE
    )


def _history(gauge: _Resource, time: Floats, width: int, height: int) -> list[Line]:
    """The top row first. A column has the highest reading of its time, so that no peak is lost."""
    known = np.isfinite(gauge.history)
    if known.sum() < 2 or not width:
        return [[] for _ in range(height)]
    instants = np.linspace(time[0], time[-1], width)
    columns = np.interp(instants, time[known], gauge.history[known])
    np.maximum.at(columns, np.searchsorted(instants, time[known]).clip(max=width - 1), gauge.history[known])
    filled = columns / (max(columns.max(), gauge.top) or 1) * height
    return [
        level_bars(np.where((filled > storey) | (storey == 0), filled - storey, np.nan), gauge.colour)
        for storey in reversed(range(height))
    ]
