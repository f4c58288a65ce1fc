"""Is the run fine, and when is it done? Progress above, a panel for each split, troubles below."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tuimon.model.series import matching
from tuimon.report import phrases
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, beside, clickable, gap, join
from tuimon.ui.drawing.palette import MUTED, ink
from tuimon.ui.drawing.shapes import BOX_MARGIN, box, placeholder
from tuimon.ui.page import Key, Page, Search, either_way
from tuimon.ui.pages.chart import Chart
from tuimon.ui.pages.overview import layout
from tuimon.ui.pages.overview.charts import Charts
from tuimon.ui.pages.overview.gpu_lines import gpu_lines
from tuimon.ui.pages.overview.layout import GridRow
from tuimon.ui.pages.overview.metric import Painter, superseded_ahead
from tuimon.ui.pages.overview.panels import MetricEntry, Panel, begins_folded, panels
from tuimon.ui.pages.trouble_lines import notice_lines
from tuimon.ui.parts import notices
from tuimon.ui.parts.header import progress_lines, title_line
from tuimon.ui.parts.table import Scroll, moving_keys
from tuimon.ui.state.preferences import toggle
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import scale_key, smoothing_keys

_BETWEEN = 3
_LEAST_FOR_PANELS = 3


class Overview(Page):
    name = "overview"
    search: Search

    def __init__(self, session: ViewerSession) -> None:
        super().__init__(session)
        self.search = Search(session.prefs.filter)
        self._chosen: MetricEntry | None = None
        self._shape = layout.Arrangement(cards=False, across=1)
        self._charts = Charts()
        self._kept: tuple[object, list[Line]] = None, []
        self._panel_scroll = Scroll()
        self._scrolls: dict[str | None, Scroll] = {}

    def keys(self) -> list[Key]:
        return [
            Key({"enter": self._open}, "chart of the metric", "chart"),
            *moving_keys(self._move_by_rows, 10, "choose a metric"),
            Key(either_way("left shift+tab", "right tab", self._move)),
            Key({"p": self._pin}, "pin it to the top"),
            Key({"f": self._fold, "F": self._fold_all}, "fold its group, or all"),
            *smoothing_keys(self.session.prefs),
            scale_key(self.session.prefs),
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        session, run = self.session, self.session.run
        session.prefs.filter = self.search.text
        assessment = session.monitor.assess(run)
        if not run.id:
            return [title_line(run, assessment, width), *placeholder(self._waiting(), width, height - 1)]
        top = [
            title_line(run, assessment, width),
            *progress_lines(run, assessment, session.monitor.clock(), width),
        ]
        if compared := session.compared:
            legend = [
                [Span(f"{one.letter} ━ ", ink(one.colour, bold=True)), Span(one.run.name)] for one in compared
            ]
            top.append([gap(1), *as_many_as_fit(legend, width - 2, gap(3))])
        wrong = [*notices.of_run(session, run), *notices.of_sources(session)]
        bottom = notice_lines(session, wrong, width, max(height // 7, 1))
        bottom = [*gpu_lines(session, width, height // 24 + (height > 14)), *bottom]
        room = height - len(top) - len(bottom)
        if room < _LEAST_FOR_PANELS:
            figures = [[Span(text)] for text in phrases.figures(run, 3)]
            return [*top[:2], *bottom[-1:], *([gap(1), *line] for line in figures)]
        return [*top, *self._kept_panels(width, room), *bottom]

    def _waiting(self) -> str:
        snapshot = self.session.snapshot
        reasons = [problem.text for problem in snapshot.problems]
        return "\n\n".join([f"waiting for {' and '.join(self.session.paths)}", *reasons])

    def _panels(self) -> tuple[Panel, ...]:
        run, prefs = self.session.run, self.session.prefs
        logged = {**run.shown, **matching(superseded_ahead(run), run.globs)}
        metrics = tuple((series.split, series.name) for series in logged.values())
        made = panels(metrics, self.search.text, tuple(prefs.pins), tuple(prefs.folds))
        self.search.total = len(metrics)
        self.search.matches = sum(len(panel.entries) for panel in made) if self.search.text else len(metrics)
        return made

    def _entries(self) -> list[MetricEntry]:
        return [entry for panel in self._panels() for entry in panel.entries]

    def _selected(self, entries: Sequence[MetricEntry]) -> MetricEntry | None:
        """The matching metric, wherever a pin or a fold has moved it."""
        if matching := self._chosen:
            same = next((entry for entry in entries if entry.key == matching.key), None)
            if same := same or next(
                (entry for entry in entries if entry.group == (matching.group or None)), None
            ):
                return same
        return entries[0] if entries else None

    def _kept_panels(self, width: int, height: int) -> list[Line]:
        """While a run is silent only the clock moves, and that should cost next to nothing."""
        session = self.session
        runs = [pick.run for pick in session.compared] or [session.run]
        points = [(run.id, run.series, run.step) for run in runs]
        basis = points, repr(session.prefs), self._chosen, width, height, [span.text for span in session.tabs]
        if basis != self._kept[0] or self._charts.behind:
            self._kept = basis, self._draw_panels(width, height)
        return self._kept[1]

    def _draw_panels(self, width: int, height: int) -> list[Line]:
        every = self._panels()
        selected = self._selected([entry for panel in every for entry in panel.entries])
        if selected is None:
            why = "no metric matches the filter" if self.search.total else "no metrics yet"
            return box(
                placeholder(why, width - BOX_MARGIN, height - 2), width, height, [], [], self.session.tabs
            )
        self._shape = shape = layout.choose_shape(
            every, width - BOX_MARGIN, height, comparing=bool(self.session.compared)
        )
        self._panel_scroll.index = next(place for place, one in enumerate(every) if selected in one.entries)
        places = self._panel_scroll.window(len(every), layout.panels_in_view(every, shape, height))
        shown = every[places.start : places.stop]
        grids = [shape.grid(panel) for panel in shown]
        counts = layout.rows_in_view(grids, shape, height)
        grids = [self._scrolled(*parts, selected) for parts in zip(shown, grids, counts, strict=True)]
        rows = [row for grid in grids for row in grid]
        heights = iter(layout.heights(rows, shape, height - 2 * len(shown)))
        row_width = None if shape.cards else _share_of(width, shape.across)
        self._charts.begin()
        painter = Painter(
            self.session, self._charts, [entry for row in rows for entry in row], selected, row_width
        )
        lines: list[Line] = []
        for panel, grid in zip(shown, grids, strict=True):
            body = [line for row in grid for line in self._draw_row(painter, row, width, next(heights))]
            corner = self._corner(panel, grid, painter)
            foot = self._foot(len(every) - len(shown)) if panel is shown[-1] else []
            lines += box(body, width, len(body) + 2, painter.title(panel), corner, foot)
        self.session.behind = self._charts.behind
        return lines

    def _scrolled(self, panel: Panel, grid: list[GridRow], room: int, selected: MetricEntry) -> list[GridRow]:
        scroll = self._scrolls.setdefault(panel.split, Scroll())
        scroll.index = next((place for place, row in enumerate(grid) if selected in row), scroll.index)
        return [grid[row] for row in scroll.window(len(grid), room)]

    def _draw_row(self, painter: Painter, row: GridRow, width: int, height: int) -> list[Line]:
        each = _share_of(width, len(row) if self._shape.cards or row[0].members else self._shape.across)
        cells = [
            [clickable(line, partial(self._click, entry)) for line in painter.paint(entry, each, height)]
            for entry in row
        ]
        return beside(cells, _BETWEEN)

    def _corner(self, panel: Panel, grid: list[GridRow], painter: Painter) -> Line:
        in_view = [entry for row in grid for entry in row]
        first, count = panel.entries.index(in_view[0]) + 1, len(panel.entries)
        place = f"{first:,}–{first + len(in_view) - 1:,} of {count:,}" * (len(in_view) < count)
        parts = (place, "log" * self.session.prefs.log, painter.smoothing_of(in_view))
        return join([Span(part, MUTED)] for part in parts if part)

    def _foot(self, hidden: int) -> Line:
        return join(
            [[Span(f"↕ {phrases.count(hidden, 'more split')}", MUTED)] * bool(hidden), self.session.tabs]
        )

    def _move(self, by: int) -> None:
        entries = self._entries()
        if selected := self._selected(entries):
            self._chosen = entries[min(max(entries.index(selected) + by, 0), len(entries) - 1)]

    def _move_by_rows(self, by: int) -> None:
        rows = [row for panel in self._panels() for row in self._shape.grid(panel)]
        if selected := self._selected([entry for row in rows for entry in row]):
            place = next(place for place, row in enumerate(rows) if selected in row)
            row = rows[min(max(place + by, 0), len(rows) - 1)]
            self._chosen = row[min(rows[place].index(selected), len(row) - 1)]

    def _click(self, entry: MetricEntry) -> None:
        self._chosen = entry
        self._open()

    def _open(self) -> None:
        entries = self._entries()
        selected = self._selected(entries)
        if selected and selected.members:
            self._fold()
        elif selected:
            metrics = [(entry.split, entry.name) for entry in entries if not entry.members]
            self.session.pages.append(Chart(self.session, (selected.split, selected.name), metrics))

    def _pin(self) -> None:
        self._chosen = self._selected(self._entries())
        if self._chosen and not self._chosen.members:
            toggle(self.session.prefs.pins, self._chosen.key)

    def _fold(self) -> None:
        self._chosen = self._selected(self._entries())
        if self._chosen and self._chosen.group:
            toggle(self.session.prefs.folds, self._chosen.group)
        else:
            self.session.message = "no other metric here shares its prefix"

    def _fold_all(self) -> None:
        """Unfolds them all once they are all folded."""
        groups = {entry.group: bool(entry.members) for entry in self._entries() if entry.group}
        fold = not all(groups.values())
        self.session.prefs.folds = [group for group in groups if begins_folded(group) != fold]


def _share_of(width: int, across: int) -> int:
    return max((width - BOX_MARGIN + _BETWEEN) // across - _BETWEEN, 1)
