"""Each parameter's weights and gradients at a step, and their histograms over time."""

from __future__ import annotations

import math
import time
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.curves.smoothing import RAW
from tuimon.analysis.metrics.layers import Layer, layers, record_at
from tuimon.formats.items import RefusedError
from tuimon.model.media import Histogram, Media
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.store.media import MediaReader
from tuimon.ui.background import Background
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.heatmap import heatmap
from tuimon.ui.drawing.line import Line, Span, beside, block, join, shorten
from tuimon.ui.drawing.palette import BAD, MUTED, PLAIN, WARNING, ink
from tuimon.ui.drawing.shapes import BOX_MARGIN, placeholder
from tuimon.ui.drawing.sparkline import Spark, sparkline
from tuimon.ui.page import FRAME_ROWS, Key, Page, Search
from tuimon.ui.parts.step_slider import StepSlider
from tuimon.ui.parts.table import TableColumn, TableView
from tuimon.ui.state.session import ViewerSession

_REREAD_SECONDS = 5
_FIGURES = ("mean", "std", "min", "max")


class Layers(Page):
    name = "layers"
    search: Search

    def __init__(self, session: ViewerSession, step: float | None = None) -> None:
        super().__init__(session)
        self.search = Search()
        self._table = TableView()
        self._slider = StepSlider(step)
        self._reading = Background[tuple[list[Layer], list[float]]](session)
        self._read_for: tuple[float, Run] = (time.monotonic(), session.run)
        self._attempts = len(session.run.attempts)
        self._reader = MediaReader(session.loader, session.run)
        self._records: list[Histogram] = []
        self._by_onset = True

    def keys(self) -> list[Key]:
        order = Key({"o": self._toggle_order}, "first to leap, or model order", "order")
        return [*self._slider.keys(), *self._table.keys(), order]

    def draw(self, width: int, height: int) -> list[Line]:
        inner, room, read = width - BOX_MARGIN, height - FRAME_ROWS, self._read()
        if isinstance(read, str):
            return self.framed(placeholder(read, inner, room), width, height)
        every, steps = read
        shown = self.search.narrow(every, lambda layer: layer.name)
        if not shown:
            return self.framed(placeholder("no layer matches", inner, room), width, height)
        if self._by_onset:
            shown.sort(
                key=lambda layer: (layer.onset.step, -layer.onset.growth) if layer.onset else (math.inf, 0)
            )
        if (leap := shown[0].onset) and np.isnan(shown[0].sizes[-1]):
            self._slider.suggest(leap.step)  # the newest step would show nothing but NaN
        slider = self._slider.draw(steps, inner)
        step = steps[self._slider.index]
        rows = min(len(shown) + 1, max(room // 2, room - 24))
        table = self._table.draw(_columns(shown, steps, step, inner), len(shown), inner, rows)
        pictures = _histograms(shown[self._table.index], step, inner, room - len(table) - 2)
        order = "first to leap on top" * (self._by_onset and shown[0].onset is not None)
        corner = join([[Span(order, MUTED)] * bool(order), self._table.position()])
        return self.framed([*table, [], *pictures, slider], width, height, corner)

    def _read(self) -> tuple[list[Layer], list[float]] | str:
        """A growing run is read again now and then."""
        if time.monotonic() > self._read_for[0] + _REREAD_SECONDS or not self._read_for[1].media:
            self._read_for = time.monotonic(), self.session.run
        run = self._read_for[1]
        wanted = [media for media in run.media if media.pointer.kind == "histogram"]
        if not wanted:
            return "no histograms; writer.log_model(model) records them"
        return self._reading.get((run.id, run.step, len(wanted)), partial(self._load, run, wanted))

    def _load(self, run: Run, wanted: list[Media]) -> tuple[list[Layer], list[float]]:
        if self._attempts != len(run.attempts):  # a restart supersedes some of what was read
            self._attempts, self._reader, self._records = (
                len(run.attempts),
                MediaReader(self.session.loader, run),
                [],
            )
        pieces, records = list(self._reader.read(wanted)), self._records
        records += (piece for piece in pieces if isinstance(piece, Histogram))
        errors = [piece for piece in pieces if isinstance(piece, RefusedError)]
        if not records:
            raise errors[0] if errors else RefusedError("no histograms yet")
        if errors:
            self.session.message = str(errors[0])
        found = layers(records)
        return found, sorted({one.step for layer in found for one in (*layer.weights, *layer.gradients)})

    def _toggle_order(self) -> None:
        self._by_onset = not self._by_onset


def _columns(shown: Sequence[Layer], steps: Sequence[float], step: float, width: int) -> list[TableColumn]:
    def figure(gradient: bool, name: str, row: int) -> Line:
        record = record_at(shown[row].gradients if gradient else shown[row].weights, step)
        if record is None:
            return [Span("–", MUTED)]
        return [Span("NaN", BAD) if record.nonfinite else Span(humanize.number(getattr(record, name)), PLAIN)]

    def history(row: int) -> Line:
        layer = shown[row]
        at = np.array([record.step for record in layer.gradients or layer.weights])
        series, colour = (
            Series.of("", "", at, layer.sizes),
            palette.ORANGE if layer.gradients else palette.BLUE,
        )
        return sparkline(series, Spark((steps[0], steps[-1]), max(width // 6, 8), 1, RAW, colour, log=True))[
            0
        ]

    def onset(row: int) -> Line:
        leap = shown[row].onset
        if leap is None:
            return []
        how = "NaN" if math.isinf(leap.growth) else f"{humanize.number(round(leap.growth), 5)}x"
        return [Span(f"{how} at {humanize.step(leap.step)}", BAD if math.isinf(leap.growth) else WARNING)]

    names = _FIGURES if width > 150 else _FIGURES[1::2] if width > 100 else _FIGURES[1:2]
    kinds = [False, True] if any(layer.gradients for layer in shown) else [False]
    return [
        TableColumn("layer", lambda row: [Span(shorten(shown[row].name, width // 3))], widest=width // 3),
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
        figures = [
            [Span(f"{name} {humanize.number(getattr(record, name))}", MUTED)]
            for name in ("min", "max", "mean")
        ]
        heading = join([[Span(title, ink(colour, bold=True))], *figures[: each // 17]])
        blocks.append(block([heading, *heatmap(records, chosen, colour, each, height - 1)], each, height))
    return beside(blocks, 2)
