"""Lists with ticks: the metrics that the table of runs shows, and the config keys that group its runs."""

from abc import abstractmethod
from collections.abc import Iterable

from tuimon.analysis.metrics.importance import importance
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BOLD, GOOD, MUTED
from tuimon.ui.page import Page
from tuimon.ui.pages.runs.settings import SweepSettings
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.preferences import toggle
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen


class _TickList(Page):
    """Some items, with those that are chosen first."""

    can_search = True
    item: str  # what each is, in a word or two

    def __init__(self, session: ViewerSession, opener: Page, chosen: list[str], items: Iterable[str]) -> None:
        super().__init__(session)
        self._opener = opener
        self.scroll = self._table = TableView(self.toggle)
        self._chosen, self._every = chosen, list(dict.fromkeys([*chosen, *items]))
        self._listed = self._every

    def update(self) -> None:
        self._listed = self.search.narrow(self._every)
        column = TableColumn(f"  {self.item}", self._cell, widest=self.inner)
        self._table.update([column], len(self._listed), self.inner, self.room)

    def draw(self) -> list[Line]:
        return self.framed(
            self._table.lines if self._every else f"no {self.item} to choose", self._table.position()
        )

    def top_line(self, width: int) -> Line:
        return self._opener.top_line(width)

    def toggle(self) -> None:
        if self._listed:
            toggle(self._chosen, self._listed[self._table.index])
            self._keep(self._chosen)

    @abstractmethod
    def _keep(self, chosen: list[str]) -> None: ...

    def _cell(self, row: int) -> Line:
        if (item := self._listed[row]) in self._chosen:
            return [Span("✓ ", GOOD), Span(item, BOLD)]
        return [Span("· ", MUTED), Span(item)]


class Chooser(_TickList):
    """All the runs' metrics, with a tick on those that the table shows."""

    name, item = "metrics in the table of runs", "metric"

    def __init__(self, session: ViewerSession, opener: Page, chosen: list[str]) -> None:
        names = {metric: series.name for run in session.runs for metric, series in run.shown.items()}
        super().__init__(session, opener, chosen, sorted(names, key=lambda metric: importance(names[metric])))

    def _keep(self, chosen: list[str]) -> None:
        self.session.prefs.columns = chosen


class Grouping(_TickList):
    """The config keys in which the runs differ, with a tick on those by which they are grouped."""

    name, item = "group the runs by", "config key"

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session, opener, list(session.prefs.group_by), SweepSettings(session.runs).differing)

    def _keep(self, chosen: list[str]) -> None:
        self.session.prefs.regroup(chosen)


class ChooserScreen(PageScreen):
    PAGE = Chooser
    BINDINGS = bindings("chooser", key("space,enter", "toggle", "show or hide", "show or hide"), MOVING)


class GroupingScreen(PageScreen):
    PAGE = Grouping
    BINDINGS = bindings(
        "grouping", key("space,enter", "toggle", "group by it, or not", "group by it"), MOVING
    )
