"""The live table of runs: sort it, filter it, open a run or pick some to compare."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any

from tuimon.analysis.metrics.configs import differing, flatten, spell
from tuimon.analysis.metrics.importance import headline
from tuimon.model.run import Run
from tuimon.report import phrases
from tuimon.text import in_natural_order
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, join, shorten, spread
from tuimon.ui.drawing.palette import ACCENT, BOLD, MUTED, ink
from tuimon.ui.drawing.shapes import BOX_MARGIN, box
from tuimon.ui.page import FRAME_ROWS, Key, Page, Search, either_way
from tuimon.ui.pages.overview import Overview
from tuimon.ui.pages.runs.chooser import Chooser
from tuimon.ui.pages.runs.columns import RunColumn, RunColumns
from tuimon.ui.pages.runs.preview import preview
from tuimon.ui.pages.trouble_lines import notice_lines
from tuimon.ui.parts import notices
from tuimon.ui.parts.table import TableColumn, TableView, moving_keys
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import scale_key

_MOST_PICKED_AT_ONCE = 26


class Runs(Page):
    name = "runs"
    search: Search

    def __init__(self, session: ViewerSession) -> None:
        super().__init__(session)
        self.search = Search()
        self._table = TableView(on_select=lambda: self._move(0))
        self._fields: list[RunColumn] = []
        self._listed: list[Run] = []
        self._preferred: list[str] = []
        self._moved = bool(session.pages)  # until then the top row is selected, whichever run comes to it
        self._sources: list[object] = []  # the configs from which the next two were made
        self._configs: dict[str, dict[str, Any]] = {}
        self._differing: list[str] = []

    def keys(self) -> list[Key]:
        return [
            Key({"enter": self._open}, "open the run", "open"),
            Key({"space": self._pick}, "pick it, to compare", "pick"),
            Key({"A": self._pick_all}, "pick all listed, or none"),
            *moving_keys(self._move, len(self._table.shown), "choose a run"),
            scale_key(self.session.prefs),
            Key(either_way("left", "right", self._sort_by_next), "sort by another column", "sort", "← →"),
            Key({"o": lambda: self._sort_by(self.session.prefs.sort)}, "reverse the order"),
            Key(
                {"b": self._toggle_best}, "last or best values", "last" if self.session.prefs.best else "best"
            ),
            Key(
                {"m": lambda: self.session.pages.append(Chooser(self.session, self._metrics()))},
                "choose metrics",
                "metrics",
            ),
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        session, inner = self.session, width - BOX_MARGIN
        self._note_configs()
        metrics = self._metrics()
        self._fields = self._choose_fields(metrics, inner)
        self._listed = listed = self._sorted(self.search.narrow(session.snapshot.runs, self._described))
        place = next(
            (place for place, run in enumerate(listed) if run.id == session.focus and self._moved), 0
        )
        self._table.index = place
        session.focus = listed[place].id if listed else session.focus
        wrong = [*notices.of_sources(session), *notices.of_run(session, session.run)]
        below = notice_lines(session, wrong, width, 2) if height > 9 else []
        room = height - len(below) - FRAME_ROWS
        lines = self._table.draw(
            [self._column(one) for one in self._fields], len(listed), inner, room, self._open
        )
        lines += preview(session, listed, metrics, inner, room - len(lines))
        self._prefer([listed[row].id for row in self._table.shown])
        corner = join(
            [
                self._table.position(),
                [Span("best" if session.prefs.best else "last", MUTED, self._toggle_best)],
            ]
        )
        return [
            self._title(width),
            *box(lines, width, room + 2, [Span("runs", ACCENT)], corner, session.tabs),
            *below,
        ]

    def _title(self, width: int) -> Line:
        session = self.session
        runs = session.snapshot.runs
        states = Counter(one.state for run in runs if run.loaded == 1 and (one := session.monitor.known(run)))
        counts = [
            [Span(f"{palette.of_state(state)[0]} {count} {state}", ink(palette.of_state(state)[1]))]
            for state, count in states.most_common()
        ]
        loading = sum(run.loaded < 1 for run in runs)
        left = [
            gap(1),
            Span(shorten(" ".join(session.paths), width // 4), BOLD),
            gap(2),
            *join(counts, gap(2)),
        ]
        total = phrases.joined([f"loading {loading}" * bool(loading), phrases.count(len(runs), "run")])
        return spread(left, [Span(total + " ", MUTED)], width)

    def _note_configs(self) -> None:
        runs = self.session.snapshot.runs
        sources = [(run.id, id(run.config) if run.config else 0) for run in runs]
        if sources != self._sources:
            self._sources = list(sources)
            self._configs = {run.id: dict(flatten(run.config)) for run in runs}
            keys = differing(list(self._configs.values()))
            # Paths and names differ in every run and explain nothing, so they go last.
            self._differing = sorted(
                keys, key=lambda key: max(len(spell(c.get(key))) for c in self._configs.values()) > 12
            )

    def _metrics(self) -> list[str]:
        """The user's choice, or else the main metrics that most runs have, evaluations first."""
        if self.session.prefs.columns is not None:
            return list(self.session.prefs.columns)
        sample = [run for run in self.session.snapshot.runs if run.series][:20]
        votes = Counter(series.key for run in sample for series in headline(run, 4))
        return sorted((key for key, _ in votes.most_common(4)), key=lambda key: key.startswith("train"))[:3]

    def _choose_fields(self, keys: list[str], width: int) -> list[RunColumn]:
        """The most telling first, so that a narrow screen has them."""
        make = RunColumns(self.session, width)
        assessments = [one for run in self.session.snapshot.runs if (one := self.session.monitor.known(run))]
        metrics = [make.metric(key) for key in keys]
        settings = [make.setting(key, self._configs) for key in self._differing]
        early = len(metrics) if width > 110 or self.session.prefs.columns is not None else 1
        return [
            make.name(),
            make.state(),
            make.progress(),
            *([make.eta()] if any(one.eta for one in assessments) else []),
            *metrics[:1],
            *(make.history(key) for key in keys[:1]),
            *metrics[1:early],
            *settings[:1],
            *([make.alerts()] if any(one.alerts for one in assessments) else []),
            *metrics[max(early, 1) :],
            *settings[1:],
        ]

    def _column(self, field: RunColumn) -> TableColumn:
        prefs = self.session.prefs
        marked = field.id == prefs.sort
        return TableColumn(
            field.title + (" ↑" if prefs.reverse else " ↓") * marked,
            lambda row: field.cell(self._listed[row]),
            field.right,
            60,
            partial(self._sort_by, field.id) if field.order else None,
            marked,
        )

    def _described(self, run: Run) -> str:
        """For the filter: its name, state, kinds of alert, and settings such as lr=0.01."""
        assessment, config = self.session.monitor.assess(run), self._configs[run.id]
        settings = (f"{key}={spell(config[key])}" for key in self._differing if key in config)
        kinds = (alert.kind for alert in assessment.alerts)
        return " ".join([run.name, assessment.state, *kinds, *settings])

    def _sorted(self, runs: list[Run]) -> list[Run]:
        """Best first; runs that lack the figure come last either way."""
        prefs = self.session.prefs
        runs.sort(key=lambda run: in_natural_order(run.name))
        order = next((field.order for field in self._fields if field.id == prefs.sort), None)
        keyed = [(order(run) if order else 0, run) for run in runs]
        ranked = sorted(
            (pair for pair in keyed if pair[0] is not None), key=lambda pair: pair[0], reverse=prefs.reverse
        )
        return [run for _, run in ranked] + [run for key, run in keyed if key is None]

    def _prefer(self, ids: list[str]) -> None:
        if ids != self._preferred and not self.session.snapshot.scanned:
            self._preferred = ids
            self.session.loader.prefer(ids)

    def _move(self, by: int) -> None:
        self._table.move(by)
        if self._listed:
            self.session.focus, self._moved = self._listed[self._table.index].id, True

    def _open(self) -> None:
        self._move(0)
        self.session.pages.append(Overview(self.session))

    def _pick(self) -> None:
        if self._listed:
            self.session.toggle_pick(self._listed[self._table.index])
            self._move(1)

    def _pick_all(self) -> None:
        if self.session.prefs.picked:
            self.session.prefs.picked.clear()
            return
        for run in self._listed[:_MOST_PICKED_AT_ONCE]:
            self.session.toggle_pick(run)

    def _sort_by(self, id: str) -> None:
        prefs = self.session.prefs
        prefs.sort, prefs.reverse = id, id == prefs.sort and not prefs.reverse
        self._moved = False

    def _sort_by_next(self, by: int) -> None:
        ids = [field.id for field in self._fields if field.order]
        place = (ids.index(self.session.prefs.sort) if self.session.prefs.sort in ids else 0) + by
        if 0 <= place < len(ids):
            self._sort_by(ids[place])

    def _toggle_best(self) -> None:
        self.session.prefs.best = not self.session.prefs.best
