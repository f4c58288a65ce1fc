"""Choosing the metrics that the table of runs shows."""

from __future__ import annotations

from tuimon.analysis.metrics.importance import importance
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BOLD, GOOD, MUTED, PLAIN
from tuimon.ui.drawing.shapes import BOX_MARGIN
from tuimon.ui.page import FRAME_ROWS, Key, Page, Search
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.preferences import toggle
from tuimon.ui.state.session import ViewerSession


class Chooser(Page):
    name = "metrics in the table of runs"
    search: Search

    def __init__(self, session: ViewerSession, chosen: list[str]) -> None:
        super().__init__(session)
        self.search = Search()
        self._chosen = chosen
        self._table = TableView()
        names = {key: series.name for run in session.snapshot.runs for key, series in run.shown.items()}
        self._every = list(dict.fromkeys([*chosen, *sorted(names, key=lambda key: importance(names[key]))]))

    def keys(self) -> list[Key]:
        choose = Key({"space": self._toggle, "enter": self._toggle}, "show or hide", "show or hide", "space")
        return [choose, *self._table.keys()]

    def draw(self, width: int, height: int) -> list[Line]:
        listed, inner = self.search.narrow(self._every), width - BOX_MARGIN

        def cell(row: int) -> Line:
            chosen = listed[row] in self._chosen
            return [
                Span("✓ " if chosen else "· ", GOOD if chosen else MUTED),
                Span(listed[row], BOLD if chosen else PLAIN),
            ]

        columns = [TableColumn("  metric", cell, widest=inner)]
        lines = self._table.draw(columns, len(listed), inner, height - FRAME_ROWS, self._toggle)
        return self.framed(lines, width, height, self._table.position())

    def _toggle(self) -> None:
        for key in self.search.narrow(self._every)[self._table.index :][:1]:
            toggle(self._chosen, key)
            self.session.prefs.columns = self._chosen
