"""The GPUs and the ranks of a run: a line on the first screen, and a page."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tuimon.analysis import words
from tuimon.analysis.figures import median
from tuimon.analysis.state import rank_state
from tuimon.formats.items import Gpu
from tuimon.schema import TRAIN, WINDOW
from tuimon.store.run import GpuHistory, Rank
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, clickable, fit, gap, join, width_of
from tuimon.ui.drawing.palette import BOLD, MUTED, WARNING
from tuimon.ui.drawing.parts import BOX_MARGIN, bar, notice
from tuimon.ui.drawing.sparkline import level_bars
from tuimon.ui.header import state_badge
from tuimon.ui.page import FRAME_ROWS, Key, Page
from tuimon.ui.scene import Scene
from tuimon.ui.table import Column, Table

_HOT = 85
_SLOWER = 1.1  # than the median rank, to be called the slowest


def hardware_lines(scene: Scene, width: int, most: int) -> list[Line]:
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
        _history(history, 8) if detail > 2 else [],
        [Span(_figure(gpu.utilization, "%"), BOLD)],
        [Span(_memory(gpu))] if detail else [],
        _temperature(gpu) if detail else [],
        [Span(_figure(gpu.power, "W"), MUTED)] if detail > 1 else [],
    ]
    return join(parts, gap(1))


def _figure(value: float | None, unit: str) -> str:
    return "n/a" if value is None else f"{value:.0f}{unit}"


def _memory(gpu: Gpu) -> str:
    if gpu.memory_used is None or not gpu.memory_total:
        return "n/a"
    return f"{gpu.memory_used / 1024:.{int(gpu.memory_total < 20_000)}f}/{gpu.memory_total / 1024:.0f}G"


def _temperature(gpu: Gpu) -> Line:
    return [
        Span(_figure(gpu.temperature, "°C"), palette.BAD if (gpu.temperature or 0) >= _HOT else palette.PLAIN)
    ]


def _history(history: GpuHistory, width: int) -> Line:
    return fit(level_bars(np.array(history.utilization[-width:]) / 100, palette.GREEN), width, right=True)


class Hardware(Page):
    name = "gpus"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._gpus, self._ranks = Table(), Table()

    def keys(self) -> list[Key]:
        choose = [Key({"enter": self._choose_rank}, "draw this rank", "draw this rank")]
        if self.scene.run.ranks:
            return [*choose, *self._ranks.keys(), self._gpus.sideways_key()]
        return [*self._gpus.keys(), self._gpus.sideways_key()]

    def draw(self, width: int, height: int) -> list[Line]:
        ranks, gpus = self.scene.run.ranks, self.scene.gpus(self.scene.run)
        inner, room = width - BOX_MARGIN, height - FRAME_ROWS
        lines: list[Line] = []
        if gpus:
            share = min(len(gpus) + 1, room // 2 if ranks else room)
            lines += [*self._gpus.draw(_gpu_columns(gpus, inner), len(gpus), inner, share), []]
        if ranks:
            columns = self._rank_columns(ranks)
            lines += self._ranks.draw(columns, len(ranks), inner, room - len(lines), self._choose_rank)
        nothing = "no GPU is reported, and only one rank writes (see all_ranks=True)"
        return self.framed(lines or notice(nothing, inner, room), width, height, self._ranks.position())

    def _rank_columns(self, ranks: Sequence[Rank]) -> list[Column]:
        run, now = self.scene.run, self.scene.monitor.clock()
        times = [_step_time(rank) for rank in ranks]
        known = sorted(time for time in times if time)
        slowest = known[-1] if known and known[-1] > _SLOWER * known[(len(known) - 1) // 2] else None
        furthest = max(rank.step or 0 for rank in ranks)

        def remark(row: int) -> Line:
            behind = furthest - (ranks[row].step or 0)
            parts = ["slowest" * (slowest is not None and times[row] == slowest)]
            parts.append(f"{behind:,} steps behind" * (behind > max(WINDOW, furthest // 50)))
            warnings = [[Span(f"◀ {part}", WARNING + BOLD)] for part in parts if part]
            return join([*warnings, [Span("drawn", MUTED)] * (ranks[row].number == run.rank)])

        return [
            Column("rank", lambda row: [Span(str(ranks[row].number), BOLD)], right=True),
            Column("host", lambda row: [Span(ranks[row].host or "–")], widest=20),
            Column("step", lambda row: [Span(words.step(ranks[row].step or 0))], right=True),
            Column(
                "step time", lambda row: [Span(words.interval(t) if (t := times[row]) else "–")], right=True
            ),
            Column("state", lambda row: state_badge(rank_state(run, ranks[row], now))),
            Column("", remark),
        ]

    def _choose_rank(self) -> None:
        run = self.scene.run
        if self._ranks.index < len(run.ranks):
            self.scene.loader.choose_rank(run.id, run.ranks[self._ranks.index].number)


def _gpu_columns(histories: Sequence[GpuHistory], width: int) -> list[Column]:
    gpus = [history.gpu for history in histories]

    def memory(row: int) -> Line:
        share = (gpus[row].memory_used or 0) / (gpus[row].memory_total or np.inf)
        gauge = [*bar(share, 12, palette.BLUE, palette.MAGENTA), gap(1)] if width > 100 else []
        return [*gauge, Span(_memory(gpus[row]))]

    def power(row: int) -> Line:
        limit = gpus[row].power_limit
        return [Span(_figure(gpus[row].power, f"/{limit:.0f}W" if limit else "W"))]

    return [
        Column(
            "GPU", lambda row: [Span(f"{gpus[row].index}", BOLD), Span(" own" * gpus[row].own, palette.GOOD)]
        ),
        Column("host", lambda row: [Span(histories[row].host)], widest=width // 6),
        Column("busy", lambda row: [Span(_figure(gpus[row].utilization, "%"), BOLD)], right=True),
        Column("history", lambda row: _history(histories[row], min(max(width - 84, 12), 60)), widest=60),
        Column("memory", memory, right=True),
        Column("temp", lambda row: _temperature(gpus[row]), right=True),
        Column("power", power, right=True),
        Column("model", lambda row: [Span(gpus[row].name.removeprefix("NVIDIA "), MUTED)], widest=width // 6),
    ]


def _step_time(rank: Rank) -> float | None:
    if series := rank.series.get(f"{TRAIN}/step_time"):
        return median(series)
    attempt = rank.attempt
    if attempt is None or attempt.time is None or len(attempt.step) < 2:
        return None
    steps, times = attempt.step[-WINDOW:], attempt.time[-WINDOW:]
    return float((times[-1] - times[0]) / (steps[-1] - steps[0])) if steps[-1] > steps[0] else None
