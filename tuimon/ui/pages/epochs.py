"""The results of each epoch or evaluation, with the best of each metric marked."""

from functools import partial

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.epochs import EpochResults, epoch_results, row_at
from tuimon.model.series import Series
from tuimon.ui.drawing.line import Line, Span, shorten
from tuimon.ui.drawing.palette import BAD, BOLD, GOOD, MUTED, PLAIN
from tuimon.ui.page import Page
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, SIDEWAYS, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen


class Epochs(Page):
    """A table with a row for each step that has results. It opens at the best."""

    name = "epochs"
    can_search = True

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session)
        self.scroll = self.table = TableView(frozen=2)
        self.go_to_best()

    def update(self) -> None:
        results = self._results()
        columns = [
            TableColumn("epoch", partial(self._epoch, results), right=True),
            TableColumn("step", lambda row: [Span(humanize.step(results.steps[row]), MUTED)], right=True),
        ]
        for series in results.metrics:
            cell = partial(_cell, results, series)
            columns.append(TableColumn(shorten(series.key, 24) + "  ", cell, right=True))
        self.table.update(columns, len(results.steps) if results.metrics else 0, self.inner, self.room)

    def draw(self) -> list[Line]:
        why_none = "no metric matches" if self.search.total else "no epoch or evaluation has a result yet"
        return self.framed(self.table.lines if self.table.count else why_none, self.table.position())

    def hints(self) -> dict[str, str]:
        return self.table.hints()

    def go_to_best(self) -> None:
        results = self._results()
        if best := next(filter(None, map(figures.best, results.metrics)), None):
            self.table.index = int(np.searchsorted(results.steps, best.step))

    def _results(self) -> EpochResults:
        every = epoch_results(self.session.run)
        return every._replace(metrics=self.search.narrow(every.metrics, lambda series: series.key))

    def _epoch(self, results: EpochResults, row: int) -> Line:
        step = results.steps[row]
        epoch = step if self.session.run.steps_are_epochs else results.epoch_at(step)
        return [Span("–" if epoch is None else humanize.step(epoch))]


class EpochsScreen(PageScreen):
    PAGE = Epochs
    BINDINGS = bindings("epochs", MOVING, SIDEWAYS, key("b", "go_to_best", "go to the best", "best"))


def _cell(results: EpochResults, series: Series, row: int) -> Line:
    at = row_at(series, results.steps[row])
    if at is None:
        return []
    value, best = float(series.value[at]), figures.best(series)
    if best and best.step == results.steps[row]:
        return [Span(f"{humanize.number(best.value)} ★", GOOD + BOLD)]
    if at in series.partial:
        return [Span(f"partial {humanize.number(value)}  ", MUTED)]
    return [Span(f"{humanize.number(value)}  ", PLAIN if np.isfinite(value) else BAD)]
