"""The GPUs and the ranks of a run."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.speed import step_seconds
from tuimon.analysis.health.liveness import rank_state
from tuimon.model.hardware import GpuHistory
from tuimon.model.run import Rank
from tuimon.schema import WINDOW
from tuimon.ui import gpu_figures
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, join
from tuimon.ui.drawing.palette import BOLD, MUTED, WARNING
from tuimon.ui.drawing.parts import BOX_MARGIN, bar, notice
from tuimon.ui.header import state_badge
from tuimon.ui.page import FRAME_ROWS, Key, Page
from tuimon.ui.scene import Scene
from tuimon.ui.table import Column, Table

_SLOWER = 1.1  # than the median rank, to be called the slowest


class Hardware(Page):
    name = "gpus/ranks"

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
        times = [step_seconds(rank.series, rank.attempt) for rank in ranks]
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
            Column("step", lambda row: [Span(humanize.step(ranks[row].step or 0))], right=True),
            Column(
                "step time",
                lambda row: [Span(humanize.interval(t) if (t := times[row]) else "–")],
                right=True,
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
        return [*gauge, Span(gpu_figures.memory(gpus[row]))]

    def power(row: int) -> Line:
        limit = gpus[row].power_limit
        return [Span(gpu_figures.figure(gpus[row].power, f"/{limit:.0f}W" if limit else "W"))]

    return [
        Column(
            "GPU", lambda row: [Span(f"{gpus[row].index}", BOLD), Span(" own" * gpus[row].own, palette.GOOD)]
        ),
        Column("host", lambda row: [Span(histories[row].host)], widest=width // 6),
        Column("busy", lambda row: [Span(gpu_figures.figure(gpus[row].utilization, "%"), BOLD)], right=True),
        Column(
            "history",
            lambda row: gpu_figures.history_bars(histories[row], min(max(width - 84, 12), 60)),
            widest=60,
        ),
        Column("memory", memory, right=True),
        Column("temp", lambda row: gpu_figures.temperature(gpus[row]), right=True),
        Column("power", power, right=True),
        Column("model", lambda row: [Span(gpus[row].name.removeprefix("NVIDIA "), MUTED)], widest=width // 6),
    ]
