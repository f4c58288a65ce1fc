"""The table of runs as it is laid out: its columns, the order of its rows, and the part in view."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter

from tuimon.analysis.memo import Memo
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.report.wording.comparison import heading
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.labels import distinct_labels
from tuimon.ui.drawing.line import Action, Line
from tuimon.ui.pages.runs.columns import RunColumn, RunColumns
from tuimon.ui.pages.runs.history import Histories
from tuimon.ui.pages.runs.listing import Listing
from tuimon.ui.pages.runs.remarks import divider
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession

_WIDE = 110
_MOST_COLOURED = 8  # groups


class RunTable:
    """The laid-out table. `arrange` chooses columns and sorts rows; `show` works out the cells in view."""

    def __init__(
        self,
        session: ViewerSession,
        listing: Listing,
        sort_by: Callable[[str], object],
        on_open: Action,
        on_select: Action,
    ) -> None:
        self._session, self._listing, self._sort_by, self._memo = session, listing, sort_by, Memo()
        self.view = TableView(on_open, on_select)
        self.columns: list[RunColumn] = []
        self.rows: list[RunGroup] = []  # the ranked, those apart, and the hidden if they are asked for
        self.sort = "run"  # the id of the column that orders them
        self.colours: dict[str, str] = {}  # of a few groups while none is picked, by run id
        self.lines: list[Line] = []
        self._width = 0

    def arrange(self, width: int) -> None:
        listing, prefs, standings = self._listing, self._session.prefs, self._listing.standings
        hidden = listing.hidden if listing.with_hidden else []
        self._width, self.colours = width, self._group_colours()
        self.columns = self._choose_columns([*standings.ranked, *standings.apart, *hidden])
        comparison, orders = standings.comparison, {column.id: column.order for column in self.columns}
        ranking = f"metric {comparison.metric}" if comparison else None
        usual = ranking if comparison and comparison.better and ranking else "run"
        self.sort = prefs.sort if orders.get(prefs.sort) else usual

        def in_order() -> list[RunGroup]:
            if self.sort == ranking and not prefs.reverse:
                return [*standings.ranked, *standings.apart]
            return [*self._sorted(standings.ranked), *self._sorted(standings.apart)]

        inputs = standings, self.sort, prefs.reverse, self._session.frame
        self.rows = [*self._memo.get("rows", in_order, inputs), *hidden]
        contents = prefs.is_grouped, tuple(orders), len(self.rows), len(standings.apart), width
        self._memo.get("widths", self.view.forget_widths, contents)  # only when those change

    def show(self, height: int) -> None:
        """A divider stays in view for as long as the rows below it do."""
        dividers = self._dividers() if height > 4 else {}
        columns = {column.id: self._table_column(column) for column in self.columns}
        pinned = columns.pop("alerts", None)
        self.view.update(list(columns.values()), len(self.rows), self._width, height - len(dividers), pinned)
        self.lines, shown = list(self.view.lines), self.view.shown
        for first, text in sorted(dividers.items(), reverse=True):
            self.lines.insert(1 + min(max(first - shown.start, 0), len(shown)), divider(text, self._width))

    def _dividers(self) -> dict[int, str]:
        """By the row before which each stands."""
        listing, standings, dividers = self._listing, self._listing.standings, {}
        if standings.apart and standings.comparison:
            lack = heading(standings.comparison)
            dividers[len(standings.ranked)] = f"{len(standings.apart):,} with no {lack}"
        if listing.with_hidden and (hidden := len(listing.hidden)):
            dividers[len(self.rows) - hidden] = f"{hidden:,} hidden; h brings one back"
        return dividers

    def _group_colours(self) -> dict[str, str]:
        prefs, rows = self._session.prefs, self._listing.standings.ranked
        if prefs.picked or not prefs.is_grouped or len(rows) > _MOST_COLOURED:
            return {}
        by_name = self._by_name(rows)
        return {run.id: palette.of_run(slot)[1] for slot, row in enumerate(by_name) for run in row.runs}

    def _choose_columns(self, rows: Sequence[RunGroup]) -> list[RunColumn]:
        """The most telling first, so that a narrow screen has them."""
        session, listing, width = self._session, self._listing, self._width
        prefs, baseline, comparison = session.prefs, session.baseline, listing.standings.comparison
        has_eta = any(assessment.eta for assessment in session.frame.assessments.values())
        has_jobs = any(run.job for run in session.runs)
        crowded = (
            (listing.troubles and has_eta) or prefs.is_grouped or baseline or has_jobs or not listing.metrics
        )
        make = RunColumns(session, listing, width, brief=bool(crowded) and width < _WIDE)
        metrics = [make.metric(metric) for metric in listing.metrics] or [make.own_metric()]
        settings = [make.setting(key) for key in self._setting_keys()]
        early = len(metrics) if prefs.columns is not None else 2 if width > _WIDE else 1
        names, room = sorted({row.name for row in rows}), max(width // 4, 8)
        labels = self._memo.get(
            "labels", lambda: dict(zip(names, distinct_labels(names, room), strict=True)), (names, room)
        )
        return [
            make.name(labels, self.colours),
            make.state(),
            make.progress(),
            *([make.eta()] if has_eta else []),
            *([make.job()] if has_jobs else []),
            *([make.difference(comparison.metric, baseline)] if baseline and comparison else []),
            metrics[0],
            self._history(),
            *metrics[1:early],
            *settings[:1],
            *([make.note()] if prefs.notes else []),
            *metrics[early:],
            *settings[1:],
            *([make.alerts()] if listing.troubles else []),
        ]

    def _setting_keys(self) -> list[str]:
        """Of groups, those in which their runs agree; a single one is the group's name already."""
        differing = self._listing.settings.differing
        if not self._session.prefs.is_grouped:
            return differing
        shared = {key for row in self._listing.standings.ranked for key in row.config}
        return [key for key in differing if key in shared] if len(shared) > 1 else []

    def _history(self) -> RunColumn:
        standings, metric = self._listing.standings, next(iter(self._listing.metrics), None)
        look = metric, min(max((self._width - 48) // 4, 6), 36), self._session.prefs.smoothing
        rows = [*standings.ranked, *standings.apart]
        return RunColumn("history", "", self._memo.call(Histories, rows, *look, also=standings).line)

    def _table_column(self, column: RunColumn) -> TableColumn:
        marked, arrow = column.id == self.sort, "↑" if self._session.prefs.reverse else "↓"
        title = f"{column.title} {arrow}" if marked else column.title
        sort = partial(self._sort_by, column.id) if column.order else None
        return TableColumn(title, lambda row: column.cell(self.rows[row]), column.right, 60, sort, marked)

    def _sorted(self, rows: Sequence[RunGroup]) -> list[RunGroup]:
        """Rows that lack the figure come last either way, and equal ones are in the order of their names."""
        order = next(column.order for column in self.columns if column.id == self.sort)
        ranks = [(order(row) if order else None, row) for row in self._by_name(rows)]
        known = [pair for pair in ranks if pair[0] is not None]
        known.sort(key=itemgetter(0), reverse=self._session.prefs.reverse)
        return [row for _, row in known] + [row for rank, row in ranks if rank is None]

    def _by_name(self, rows: Sequence[RunGroup]) -> list[RunGroup]:
        return sorted(rows, key=lambda row: self._listing.settings.places[row.runs[0].id])
