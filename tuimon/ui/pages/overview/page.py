"""Is the run fine, and when is it done? Progress above, a panel for each split, notices below."""

from functools import partial
from itertools import chain

from tuimon.model.series import matching
from tuimon.report import phrases
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, beside, clickable, gap, join, words
from tuimon.ui.drawing.palette import ink
from tuimon.ui.drawing.shapes import box, placeholder
from tuimon.ui.page import Page, Search
from tuimon.ui.pages.overview import layout
from tuimon.ui.pages.overview.charts import Charts, basis, superseded_ahead
from tuimon.ui.pages.overview.layout import GridRow
from tuimon.ui.pages.overview.metric import Painter
from tuimon.ui.pages.overview.panels import MetricEntry, Panel, begins_folded, panels
from tuimon.ui.parts import notices
from tuimon.ui.parts.gpus import gpu_lines
from tuimon.ui.parts.header import progress_lines, title_line
from tuimon.ui.parts.table import Scroll
from tuimon.ui.state.preferences import toggle
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import LOG_SCALE, MOVING, SMOOTHING, bindings, either_way, key
from tuimon.ui.widgets.page_screen import PageScreen

_BETWEEN = 3
_PAGE_ROWS = 10
_LEAST_FOR_PANELS = 3


class Overview(Page):
    """The first screen of a run: its panels, the part of each in view, and the selected metric."""

    name = "overview"
    search: Search

    def __init__(self, session: ViewerSession, opener: Page | None = None) -> None:
        super().__init__(session)
        self.search = Search(session.prefs.filter)
        self._charts = Charts(session)
        self._top: list[Line] = []
        self._bottom: list[Line] = []
        self._panels: tuple[Panel, ...] = ()
        self._entries: list[MetricEntry] = []
        self._chosen: MetricEntry | None = None  # by the user; until then the first is selected
        self._selected: MetricEntry | None = None
        self._arrangement = layout.Arrangement(cards=False, across=1)
        self._panel_scroll = Scroll()
        self._row_scrolls: dict[str | None, Scroll] = {}
        self._in_view: list[tuple[Panel, list[GridRow]]] = []

    def update(self) -> None:
        session, run, prefs = self.session, self.session.run, self.session.prefs
        prefs.filter = self.search.text
        if self._charts.basis != basis(session):
            self._charts = Charts(session)
        self._top, self._bottom = self._header(), self._foot()
        self.room = self.height - len(self._top) - len(self._bottom)
        logged = {**run.shown, **matching(superseded_ahead(run), run.globs)}
        metrics = tuple((series.split, series.name) for series in logged.values())
        self._panels = panels(metrics, self.search.text, tuple(prefs.pins), tuple(prefs.folds))
        self._entries = [entry for panel in self._panels for entry in panel.entries]
        self.search.matches, self.search.total = len(self._entries if prefs.filter else metrics), len(metrics)
        self._selected = self._find(self._chosen)
        if self._selected and self.room >= _LEAST_FOR_PANELS:
            self._scroll_to(self._selected)

    def draw(self) -> list[Line]:
        session, top, bottom = self.session, self._top, self._bottom
        if not session.run.id:
            reasons = [problem.text for problem in session.frame.snapshot.problems]
            waiting = "\n\n".join([f"waiting for {' and '.join(session.paths)}", *reasons])
            return [top[0], *placeholder(waiting, self.width, self.height - 1)]
        if self.room < _LEAST_FOR_PANELS:
            return [
                *top[:2],
                *bottom[-1:],
                *([gap(1), Span(text)] for text in phrases.figures(session.run, 3)),
            ]
        if not self._selected:
            why = "no metric matches the filter" if self.search.total else "no metrics yet"
            empty = box(
                placeholder(why, self.inner, self.room - 2), self.width, self.room, [], [], self.tabs()
            )
            return [*top, *empty, *bottom]
        return [*top, *self._draw_panels(), *bottom]

    def move(self, by: int) -> None:
        rows = [row for panel in self._panels for row in self._arrangement.grid(panel)]
        if self._selected:
            place = next(place for place, row in enumerate(rows) if self._selected in row)
            row = rows[min(max(place + by, 0), len(rows) - 1)]
            self._chosen = row[min(rows[place].index(self._selected), len(row) - 1)]

    def move_pages(self, by: int) -> None:
        self.move(by * _PAGE_ROWS)

    def move_across(self, by: int) -> None:
        if self._selected:
            place = self._entries.index(self._selected) + by
            self._chosen = self._entries[min(max(place, 0), len(self._entries) - 1)]

    def open(self, entry: MetricEntry | None = None) -> None:
        """The chart of this metric or the selected one. A folded group unfolds."""
        self._chosen = self._selected = entry = entry or self._selected
        if entry and entry.members:
            self.fold()
        elif entry:
            metrics = [(other.split, other.name) for other in self._entries if not other.members]
            self.session.open_page("chart", metric=(entry.split, entry.name), others=metrics)

    def pin(self) -> None:
        self._chosen = self._selected
        if self._chosen and not self._chosen.members:
            toggle(self.session.prefs.pins, self._chosen.key)

    def fold(self) -> None:
        self._chosen = self._selected
        if self._chosen and self._chosen.group:
            toggle(self.session.prefs.folds, self._chosen.group)
        else:
            self.session.message = "no other metric here shares its prefix"

    def fold_all(self) -> None:
        """Unfolds them all once they are all folded."""
        groups = {entry.group: bool(entry.members) for entry in self._entries if entry.group}
        fold = not all(groups.values())
        self.session.prefs.folds = [group for group in groups if begins_folded(group) != fold]

    def _header(self) -> list[Line]:
        session, run, width = self.session, self.session.run, self.width
        assessment = session.assessment(run)
        lines = [
            title_line(run, assessment, width),
            *progress_lines(run, assessment, session.frame.now, width),
        ]
        legend = [
            [Span(f"{pick.letter} ━ ", ink(pick.colour, bold=True)), Span(pick.run.name)]
            for pick in session.compared
        ]
        return [*lines, [gap(1), *as_many_as_fit(legend, width - 2, gap(3))]] if legend else lines

    def _foot(self) -> list[Line]:
        """What stands under the panels, which get the room that it leaves."""
        session, width, height = self.session, self.width, self.height
        wrong = [*notices.of_run(session, session.run), *notices.of_sources(session)]
        for_gpus = height // 24 + (1 if height > 14 else 0)
        return [
            *gpu_lines(session.gpus(session.run), width, for_gpus, partial(session.open_page, "gpus/ranks")),
            *notices.first_few(session, wrong, width, max(height // 7, 1)),
        ]

    def _find(self, chosen: MetricEntry | None) -> MetricEntry | None:
        """The chosen metric, wherever a pin or a fold has moved it; or else the first."""
        same = (entry for entry in self._entries if chosen and entry.key == chosen.key)
        its_group = (
            entry for entry in self._entries if chosen and chosen.group and entry.group == chosen.group
        )
        return next(chain(same, its_group, self._entries), None)

    def _scroll_to(self, selected: MetricEntry) -> None:
        """Choose the panels in view, and the rows in view of each."""
        every, comparing = self._panels, bool(self.session.compared)
        self._arrangement = arrangement = layout.arrange(every, self.inner, self.room, comparing=comparing)
        self._panel_scroll.index = [selected in panel.entries for panel in every].index(True)
        places = self._panel_scroll.fit(len(every), layout.panels_in_view(every, arrangement, self.room))
        shown = every[places.start : places.stop]
        grids = [arrangement.grid(panel) for panel in shown]
        counts, self._in_view = layout.rows_in_view(grids, arrangement, self.room), []
        for panel, grid, count in zip(shown, grids, counts, strict=True):
            scroll = self._row_scrolls.setdefault(panel.split, Scroll())
            scroll.index = next((place for place, row in enumerate(grid) if selected in row), scroll.index)
            self._in_view.append((panel, [grid[row] for row in scroll.fit(len(grid), count)]))

    def _draw_panels(self) -> list[Line]:
        rows, arrangement = [row for _, grid in self._in_view for row in grid], self._arrangement
        heights = iter(layout.heights(rows, arrangement, self.room - 2 * len(self._in_view)))
        row_width = None if arrangement.cards else self._share_of_width(arrangement.across)
        painter = Painter(self._charts, self.session, list(chain(*rows)), row_width)
        hidden = self._panel_scroll.hidden
        foot = join([words(f"↕ {phrases.count(hidden, 'more split')}" if hidden else ""), self.tabs()])
        lines: list[Line] = []
        for panel, grid in self._in_view:
            body = [line for row in grid for line in self._draw_row(painter, row, next(heights))]
            corner, is_last = self._corner(panel, list(chain(*grid)), painter), panel is self._in_view[-1][0]
            lines += box(
                body, self.width, len(body) + 2, painter.title(panel), corner, foot if is_last else []
            )
        return lines

    def _draw_row(self, painter: Painter, row: GridRow, height: int) -> list[Line]:
        cards, across = self._arrangement
        width, cells = self._share_of_width(len(row) if cards or row[0].members else across), []
        for entry in row:
            lines = painter.paint(entry, entry == self._selected, width, height)
            cells.append([clickable(line, partial(self.open, entry)) for line in lines])
        return beside(cells, _BETWEEN)

    def _corner(self, panel: Panel, in_view: list[MetricEntry], painter: Painter) -> Line:
        first, count = panel.entries.index(in_view[0]) + 1, len(panel.entries)
        place = f"{first:,}–{first + len(in_view) - 1:,} of {count:,}" if len(in_view) < count else ""
        return join(
            map(words, (place, "log" if self.session.prefs.log else "", painter.smoothing_of(in_view)))
        )

    def _share_of_width(self, across: int) -> int:
        return max((self.inner + _BETWEEN) // across - _BETWEEN, 1)


class OverviewScreen(PageScreen):
    PAGE = Overview
    BINDINGS = bindings(
        "overview",
        key("enter", "open", "chart of the metric", "chart"),
        MOVING,
        either_way("left,shift+tab", "right,tab", "move_across", "previous/next metric", ""),
        key("p", "pin", "pin it to the top"),
        key("f", "fold", "fold its group"),
        key("F", "fold_all", "fold all groups"),
        SMOOTHING,
        LOG_SCALE,
    )
