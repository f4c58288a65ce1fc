"""The CPU, memory and disk of a run, its GPUs and its ranks."""

from collections.abc import Sequence

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.health.liveness import rank_state
from tuimon.analysis.metrics.timings import step_seconds
from tuimon.analysis.quantiles import lower_median
from tuimon.model.hardware import GpuHistory
from tuimon.model.run import Rank
from tuimon.schema import WINDOW
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, join, words
from tuimon.ui.drawing.palette import BAD, BOLD, WARNING
from tuimon.ui.drawing.shapes import bar
from tuimon.ui.page import Page
from tuimon.ui.parts.hardware import gpus
from tuimon.ui.parts.hardware.resources import resource_lines
from tuimon.ui.parts.health.header import state_badge
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, SIDEWAYS, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen

_SLOWER = 1.1  # than the median rank, to be called the slowest
_BEHIND_SHARE = 0.02  # of the furthest rank's steps, to be called behind


class Hardware(Page):
    """The resources, a table of GPUs and one of ranks. The moving keys go to the ranks, if there are any."""

    name = "hardware"

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session)
        self.table, self._ranks = TableView(), TableView(self.choose_rank)
        self._resources: list[Line] = []

    def update(self) -> None:
        ranks, histories = self.session.run.ranks, self.session.gpus(self.session.run)
        self.scroll = self._ranks if ranks else self.table
        self._resources = []
        if used := self.session.run.resources:
            wanted = sum(len(rows) + 2 for rows in (histories, ranks) if rows)
            self._resources = [*resource_lines(used, self.inner, self.room - wanted), []]
        left = self.room - len(self._resources)
        share = min(len(histories) + 1, left // 2 if ranks else left)
        self.table.update(_gpu_columns(histories, self.inner), len(histories), self.inner, share)
        room = left - share - 1 if histories else left
        self._ranks.update(self._rank_columns(ranks), len(ranks), self.inner, room)

    def draw(self) -> list[Line]:
        lines = [line for table in (self.table, self._ranks) if table.count for line in (*table.lines, [])]
        nothing = "no GPU is reported, and only one rank writes (see all_ranks=True)"
        return self.framed([*self._resources, *lines] or nothing, self.scroll.position())

    def hints(self) -> dict[str, str]:
        sideways = self.table.hints() if self.table.count else {}
        return sideways | {"enter": "draw this rank" if self._ranks.count else ""}

    def choose_rank(self) -> None:
        run = self.session.run
        if self._ranks.index < len(run.ranks):
            self.session.loader.choose_rank(run.id, run.ranks[self._ranks.index].number)

    def _rank_columns(self, ranks: Sequence[Rank]) -> list[TableColumn]:
        run, now = self.session.run, self.session.frame.now
        times = [step_seconds(rank.series, rank.attempt) for rank in ranks]
        known = sorted(time for time in times if time)
        slowest = known[-1] if known and known[-1] > _SLOWER * lower_median(known) else None
        furthest = max((rank.step or 0 for rank in ranks), default=0)

        def step_time(row: int) -> Line:
            return [Span(humanize.interval(seconds) if (seconds := times[row]) else "–")]

        def remark(row: int) -> Line:
            behind = furthest - (ranks[row].step or 0)
            slow = "◀ slowest" if slowest is not None and times[row] == slowest else ""
            late = f"◀ {behind:,} steps behind" if behind > max(WINDOW, furthest * _BEHIND_SHARE) else ""
            drawn = "drawn" if ranks[row].number == run.rank else ""
            return join([words(slow, WARNING + BOLD), words(late, WARNING + BOLD), words(drawn)])

        return [
            TableColumn("rank", lambda row: [Span(str(ranks[row].number), BOLD)], right=True),
            TableColumn("host", lambda row: [Span(ranks[row].host or "–")], widest=20),
            TableColumn("step", lambda row: [Span(humanize.step(ranks[row].step or 0))], right=True),
            TableColumn("step time", step_time, right=True),
            TableColumn("state", lambda row: state_badge(rank_state(run, ranks[row], now)).line),
            TableColumn("", remark),
        ]


class HardwareScreen(PageScreen):
    PAGE = Hardware
    BINDINGS = bindings("hardware", key("enter", "choose_rank", "draw this rank"), MOVING, SIDEWAYS)


def _gpu_columns(histories: Sequence[GpuHistory], width: int) -> list[TableColumn]:
    latest = [history.gpu for history in histories]

    def name(row: int) -> Line:
        gpu = latest[row]
        marks = words("own" if gpu.own else "", palette.GOOD), words("lost" if gpu.lost else "", BAD + BOLD)
        return join([[Span(str(gpu.index), BOLD)], *marks], gap(1))

    def history(row: int) -> Line:
        return gpus.history_bars(histories[row], min(max(width - 84, 12), 60))

    def memory(row: int) -> Line:
        share = (latest[row].memory_used or 0) / (latest[row].memory_total or np.inf)
        gauge = [*bar(share, 12, palette.BLUE, palette.MAGENTA), gap(1)] if width > 100 else []
        return [*gauge, Span(gpus.memory(latest[row]))]

    def power(row: int) -> Line:
        limit = latest[row].power_limit
        return [Span(gpus.figure(latest[row].power, f"/{limit:.0f}W" if limit else "W"))]

    return [
        TableColumn("GPU", name),
        TableColumn("host", lambda row: [Span(histories[row].host)], widest=width // 6),
        TableColumn("busy", lambda row: [Span(gpus.figure(latest[row].utilization, "%"), BOLD)], right=True),
        TableColumn("history", history, widest=60),
        TableColumn("memory", memory, right=True),
        TableColumn("temp", lambda row: gpus.temperature(latest[row]), right=True),
        TableColumn("power", power, right=True),
        TableColumn("model", lambda row: words(latest[row].name.removeprefix("NVIDIA ")), widest=width // 6),
    ]
