"""The live table of runs: sort it, filter it, open a run or pick some to compare."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from tuimon.analysis.metrics.configs import differing, flatten, spell
from tuimon.analysis.metrics.importance import headline
from tuimon.model.run import Run
from tuimon.report import phrases
from tuimon.text import in_natural_order
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, join, shorten, spread, words
from tuimon.ui.drawing.palette import ACCENT, BOLD, MUTED, ink
from tuimon.ui.drawing.shapes import box
from tuimon.ui.page import Page, Search
from tuimon.ui.pages.runs.columns import RunColumn, RunColumns
from tuimon.ui.pages.runs.preview import preview
from tuimon.ui.parts import notices
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import LOG_SCALE, MOVING, bindings, either_way, key
from tuimon.ui.widgets.page_screen import PageScreen

_MOST_PICKED_AT_ONCE = 26
_LONGEST_SETTING = 12  # longer ones are mostly paths and names, which differ in every run and explain nothing
_VOTING_RUNS = 20  # on the main metrics


class Runs(Page):
    """The runs that the filter leaves, in the table's order. The selected one is the run in focus."""

    name = "runs"
    search: Search

    def __init__(self, session: ViewerSession, opener: Page | None = None) -> None:
        super().__init__(session)
        self.search = Search()
        self.scroll = self._table = TableView(self.open, partial(self.move, 0))
        self._metrics: list[str] = []
        self._columns: list[RunColumn] = []
        self._listed: list[Run] = []
        self._below: list[Line] = []
        self._moved = opener is not None  # until then the top row is selected, whichever run comes to it
        self._sources: object = None  # the configs from which the next two were made
        self._configs: dict[str, dict[str, Any]] = {}
        self._differing: list[str] = []

    def update(self) -> None:
        session = self.session
        self._note_configs()
        self._metrics = self._choose_metrics()
        self._columns = self._choose_columns()
        self._listed = self._sorted(self.search.narrow(session.runs, self._described))
        ids = [run.id for run in self._listed]
        self._table.index = ids.index(session.focus) if self._moved and session.focus in ids else 0
        session.focus = ids[self._table.index] if ids else session.focus
        wrong = [*notices.of_sources(session), *notices.of_run(session, session.run)]
        self._below = notices.first_few(session, wrong, self.width, 2) if self.height > 9 else []
        self.room -= len(self._below)
        self._table.update(list(map(self._table_column, self._columns)), len(ids), self.inner, self.room)

    def draw(self) -> list[Line]:
        session, table = self.session, self._table.lines
        lines = [*table, *preview(session, self._listed, self._metrics, self.inner, self.room - len(table))]
        values = Span("best" if session.prefs.best else "last", MUTED, self.toggle_best)
        corner = join([self._table.position(), [values]])
        boxed = box(lines, self.width, self.room + 2, [Span("runs", ACCENT)], corner, self.tabs())
        return [self._title(), *boxed, *self._below]

    def runs_in_view(self) -> Sequence[Run]:
        return self._listed[self._table.shown.start : self._table.shown.stop]

    def hints(self) -> dict[str, str]:
        return {"b": "last" if self.session.prefs.best else "best"}

    def move(self, by: int) -> None:
        self._table.move(by)
        if self._listed:
            self.session.focus, self._moved = self._listed[self._table.index].id, True

    def open(self) -> None:
        self.move(0)
        self.session.open_page("overview")

    def pick(self) -> None:
        if self._listed:
            self.session.prefs.toggle_pick(self._listed[self._table.index].id)
            self.move(1)

    def pick_all(self) -> None:
        prefs, first = self.session.prefs, self._listed[:_MOST_PICKED_AT_ONCE]
        prefs.picked = {} if prefs.picked else {run.id: slot for slot, run in enumerate(first)}

    def sort_by(self, id: str = "") -> None:
        """The column that it is sorted by already, or none, reverses the order."""
        prefs, self._moved = self.session.prefs, False
        prefs.sort, prefs.reverse = id or prefs.sort, id in ("", prefs.sort) and not prefs.reverse

    def sort_by_next(self, by: int) -> None:
        ids, now = [column.id for column in self._columns if column.order], self.session.prefs.sort
        place = (ids.index(now) if now in ids else 0) + by
        if 0 <= place < len(ids):
            self.sort_by(ids[place])

    def toggle_best(self) -> None:
        self.session.prefs.best = not self.session.prefs.best

    def choose_metrics(self) -> None:
        self.session.open_page("chooser", chosen=list(self._metrics))

    def _title(self) -> Line:
        session, assessed = self.session, self.session.frame.assessments
        states = Counter(
            assessed[run.id].state for run in session.runs if run.loaded == 1 and run.id in assessed
        )
        left = [gap(1), Span(shorten(" ".join(session.paths), self.width // 4), BOLD)]
        for state, count in states.most_common():
            glyph, colour = palette.of_state(state)
            left += [gap(2), Span(f"{glyph} {count} {state}", ink(colour))]
        loading = len(session.runs) - states.total()
        total = [
            words(f"loading {loading}" if loading else ""),
            words(phrases.count(len(session.runs), "run")),
        ]
        return spread(left, [*join(total), gap(1)], self.width)

    def _note_configs(self) -> None:
        runs = self.session.runs
        sources = [(run.id, id(run.config) if run.config else 0) for run in runs]
        if sources != self._sources:
            self._sources, self._configs = sources, {run.id: dict(flatten(run.config)) for run in runs}
            self._differing = sorted(differing(list(self._configs.values())), key=self._is_long)

    def _is_long(self, setting: str) -> bool:
        return any(len(spell(config.get(setting))) > _LONGEST_SETTING for config in self._configs.values())

    def _choose_metrics(self) -> list[str]:
        """The user's choice, or else the main metrics that most runs have, evaluations first."""
        if self.session.prefs.columns is not None:
            return self.session.prefs.columns
        sample = [run for run in self.session.runs if run.series][:_VOTING_RUNS]
        votes = Counter(series.key for run in sample for series in headline(run, 4))
        return sorted(dict(votes.most_common(4)), key=lambda metric: metric.startswith("train"))[:3]

    def _choose_columns(self) -> list[RunColumn]:
        """The most telling first, so that a narrow screen has them."""
        make, assessments = RunColumns(self.session, self.inner), self.session.frame.assessments.values()
        metrics = [make.metric(metric) for metric in self._metrics]
        settings = [make.setting(setting, self._configs) for setting in self._differing]
        early = len(metrics) if self.inner > 110 or self.session.prefs.columns is not None else 1
        return [
            make.name(),
            make.state(),
            make.progress(),
            *([make.eta()] if any(assessment.eta for assessment in assessments) else []),
            *metrics[:1],
            *map(make.history, self._metrics[:1]),
            *metrics[1:early],
            *settings[:1],
            *([make.alerts()] if any(assessment.alerts for assessment in assessments) else []),
            *metrics[max(early, 1) :],
            *settings[1:],
        ]

    def _table_column(self, column: RunColumn) -> TableColumn:
        marked, arrow = column.id == self.session.prefs.sort, "↑" if self.session.prefs.reverse else "↓"
        title = f"{column.title} {arrow}" if marked else column.title
        sort = partial(self.sort_by, column.id) if column.order else None
        return TableColumn(title, lambda row: column.cell(self._listed[row]), column.right, 60, sort, marked)

    def _described(self, run: Run) -> str:
        """For the filter: its name, state, kinds of alert, and settings such as lr=0.01."""
        assessment, config = self.session.assessment(run), self._configs[run.id]
        settings = (f"{name}={spell(config[name])}" for name in self._differing if name in config)
        return " ".join([run.name, assessment.state, *(alert.kind for alert in assessment.alerts), *settings])

    def _sorted(self, runs: list[Run]) -> list[Run]:
        """Best first; runs that lack the figure come last either way."""
        prefs = self.session.prefs
        runs.sort(key=lambda run: in_natural_order(run.name))
        order = next((column.order for column in self._columns if column.id == prefs.sort), None)
        ranks = {run: order(run) if order else 0 for run in runs}
        ranked = sorted(
            (run for run in runs if ranks[run] is not None), key=ranks.__getitem__, reverse=prefs.reverse
        )
        return ranked + [run for run in runs if ranks[run] is None]


class RunsScreen(PageScreen):
    PAGE = Runs
    BINDINGS = bindings(
        "runs",
        key("enter", "open", "open the run", "open"),
        key("space", "pick", "pick it, to compare", "pick"),
        key("A", "pick_all", "pick all listed, or none"),
        MOVING,
        LOG_SCALE,
        either_way("left", "right", "sort_by_next", "sort by previous/next column", "← →", "sort"),
        key("o", "sort_by", "reverse the order"),
        key("b", "toggle_best", "last or best values"),
        key("m", "choose_metrics", "choose metrics", "metrics"),
    )
