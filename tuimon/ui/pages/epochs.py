"""The results of each epoch or evaluation, with the best of each metric marked."""

from __future__ import annotations

from functools import partial

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.epochs import Results, results, row_at
from tuimon.model.series import Series
from tuimon.ui.drawing.line import Line, Span, shorten
from tuimon.ui.drawing.palette import BAD, BOLD, GOOD, MUTED, PLAIN
from tuimon.ui.drawing.shapes import BOX_MARGIN, placeholder
from tuimon.ui.page import FRAME_ROWS, Key, Page, Search
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession


class Epochs(Page):
    name = "epochs"
    search: Search

    def __init__(self, session: ViewerSession) -> None:
        super().__init__(session)
        self.search = Search()
        self._table = TableView(frozen=2)
        self._go_to_best()

    def keys(self) -> list[Key]:
        best = Key({"b": self._go_to_best}, "go to the best", "best")
        return [*self._table.keys(), self._table.sideways_key(), best]

    def draw(self, width: int, height: int) -> list[Line]:
        inner, room, table = width - BOX_MARGIN, height - FRAME_ROWS, self._results()
        if not table.metrics:
            why = "no metric matches" if self.search.total else "no epoch or evaluation has a result yet"
            return self.framed(placeholder(why, inner, room), width, height)
        columns = [
            TableColumn("epoch", partial(self._epoch, table), right=True),
            TableColumn("step", lambda row: [Span(humanize.step(table.steps[row]), MUTED)], right=True),
            *(
                TableColumn(shorten(one.key, 24) + "  ", partial(_cell, table, one), right=True)
                for one in table.metrics
            ),
        ]
        lines = self._table.draw(columns, len(table.steps), inner, room)
        return self.framed(lines, width, height, self._table.position())

    def _results(self) -> Results:
        every = results(self.session.run)
        return every._replace(metrics=self.search.narrow(every.metrics, lambda series: series.key))

    def _epoch(self, table: Results, row: int) -> Line:
        step = table.steps[row]
        epoch = step if self.session.run.steps_are_epochs else table.epoch_at(step)
        return [Span("–" if epoch is None else humanize.step(epoch))]

    def _go_to_best(self) -> None:
        table = self._results()
        if best := next(filter(None, map(figures.best, table.metrics)), None):
            self._table.index = int(np.searchsorted(table.steps, best.step))


def _cell(table: Results, series: Series, row: int) -> Line:
    at = row_at(series, table.steps[row])
    if at is None:
        return []
    value, best = float(series.value[at]), figures.best(series)
    if best and best.step == table.steps[row]:
        return [Span(f"{humanize.number(best.value)} ★", GOOD + BOLD)]
    return [Span(f"{humanize.number(value)}  ", PLAIN if np.isfinite(value) else BAD)]
