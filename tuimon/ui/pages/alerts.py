"""All alerts, reasons and notes."""

from functools import partial

from tuimon.ui.drawing.line import Line, Span, clickable
from tuimon.ui.drawing.palette import ACCENT
from tuimon.ui.page import Page
from tuimon.ui.parts.health import notices
from tuimon.ui.parts.health.notices import RunNotice
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen


class Alerts(Page):
    """The notices of the run in focus, or of all runs when it is opened from their table."""

    name = "alerts"

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session)
        self._of_all_runs = opener.name == "runs"
        self._lines: list[tuple[RunNotice, Line]] = []

    def update(self) -> None:
        session = self.session
        every = notices.of_sources(session)
        for run in session.runs if self._of_all_runs else [session.run]:
            every += notices.in_full(session, run)
        self._lines = []
        for notice in every:
            text = f"{notice.run.name}: {notice.text}" if notice.run and self._of_all_runs else notice.text
            self._lines += [(notice, line) for line in notices.wrapped(notice, text, self.inner - 1)]
        self.scroll.fit(len(self._lines), self.room)
        alert = self._selected.alert if self._selected else None
        self.step = alert.step if alert else None
        if self._selected and self._selected.run:
            session.focus = self._selected.run.id  # whose output and diagnosis the other keys open

    @property
    def _selected(self) -> RunNotice | None:
        return self._lines[self.scroll.index][0] if self._lines else None

    def hints(self) -> dict[str, str]:
        return {"u": "output at this step" if self.session.run.outputs and self.step is not None else ""}

    def draw(self) -> list[Line]:
        body = []
        for row in self.scroll.shown:
            (notice, line), mark = self._lines[row], Span("▌" if row == self.scroll.index else " ", ACCENT)
            body.append(clickable([mark, *line], partial(notices.open_chart, self.session, notice)))
        return self.framed(body or "no alerts", self.scroll.position())

    def open_chart(self) -> None:
        if self._selected:
            notices.open_chart(self.session, self._selected)


class AlertsScreen(PageScreen):
    PAGE = Alerts
    BINDINGS = bindings("alerts", key("enter", "open_chart", "show it on the chart", "chart"), MOVING)
