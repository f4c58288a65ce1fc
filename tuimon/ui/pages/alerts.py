"""All alerts, reasons and notes."""

from __future__ import annotations

from functools import partial

from tuimon.ui.drawing.line import Line, Span, clickable, gap
from tuimon.ui.drawing.palette import ACCENT, BOLD, MUTED
from tuimon.ui.drawing.shapes import BOX_MARGIN, placeholder, wrap
from tuimon.ui.page import FRAME_ROWS, Key, Page
from tuimon.ui.pages.chart import Chart
from tuimon.ui.parts import notices
from tuimon.ui.parts.notices import Notice
from tuimon.ui.parts.table import Scroll, moving_keys
from tuimon.ui.state.session import ViewerSession


class Alerts(Page):
    name = "alerts"

    def __init__(self, session: ViewerSession, *, of_all_runs: bool = False) -> None:
        super().__init__(session)
        self._of_all_runs = of_all_runs
        self._scroll = Scroll()
        self._of_line: list[Notice] = []

    def keys(self) -> list[Key]:
        moving = moving_keys(self._scroll.move, len(self._scroll.shown), "move")
        return [Key({"enter": self._open}, "show it on the chart", "chart"), *moving]

    def draw(self, width: int, height: int) -> list[Line]:
        session, inner, room = self.session, width - BOX_MARGIN, height - FRAME_ROWS
        runs = session.snapshot.runs if self._of_all_runs else [session.run]
        wrong = [*notices.of_sources(session), *(one for run in runs for one in notices.of_run(session, run))]
        lines = [
            (notice, line) for notice in wrong for line in wrap_notice(notice, self._named(notice), inner - 1)
        ]
        self._of_line = [notice for notice, _ in lines]
        body = [
            clickable(
                [Span("▌" if row == self._scroll.index else " ", ACCENT), *lines[row][1]],
                partial(show_notice, session, lines[row][0]),
            )
            for row in self._scroll.window(len(lines), room)
        ]
        return self.framed(
            body or placeholder("no alerts", inner, room), width, height, self._scroll.position()
        )

    def _named(self, notice: Notice) -> str:
        return f"{notice.run.name}: {notice.text}" if notice.run and self._of_all_runs else notice.text

    def _open(self) -> None:
        if self._of_line:
            show_notice(self.session, self._of_line[self._scroll.index])


def wrap_notice(notice: Notice, text: str, width: int) -> list[Line]:
    lines = wrap(text, width - 2, notice.style if notice.sign == "!" else MUTED)
    return [
        [gap(2) if row else Span(f"{notice.sign} ", notice.style + BOLD), *line]
        for row, line in enumerate(lines)
    ]


def show_notice(session: ViewerSession, notice: Notice) -> None:
    run, alert = notice.run, notice.alert
    if run and alert and (series := run.series.get(alert.metric or "")):
        session.focus = run.id
        session.pages.append(Chart(session, (series.split, series.name), step=alert.step))
    elif not isinstance(session.pages[-1], Alerts):
        session.pages.append(Alerts(session))
