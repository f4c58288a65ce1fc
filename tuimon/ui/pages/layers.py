"""Each parameter's weights and gradients at a step, and their histograms over time."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.curves.smoothing import RAW
from tuimon.analysis.metrics.layers import Layer, layers, record_at
from tuimon.formats.items import RefusedError
from tuimon.model.media import Histogram
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report.wording.phrases import step_unit
from tuimon.store.on_demand.media import MediaReader
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.heatmap import heatmap
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, beside, block, join, shorten, words
from tuimon.ui.drawing.palette import BAD, MUTED, PLAIN, WARNING, ink
from tuimon.ui.drawing.sparkline import Spark, sparkline
from tuimon.ui.page import Page, PageJob
from tuimon.ui.parts.step_slider import StepSlider
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, STEPS, bindings, key
from tuimon.ui.widgets.page_screen import PageScreen

_REREAD_SECONDS = 5  # for a run that goes on
_TALLEST_HISTOGRAMS = 24
_WIDTH_FOR_ALL_FIGURES, _WIDTH_FOR_TWO_FIGURES = 150, 100
_LAST = (math.inf, 0)  # in the order of leaps
_SUMMARY = ("min", "max", "mean")
_FIGURES = ("mean", "std", "min", "max")


class Layers(Page):
    """A table of layers at the slider's step, above the histograms of the selected one."""

    name = "layers"
    can_search = True
    loaded: tuple[list[Layer], list[float]] | None  # and the steps that have records

    def __init__(self, session: ViewerSession, opener: Page) -> None:
        super().__init__(session)
        self.scroll = self.table = TableView()
        self.slider = StepSlider(opener.step)
        self._by_onset = True
        self._shown: list[Layer] = []
        self._reread_at = 0.0
        # The rest is the job's, which runs in a worker.
        self._attempts = len(session.run.attempts)
        self._reader = MediaReader(session.loader, session.run)
        self._records: list[Histogram] = []

    def update(self) -> None:
        run, now = self.session.run, self.session.frame.now
        due = now >= self._reread_at or self.session.assessment(run).state.has_ended
        if due and "histogram" in run.media_kinds:
            self._reread_at = now + _REREAD_SECONDS
            self.job = PageJob((run.id, run.step, len(run.media)), partial(self._load, run))
        every, steps = self.loaded or ([], [])
        self._shown = shown = self.search.narrow(every, lambda layer: layer.name)
        if not shown:
            self.table.fit(0, 0)
            return
        if self._by_onset:
            shown.sort(key=lambda layer: (layer.onset.step, -layer.onset.growth) if layer.onset else _LAST)
        if (leap := shown[0].onset) and np.isnan(shown[0].sizes[-1]):
            self.slider.suggest(leap.step)  # the newest step would show nothing but NaN
        self.slider.update(steps)
        rows = min(len(shown) + 1, max(self.room // 2, self.room - _TALLEST_HISTOGRAMS))
        columns = _columns(shown, steps, steps[self.slider.index], self.inner)
        self.table.update(columns, len(shown), self.inner, rows)

    def draw(self) -> list[Line]:
        if not self.job:
            return self.framed("no histograms; writer.log_model(model) records them")
        if not (self.loaded and self._shown):
            return self.framed("no layer matches" if self.loaded else self.why_not_loaded)
        table, layer = self.table.lines, self._shown[self.table.index]
        step = self.loaded[1][self.slider.index]
        pictures = _histograms(layer, step, self.inner, self.room - len(table) - 2)
        order = "first to leap on top" if self._by_onset and self._shown[0].onset else ""
        corner = join([words(order), self.table.position()])
        return self.framed(
            [*table, [], *pictures, self.slider.draw(self.inner, step_unit(self.session.run))], corner
        )

    def toggle_order(self) -> None:
        self._by_onset = not self._by_onset

    def _load(self, run: Run) -> tuple[list[Layer], list[float]]:
        if self._attempts != len(run.attempts):  # a restart supersedes some of what was read
            self._attempts, self._records = len(run.attempts), []
            self._reader = MediaReader(self.session.loader, run)
        pieces = list(self._reader.read([media for media in run.media if media.pointer.kind == "histogram"]))
        self._records += (piece for piece in pieces if isinstance(piece, Histogram))
        errors = [piece for piece in pieces if isinstance(piece, RefusedError)]
        if not self._records:
            raise errors[0] if errors else RefusedError("no histograms yet")
        if errors:
            self.session.message = str(errors[0])
        found = layers(self._records)
        return found, sorted({record.step for layer in found for record in layer.weights + layer.gradients})


class LayersScreen(PageScreen):
    PAGE = Layers
    BINDINGS = bindings(
        "layers", STEPS, MOVING, key("o", "toggle_order", "first to leap, or model order", "order")
    )


def _columns(shown: Sequence[Layer], steps: Sequence[float], step: float, width: int) -> list[TableColumn]:
    def name_of(row: int) -> Line:
        layer = shown[row]
        records = filter(None, (record_at(side, step) for side in (layer.weights, layer.gradients)))
        note = " (shard)" if any(record.shard for record in records) else ""
        return [Span(shorten(layer.name, width // 3 - len(note))), Span(note, WARNING)]

    def figure(gradient: bool, name: str, row: int) -> Line:
        record = record_at(shown[row].gradients if gradient else shown[row].weights, step)
        if record is None:
            return [Span("–", MUTED)]
        return [Span("NaN", BAD) if record.nonfinite else Span(humanize.number(getattr(record, name)), PLAIN)]

    def history(row: int) -> Line:
        layer = shown[row]
        at = np.array([record.step for record in layer.gradients or layer.weights])
        colour = palette.ORANGE if layer.gradients else palette.BLUE
        spark = Spark((steps[0], steps[-1]), max(width // 6, 8), 1, RAW, colour, log=True)
        return sparkline(Series.of("", "", at, layer.sizes), spark)[0]

    def onset(row: int) -> Line:
        leap = shown[row].onset
        if leap is None:
            return []
        how = "NaN" if math.isinf(leap.growth) else f"{humanize.number(round(leap.growth), 5)}x"
        return [Span(f"{how} at {humanize.step(leap.step)}", BAD if math.isinf(leap.growth) else WARNING)]

    few = ("std", "max") if width > _WIDTH_FOR_TWO_FIGURES else ("std",)
    names = _FIGURES if width > _WIDTH_FOR_ALL_FIGURES else few
    kinds = [False, True] if any(layer.gradients for layer in shown) else [False]
    return [
        TableColumn("layer", name_of, widest=width // 3),
        *(
            TableColumn(f"{'grad' if kind else 'value'} {name}", partial(figure, kind, name), right=True)
            for kind in kinds
            for name in (names if len(kinds) > 1 else _FIGURES)
        ),
        TableColumn("size", history, widest=width),
        TableColumn("first leap", onset),
    ]


def _histograms(layer: Layer, step: float, width: int, height: int) -> list[Line]:
    sides = [("values", layer.weights, palette.BLUE), ("gradients", layer.gradients, palette.ORANGE)]
    sides = [side for side in sides if side[1]]
    each = (width + 2) // len(sides) - 2
    blocks = []
    for title, records, colour in sides:
        chosen = bisect_right(records, step, key=lambda record: record.step) - 1
        record = records[max(chosen, 0)]
        figures = [words(f"{name} {humanize.number(getattr(record, name))}") for name in _SUMMARY]
        name = [Span(title, ink(colour, bold=True)), Span(" of one shard" if record.shard else "", WARNING)]
        heading = as_many_as_fit([name, *figures], each) or name
        blocks.append(block([heading, *heatmap(records, chosen, colour, each, height - 1)], each, height))
    return beside(blocks, 2)
