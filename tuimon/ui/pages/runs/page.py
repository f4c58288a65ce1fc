"""The live table of runs: rank, group and filter them, open one, or pick some to compare."""

from collections.abc import Sequence
from functools import partial

from tuimon.analysis.curves.axes import usable_axes
from tuimon.analysis.memo import Memo
from tuimon.analysis.sweep.comparison import Comparison, laggard
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.model.run import Run
from tuimon.report import compare
from tuimon.report.wording.comparison import axis_name, reading
from tuimon.ui.drawing.line import Line, Span, join
from tuimon.ui.drawing.palette import ACCENT, MUTED, PLAIN, of_run
from tuimon.ui.drawing.shapes import box
from tuimon.ui.page import Page, Question
from tuimon.ui.pages.runs import remarks
from tuimon.ui.pages.runs.columns import note_of
from tuimon.ui.pages.runs.listing import BEHIND, Listing
from tuimon.ui.pages.runs.preview import PreviewChart
from tuimon.ui.pages.runs.table import RunTable
from tuimon.ui.parts import saving
from tuimon.ui.parts.health import notices
from tuimon.ui.state.preferences import remember
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import FIGURE, LOG_SCALE, MOVING, bindings, either_way, key
from tuimon.ui.widgets.page_screen import PageScreen

_MOST_PICKED_AT_ONCE = 26
_LEAST_FOR_FOOT = 10  # rows
_WIDTH_FOR_ALL_HINTS = 120
_UNRANKED = "these runs share no metric to compare them by: m chooses one"


class Runs(Page):
    """The runs that the filter leaves, in the table's order. The selected row holds the run in focus."""

    name = "runs"
    can_search = True

    def __init__(self, session: ViewerSession, opener: Page | None = None) -> None:
        super().__init__(session)
        self._listing = Listing(session, self.search)
        self._table = RunTable(session, self._listing, self.sort_by, self.open, partial(self.move, 0))
        self.scroll = self._table.view
        self._preview, self._memo = PreviewChart(session), Memo()
        self._inside: list[Line] = []  # of the box
        self._below: list[Line] = []
        self._moved = opener is not None  # until then the top row is selected, whichever run comes to it

    def update(self) -> None:
        listing, table = self._listing, self._table
        listing.update()
        table.arrange(self.inner)
        self._follow_focus()
        has_foot = self.height >= _LEAST_FOR_FOOT
        self._below = self._notices() if has_foot else []
        self.room -= len(self._below)
        told = self._verdict() if has_foot else []
        table.show(self.room - len(told))
        if has_foot and self._troubles_out_of_view():
            table.show(self.room - len(told) - 1)
            told = [self._troubles_out_of_view(), *told]
        spare = self.room - len(table.lines) - len(told)
        chart = self._preview.lines(listing.standings, table.colours, self.inner, spare)
        self._inside = [*table.lines, *told, *chart]

    def draw(self) -> list[Line]:
        corner = join([self.scroll.position(), *self._readings()])
        boxed = box(self._inside, self.width, self.room + 2, [Span("runs", ACCENT)], corner, self.tabs())
        return [self.top_line(self.width), *boxed, *self._below]

    def top_line(self, width: int) -> Line:
        session, hidden = self.session, len(self._listing.hidden)
        return self._memo.call(remarks.title, session, hidden, width, also=session.frame)

    def runs_in_view(self) -> Sequence[Run]:
        shown = self.scroll.shown
        return [run for row in self._table.rows[shown.start : shown.stop] for run in row.runs]

    def hints(self) -> dict[str, str]:
        spare = ["←", "m", "K", "v"] if self._listing.standings.comparison else ["v", "G", "K", "T", "F"]
        hidden = dict.fromkeys(spare if self.width < _WIDTH_FOR_ALL_HINTS else (), "")
        return hidden | ({"G": "ungroup"} if self.session.prefs.is_grouped else {})

    def move(self, by: int) -> None:
        self.scroll.move(by)
        if row := self._row:
            self.session.focus, self._moved = row.runs[0].id, True

    def next_trouble(self) -> None:
        rows, index = self._table.rows, self.scroll.index
        troubled = [place for place, row in enumerate(rows) if set(self._listing.troubles_of(row)) - {BEHIND}]
        if troubled:
            self.move(next((place for place in troubled if place > index), troubled[0]) - index)
        else:
            self.session.message = "no listed run has an alert"

    def open(self) -> None:
        self.move(0)
        self.session.open_page("overview")

    def open_chart(self) -> None:
        """Open the chart of the picked runs, or else of the first that are listed."""
        if not (comparison := self._listing.standings.comparison) or not comparison.values:
            self.session.message = _UNRANKED
            return
        if not self.session.prefs.picked:
            self.pick_all()
        self.move(0)
        logged = {key: series for run in comparison.values for key, series in run.shown.items()}
        others = {key: (series.split, series.name) for key, series in logged.items()}
        if comparison.metric in others:
            self.session.open_page("chart", metric=others[comparison.metric], others=list(others.values()))

    def pick(self) -> None:
        if row := self._row:
            self.session.prefs.toggle_pick(*(run.id for run in row.runs))
            self.move(1)

    def pick_all(self) -> None:
        prefs, first = self.session.prefs, self._listed[:_MOST_PICKED_AT_ONCE]
        prefs.picked = (
            {} if prefs.picked else {run.id: slot for slot, row in enumerate(first) for run in row.runs}
        )

    def sort_by(self, id: str = "") -> None:
        """Sort by a column. The one that it is sorted by already, or none, reverses the order."""
        prefs, self._moved = self.session.prefs, False
        prefs.sort, prefs.reverse = id or prefs.sort, id in ("", self._table.sort) and not prefs.reverse

    def sort_by_next(self, by: int) -> None:
        ids = [column.id for column in self._table.columns if column.order]
        if 0 <= (place := ids.index(self._table.sort) + by) < len(ids):
            self.sort_by(ids[place])

    def next_axis(self) -> None:
        axes, now = usable_axes(self.session.run) or ["step"], self._listing.standings.x
        self.session.prefs.axis = axes[(axes.index(now) + 1) % len(axes)] if now in axes else "step"

    def choose_metrics(self) -> None:
        self.session.open_page("chooser", chosen=list(self._listing.metrics))

    def choose_groups(self) -> None:
        self.session.open_page("grouping")

    def toggle_seeds(self) -> None:
        runs = self._listing.visible
        if self.session.prefs.is_grouped or len(self._listing.settings.grouper(seeds=True)(runs)) < len(runs):
            self.session.prefs.toggle_seeds()
        else:
            self.session.message = "no runs differ only in their seed; K groups them by config keys"

    def toggle_baseline(self) -> None:
        if row := self._row:
            prefs = self.session.prefs
            prefs.baseline = "" if any(run.id == prefs.baseline for run in row.runs) else row.runs[0].id

    def hide(self) -> None:
        """Hide the selected row, or bring it back."""
        if not (row := self._row):
            return
        if row.runs[0].id not in self.session.prefs.hidden:
            self.move(-1 if row is self._table.rows[-1] else 1)
        self.session.prefs.toggle_hidden([run.id for run in row.runs])
        remember(self.session.paths, self.session.prefs)

    def list_hidden(self) -> None:
        self._listing.with_hidden = bool(self._listing.hidden) and not self._listing.with_hidden
        if not self._listing.hidden:
            self.session.message = "no run is hidden"

    def write_note(self) -> None:
        if row := self._row:
            self.move(0)
            self.question = Question(
                f"note on {row.name}", note_of(self.session, row), partial(self._keep_note, row)
            )

    def save_table(self, kind: str = "md") -> None:
        if not (comparison := self._comparison_to_save()):
            return
        shortest = laggard(comparison, lambda run: self.session.assessment(run).state)
        text = compare.as_markdown(comparison, shortest) if kind == "md" else compare.as_csv(comparison)
        self.session.message = saving.save(comparison.metric, kind, text.encode())

    def save_figure(self, kind: str = "png") -> None:
        """Save a figure of the picked rows, or else of all, in the table's order and colours."""
        from tuimon.report.figure.panels import FigureLook

        session, prefs = self.session, self.session.prefs
        if not (comparison := self._comparison_to_save()):
            return
        picked = [row for row in self._listed if any(run.id in prefs.picked for run in row.runs)]
        colours = self._table.colours | {id: of_run(slot)[1] for id, slot in prefs.picked.items()}
        look = FigureLook(
            comparison.x, prefs.smoothing, prefs.log, prefs.log_x, baseline=session.baseline, colours=colours
        )
        saving.save_figure(session, picked or self._listed, [comparison.metric], look, kind)

    def _comparison_to_save(self) -> Comparison | None:
        """If there is none, the footer says why. A file must not hold a verdict that the screen withholds."""
        if any(run.loaded < 1 for run in self.session.runs):
            self.session.message = "nothing is saved until all runs are loaded"
            return None
        if not self._listing.standings.comparison:
            self.session.message = _UNRANKED
        return self._listing.standings.comparison

    @property
    def _row(self) -> RunGroup | None:
        return self._table.rows[self.scroll.index] if self._table.rows else None

    @property
    def _listed(self) -> list[RunGroup]:
        """The rows without the hidden runs."""
        standings = self._listing.standings
        return self._table.rows[: len(standings.ranked) + len(standings.apart)]

    def _follow_focus(self) -> None:
        session, rows = self.session, self._table.rows
        holders = (place for place, row in enumerate(rows) for run in row.runs if run.id == session.focus)
        self.scroll.index = next(holders, 0) if self._moved else 0
        if self._row:
            session.focus = self._row.runs[0].id

    def _notices(self) -> list[Line]:
        session = self.session
        wrong = [*notices.of_sources(session), *notices.of_run(session, session.run)]
        return [*remarks.of_selected(session, self._row), *notices.first_few(session, wrong, self.width, 2)]

    def _verdict(self) -> list[Line]:
        judged = self._listing.standings, self.session, self.inner
        return self._memo.call(remarks.verdict_lines, *judged, also=self.session.frame)

    def _troubles_out_of_view(self) -> Line:
        rows, shown = self._table.rows, self.scroll.shown
        away = [*rows[: shown.start], *rows[shown.stop :]] if self._listing.troubles else []
        return remarks.out_of_view(self._listing, away, self.next_trouble)

    def _readings(self) -> list[Line]:
        """Which values are shown, and the keys to the others."""
        prefs, comparison = self.session.prefs, self._listing.standings.comparison
        is_level = bool(comparison and prefs.level)
        now = "best" if prefs.best and not prefs.level else "last"
        others = [("b", "last" if now == "best" else "best", prefs.toggle_best)]
        if comparison:
            now = f"at {reading(comparison)}" if is_level else now
            others.append(
                ("=", "last" if is_level else f"at equal {axis_name(comparison)}", prefs.toggle_level)
            )
        keys = (
            [Span(sign, ACCENT, action), Span(f" {word}", MUTED, action)] for sign, word, action in others
        )
        return [[Span(now, PLAIN, prefs.toggle_best)], *keys]

    def _keep_note(self, row: RunGroup, text: str) -> None:
        prefs = self.session.prefs
        notes = prefs.notes | {run.id: text.strip() for run in row.runs}
        prefs.notes = {id: note for id, note in notes.items() if note}
        remember(self.session.paths, prefs)


class RunsScreen(PageScreen):
    PAGE = Runs
    BINDINGS = bindings(
        "runs",
        key("enter", "open", "open the run", "open"),
        key("space", "pick", "pick it, to compare", "pick"),
        key("A", "pick_all", "pick all listed, or none"),
        key("v", "open_chart", "compare them on a chart", "chart"),
        key("G", "toggle_seeds", "group seeds: find the winner", "seeds"),
        key("K", "choose_groups", "group by config keys", "group"),
        key("B", "toggle_baseline", "make it the baseline, or not"),
        key("T", "save_table", "save the table as Markdown", "table"),
        key("C", "page('save_table', 'csv')", "save the table as CSV"),
        FIGURE,
        either_way("left", "right", "sort_by_next", "sort by previous/next column", "← →", "sort"),
        key("o", "sort_by", "reverse the order"),
        key("b", "session.prefs.toggle_best", "best or last values"),
        key("=", "session.prefs.toggle_level", "at an equal step, or last"),
        key("x", "next_axis", "equal step, time, tokens…"),
        key("m", "choose_metrics", "choose metrics", "metrics"),
        key("h", "hide", "hide it, or bring it back"),
        key("H", "list_hidden", "list the hidden runs"),
        key("n", "write_note", "write a note on it"),
        key("N", "next_trouble", "next run with an alert"),
        LOG_SCALE,
        MOVING,
    )
