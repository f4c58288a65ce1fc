"""Is the run fine, and when is it done? Progress above, a panel for each split, notices below."""

from functools import partial
from itertools import chain

from tuimon.analysis.memo import Memo
from tuimon.model.series import matching
from tuimon.report.wording import phrases
from tuimon.ui.drawing.labels import distinct_labels
from tuimon.ui.drawing.line import Line, Span, beside, clickable, gap, join, width_of, words
from tuimon.ui.drawing.palette import ink
from tuimon.ui.drawing.shapes import box, placeholder
from tuimon.ui.page import Page
from tuimon.ui.pages.overview import layout
from tuimon.ui.pages.overview.charts import Charts, basis, superseded_ahead
from tuimon.ui.pages.overview.layout import GridRow
from tuimon.ui.pages.overview.metric import Painter
from tuimon.ui.pages.overview.panels import (
    MetricEntry,
    Panel,
    begins_folded,
    panels,
    partners_in,
    ranked_entries,
)
from tuimon.ui.parts.charts import curves
from tuimon.ui.parts.hardware.gpus import gpu_lines
from tuimon.ui.parts.health import notices
from tuimon.ui.parts.health.card import card_lines
from tuimon.ui.parts.health.header import progress_lines, title_line
from tuimon.ui.parts.table import Scroll
from tuimon.ui.state.preferences import toggle
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import LOG_SCALE, MOVING, SMOOTHING, bindings, either_way, flag, key
from tuimon.ui.widgets.page_screen import PageScreen

_BETWEEN = 3
_PAGE_ROWS = 10
_LEAST_FOR_PANELS = 3
_LEAST_FOR_GPUS = 15  # rows, from which they get a line
_ROWS_A_GPU_LINE, _ROWS_A_NOTICE = 24, 7


class Overview(Page):
    """The first screen of a run: its panels, the part of each in view, and the selected metric."""

    name = "overview"
    can_search = True
    _charts: Charts

    def __init__(self, session: ViewerSession, opener: Page | None = None) -> None:
        super().__init__(session)
        self.search.text = session.prefs.filter
        self._top: list[Line] = []
        self._bottom: list[Line] = []
        self._memo = Memo()
        self._entries: list[MetricEntry] = []
        self._chosen: MetricEntry | None = None  # by the user; until then the first is selected
        self._selected: MetricEntry | None = None
        self._arrangement = layout.Arrangement()
        self._panel_scroll = Scroll()
        self._row_scrolls: dict[str | None, Scroll] = {}
        self._in_view: list[tuple[Panel, list[GridRow]]] = []

    def update(self) -> None:
        session = self.session
        session.prefs.filter = self.search.text
        self._charts = self._memo.get("charts", partial(Charts, session), basis(session))
        self._top, self._bottom = self._header(), self._foot()
        self.room = self.height - len(self._top) - len(self._bottom)
        self._arrange()
        self._entries = [entry for panel in self._arrangement.panels for entry in panel.entries]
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
            figures = [[gap(1), Span(text)] for text in phrases.figures(session.run, 3)]
            return [*top[:2], *bottom[-1:], *figures]
        if not self._selected:
            why = "no metric matches the filter" if self.search.total else "no metrics yet"
            empty = box(
                placeholder(why, self.inner, self.room - 2), self.width, self.room, [], [], self.tabs()
            )
            return [*top, *empty, *bottom]
        hidden = self._panel_scroll.hidden
        foot = join([words(f"↕ {phrases.count(hidden, 'more split')}" if hidden else ""), self.tabs()])
        # While a run is silent, only the header changes.
        view = self._in_view, self._arrangement, self._selected, self.width, self.room
        inputs = self._charts, session.run.series, session.run.step, view, [span.text for span in foot]
        return [*top, *self._memo.get("panels", partial(self._draw_panels, foot), inputs), *bottom]

    def move(self, by: int) -> None:
        rows = [row for panel in self._arrangement.panels for row in self._arrangement.grid(panel)]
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
            charted = [other for other in self._entries if not other.members]
            metrics = [(split, other.name) for other in charted for split in (other.split, *other.partners)]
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
            title_line(run, assessment, session.frame.now, width),
            *progress_lines(run, assessment, session.frame.now, width),
            *card_lines(session, width, self.height),
        ]
        return [*lines, self._legend()] if session.compared else lines

    def _legend(self) -> Line:
        """The letter of each run or group that is compared."""
        picks = {pick.run: pick for pick in self.session.compared}
        groups = self.session.groups(list(picks))
        labels, line = distinct_labels([group.name for group in groups], self.width // 3), [gap(1)]
        for place, (group, label) in enumerate(zip(groups, labels, strict=True)):
            _, letter, colour = picks[group.runs[0]]
            part = [Span(f"{letter} ━ ", ink(colour, bold=True)), Span(label), gap(3)]
            more = words(f"+{len(groups) - place}")
            if width_of([*line, *part, *more]) > self.width:
                return [*line, *more]
            line += part
        return line

    def _foot(self) -> list[Line]:
        """What stands under the panels, which get the room that it leaves."""
        session, width, height = self.session, self.width, self.height
        wrong = [*notices.beside_card(session, session.run), *notices.of_sources(session)]
        for_gpus = height // _ROWS_A_GPU_LINE + (1 if height >= _LEAST_FOR_GPUS else 0)
        return [
            *gpu_lines(session.gpus(session.run), width, for_gpus, partial(session.open_page, "hardware")),
            *notices.first_few(session, wrong, width, max(height // _ROWS_A_NOTICE, 1)),
        ]

    def _arrange(self) -> None:
        """The metrics are ranked by their charted points, and so at most once a second."""
        session, run, prefs = self.session, self.session.run, self.session.prefs
        charted = curves.charted(session, run).shown
        logged = {**run.shown, **matching(superseded_ahead(run), run.globs), **charted}
        metrics, paired = self._memo.call(ranked_entries, logged), self._memo.call(partners_in, logged)
        listed = panels(metrics, prefs.filter, tuple(prefs.pins), tuple(prefs.folds))
        # A metric that was searched for or pinned is wanted by itself.
        pinned = {pin.partition("/")[2] for pin in prefs.pins}
        partners = {
            key: splits
            for key, splits in paired.items()
            if not prefs.filter and key.partition("/")[2] not in pinned
        }
        comparing = bool(session.compared)
        arrange = partial(layout.arrange, listed, partners, self.inner, self.room, comparing=comparing)
        self._arrangement = self._memo.get("layout", arrange, (arrange.args, comparing))
        matches = sum(len(panel.entries) for panel in listed)
        self.search.matches, self.search.total = matches if prefs.filter else len(metrics), len(metrics)

    def _find(self, chosen: MetricEntry | None) -> MetricEntry | None:
        """The chosen metric, wherever a pin or a fold has moved it; or else the first."""
        same = (entry for entry in self._entries if chosen and chosen.key in entry.keys)
        its_group = (
            entry for entry in self._entries if chosen and chosen.group and entry.group == chosen.group
        )
        return next(chain(same, its_group, self._entries), None)

    def _scroll_to(self, selected: MetricEntry) -> None:
        """Choose the panels in view, and the rows in view of each."""
        arrangement, every = self._arrangement, self._arrangement.panels
        self._panel_scroll.index = [selected in panel.entries for panel in every].index(True)
        places = self._panel_scroll.fit(len(every), layout.panels_in_view(every, self.room))
        shown = every[places.start : places.stop]
        grids = [arrangement.grid(panel) for panel in shown]
        counts, self._in_view = layout.rows_in_view(grids, self.room), []
        for panel, grid, count in zip(shown, grids, counts, strict=True):
            scroll = self._row_scrolls.setdefault(panel.split, Scroll())
            scroll.index = next((place for place, row in enumerate(grid) if selected in row), scroll.index)
            self._in_view.append((panel, [grid[row] for row in scroll.fit(len(grid), count)]))

    def _draw_panels(self, foot: Line) -> list[Line]:
        rows, arrangement = [row for _, grid in self._in_view for row in grid], self._arrangement
        heights = iter(layout.heights(rows, self.room - 2 * len(self._in_view), self._entries[0]))
        row_width = self._share_of_width(arrangement.rows_across)
        painter = Painter(self._charts, self.session, list(chain(*rows)), row_width)
        lines: list[Line] = []
        for panel, grid in self._in_view:
            body = [line for row in grid for line in self._draw_row(painter, row, next(heights))]
            corner, is_last = self._corner(panel, list(chain(*grid)), painter), panel is self._in_view[-1][0]
            lines += box(
                body, self.width, len(body) + 2, painter.title(panel), corner, foot if is_last else []
            )
        return lines

    def _draw_row(self, painter: Painter, row: GridRow, height: int) -> list[Line]:
        across = len(row) if row[0].card or row[0].members else self._arrangement.rows_across
        width, cells = self._share_of_width(across), []
        for entry in row:
            lines = painter.paint(entry, entry == self._selected, width, height)
            cells.append([clickable(line, partial(self.open, entry)) for line in lines])
        return beside(cells, _BETWEEN)

    def _corner(self, panel: Panel, in_view: list[MetricEntry], painter: Painter) -> Line:
        first, count = panel.entries.index(in_view[0]) + 1, len(panel.entries)
        place = f"{first:,}–{first + len(in_view) - 1:,} of {count:,}" if len(in_view) < count else ""
        prefs = self.session.prefs
        scale = "all values" if prefs.outliers else "", "log" if prefs.log else ""
        return join(map(words, (place, *scale, painter.smoothing_of(in_view))))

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
        flag("o", "outliers", "scale to opening and outliers"),
    )
