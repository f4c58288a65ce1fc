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
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, join
from tuimon.ui.drawing.palette import BOLD, MUTED, WARNING
from tuimon.ui.drawing.shapes import BOX_MARGIN, bar, placeholder
from tuimon.ui.page import FRAME_ROWS, Key, Page
from tuimon.ui.parts.header import state_badge
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession

_SLOWER = 1.1  # than the median rank, to be called the slowest


class Hardware(Page):
    name = "gpus/ranks"

    def __init__(self, session: ViewerSession) -> None:
        super().__init__(session)
        self._gpus, self._ranks = TableView(), TableView()

    def keys(self) -> list[Key]:
        choose = [Key({"enter": self._choose_rank}, "draw this rank", "draw this rank")]
        if self.session.run.ranks:
            return [*choose, *self._ranks.keys(), self._gpus.sideways_key()]
        return [*self._gpus.keys(), self._gpus.sideways_key()]

    def draw(self, width: int, height: int) -> list[Line]:
        ranks, gpus = self.session.run.ranks, self.session.gpus(self.session.run)
        inner, room = width - BOX_MARGIN, height - FRAME_ROWS
        lines: list[Line] = []
        if gpus:
            share = min(len(gpus) + 1, room // 2 if ranks else room)
            lines += [*self._gpus.draw(_gpu_columns(gpus, inner), len(gpus), inner, share), []]
        if ranks:
            columns = self._rank_columns(ranks)
            lines += self._ranks.draw(columns, len(ranks), inner, room - len(lines), self._choose_rank)
        nothing = "no GPU is reported, and only one rank writes (see all_ranks=True)"
        return self.framed(lines or placeholder(nothing, inner, room), width, height, self._ranks.position())

    def _rank_columns(self, ranks: Sequence[Rank]) -> list[TableColumn]:
        run, now = self.session.run, self.session.monitor.clock()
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
            TableColumn("rank", lambda row: [Span(str(ranks[row].number), BOLD)], right=True),
            TableColumn("host", lambda row: [Span(ranks[row].host or "–")], widest=20),
            TableColumn("step", lambda row: [Span(humanize.step(ranks[row].step or 0))], right=True),
            TableColumn(
                "step time",
                lambda row: [Span(humanize.interval(t) if (t := times[row]) else "–")],
                right=True,
            ),
            TableColumn("state", lambda row: state_badge(rank_state(run, ranks[row], now))),
            TableColumn("", remark),
        ]

    def _choose_rank(self) -> None:
        run = self.session.run
        if self._ranks.index < len(run.ranks):
            self.session.loader.choose_rank(run.id, run.ranks[self._ranks.index].number)


def _gpu_columns(histories: Sequence[GpuHistory], width: int) -> list[TableColumn]:
    gpus = [history.gpu for history in histories]

    def memory(row: int) -> Line:
        share = (gpus[row].memory_used or 0) / (gpus[row].memory_total or np.inf)
        gauge = [*bar(share, 12, palette.BLUE, palette.MAGENTA), gap(1)] if width > 100 else []
        return [*gauge, Span(gpus.memory(gpus[row]))]

    def power(row: int) -> Line:
        limit = gpus[row].power_limit
        return [Span(gpus.figure(gpus[row].power, f"/{limit:.0f}W" if limit else "W"))]

    return [
        TableColumn(
            "GPU", lambda row: [Span(f"{gpus[row].index}", BOLD), Span(" own" * gpus[row].own, palette.GOOD)]
        ),
        TableColumn("host", lambda row: [Span(histories[row].host)], widest=width // 6),
        TableColumn("busy", lambda row: [Span(gpus.figure(gpus[row].utilization, "%"), BOLD)], right=True),
        TableColumn(
            "history",
            lambda row: gpus.history_bars(histories[row], min(max(width - 84, 12), 60)),
            widest=60,
        ),
        TableColumn("memory", memory, right=True),
        TableColumn("temp", lambda row: gpus.temperature(gpus[row]), right=True),
        TableColumn("power", power, right=True),
        TableColumn(
            "model", lambda row: [Span(gpus[row].name.removeprefix("NVIDIA "), MUTED)], widest=width // 6
        ),
    ]
