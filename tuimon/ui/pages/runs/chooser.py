"""Choosing the metrics that the table of runs shows."""

from tuimon.analysis.metrics.importance import importance
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BOLD, GOOD, MUTED
from tuimon.ui.page import Page, Search
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.preferences import toggle
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen


class Chooser(Page):
    """All the runs' metrics, with a tick on those that the table shows."""

    name = "metrics in the table of runs"
    search: Search

    def __init__(self, session: ViewerSession, opener: Page, chosen: list[str]) -> None:
        super().__init__(session)
        self.search = Search()
        self.scroll = self._table = TableView(self.toggle)
        names = {metric: series.name for run in session.runs for metric, series in run.shown.items()}
        ranked = sorted(names, key=lambda metric: importance(names[metric]))
        self._chosen, self._every = chosen, list(dict.fromkeys([*chosen, *ranked]))
        self._listed = self._every

    def update(self) -> None:
        self._listed = self.search.narrow(self._every)
        column = TableColumn("  metric", self._cell, widest=self.inner)
        self._table.update([column], len(self._listed), self.inner, self.room)

    def draw(self) -> list[Line]:
        return self.framed(self._table.lines, self._table.position())

    def toggle(self) -> None:
        if self._listed:
            toggle(self._chosen, self._listed[self._table.index])
            self.session.prefs.columns = self._chosen

    def _cell(self, row: int) -> Line:
        if (metric := self._listed[row]) in self._chosen:
            return [Span("✓ ", GOOD), Span(metric, BOLD)]
        return [Span("· ", MUTED), Span(metric)]


class ChooserScreen(PageScreen):
    PAGE = Chooser
    BINDINGS = bindings("chooser", key("space,enter", "toggle", "show or hide", "show or hide"), MOVING)
