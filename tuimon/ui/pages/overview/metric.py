"""One metric on the first screen: a row with a sparkline, or a card with a chart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tuimon.analysis import figures, words
from tuimon.analysis.fences import Range
from tuimon.analysis.meaning import direction
from tuimon.analysis.smoothing import RAW, Smoothing
from tuimon.report import phrases
from tuimon.store.run import Run
from tuimon.store.series import Series
from tuimon.ui import curves
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, block, fit, gap, shorten, spread, width_of
from tuimon.ui.drawing.palette import ACCENT, BAD, BOLD, MUTED, ink
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.drawing.sparkline import sparkline
from tuimon.ui.pages.overview.panels import Entry
from tuimon.ui.scene import Scene

_VALUE_WIDTH = 9
_NOTE_WIDTH = 13
_NARROWEST_SPARKLINE = 12


class _Widths(NamedTuple):
    label: int
    note: int


class MetricPainter:
    """For one drawing of the screen."""

    def __init__(self, scene: Scene, in_view: Sequence[Entry], selected: Entry) -> None:
        self._run = run = scene.run
        self._view = scene.view
        self._compared = scene.compared
        self._selected = selected
        self._ahead = superseded_ahead(run)
        self._steps = _steps_spanned(run)
        self._notes = {entry: self._note(entry) for entry in in_view}
        self._widths = _Widths(
            max(Span(entry.label).width + 2 * bool(entry.folded) for entry in in_view),
            max(_NOTE_WIDTH, *map(width_of, self._notes.values())),
        )

    def smoothing_of(self, entries: Sequence[Entry]) -> str:
        """Words for what the values in a panel are."""
        of = [self._smoothing(series) for entry in entries if (series := self._run.series.get(entry.key))]
        return str(self._view.smoothing) if any(one != RAW for one in of) else "last value" * bool(of)

    def row(self, entry: Entry, width: int, height: int) -> list[Line]:
        label_width = min(self._widths.label, max(width * 2 // 5, width - 62, 4))
        left_width = label_width + _VALUE_WIDTH + 6
        left = [*fit(self._label(entry, label_width), label_width + 1), *self._value(entry, _VALUE_WIDTH)]
        if entry.folded:
            return block([left], width, height)
        series, note_width = self._run.series.get(entry.key), self._widths.note + 2
        if width - left_width - note_width < _NARROWEST_SPARKLINE:
            note_width = 0
        chart = sparkline(
            series,
            _own_range(series) or self._steps,
            (width - left_width - note_width, height),
            self._smoothing(series) if series else RAW,
            palette.of_split(entry.split),
            log=self._view.log,
            superseded=self._ahead.get(entry.key),
        )
        lefts = block([left, self._last(series, label_width)], left_width, height)
        rights = block([[gap(2), *self._notes[entry]]], note_width, height)
        return [fit([*a, *b, *c], width) for a, b, c in zip(lefts, chart, rights, strict=True)]

    def card(self, entry: Entry, width: int, height: int) -> list[Line]:
        title = [*self._label(entry, max(width // 2, width - 30)), gap(2)]
        if entry.folded:
            return block([[*title, *self._value(entry, 0)]], width, height)
        smoothing = self._view.smoothing
        if self._compared:
            drawn = curves.of_runs(self._compared, entry.key, "step", smoothing)
            values = [
                [
                    Span(f"{one.letter} ", ink(one.colour, bold=True)),
                    Span(_last_of(one.series, one.smoothing)),
                ]
                for one in drawn
            ]
            title += as_many_as_fit(values, width - width_of(title), gap(2))
            window = curves.extent(drawn)
        else:
            series = self._run.series.get(entry.key)
            drawn = [curves.alone(series, self._run, smoothing)] if series else []
            if entry.key in self._ahead:
                drawn += curves.of_earlier_attempts(self._run, entry.key, "step", smoothing)
            title = spread([*title, *self._value(entry, 0)], self._notes[entry], width)
            window = _own_range(series) or self._steps
        look = Look(window, log=self._view.log, outliers=self._view.outliers, least_for_x_axis=9)
        return block([title, *plot(drawn, look, (), width, height - 1).lines], width, height)

    def _smoothing(self, series: Series) -> Smoothing:
        return curves.smoothing_for(series, self._run, self._view.smoothing)

    def _label(self, entry: Entry, width: int) -> Line:
        selected = entry == self._selected
        text = shorten("▸ " * bool(entry.folded) + entry.label, width)
        return [Span("▌" if selected else " ", ACCENT), Span(text, ACCENT if selected else palette.PLAIN)]

    def _value(self, entry: Entry, width: int) -> Line:
        if entry.folded:
            return [gap(2), Span(phrases.count(entry.folded, "metric"), MUTED)]
        series = self._run.series.get(entry.key)
        if series is None:
            return [gap(1), Span("–".rjust(width), MUTED)]
        smoothing = self._smoothing(series)
        trend = figures.trend(series, smoothing.window)
        better = {"min": -1, "max": 1, None: 0}[direction(series.name)]
        style = MUTED if not better else palette.GOOD if trend == better else palette.WARNING
        value = _last_of(series, smoothing)
        plain = BOLD if math.isfinite(series.value[-1]) else BAD + BOLD
        return [gap(bool(width)), Span(value.rjust(width), plain), Span(" " + " ▲▼"[trend], style)]

    def _last(self, series: Series | None, label_width: int) -> Line:
        """The raw value, under the smoothed one."""
        if series is None or self._smoothing(series) == RAW:
            return []
        text = f"last {words.number(series.value[-1])}"
        return fit([Span(text, MUTED)], label_width + _VALUE_WIDTH + 2, right=True)

    def _note(self, entry: Entry) -> Line:
        series = None if entry.folded else self._run.series.get(entry.key)
        if series is None:
            return []
        if bad := figures.first_nonfinite(series):
            return [Span(f"{words.number(bad.value)} at step {words.step(bad.step)}", BAD)]
        better = direction(series.name)
        point = figures.best(series) or figures.highest(series)
        word = "best" if better and figures.is_sparse(series, self._run) else better or "max"
        return [Span(f"{word} {words.number(point.value)}", MUTED)] if point else []


def superseded_ahead(run: Run) -> dict[str, Series]:
    """What the attempt that got furthest logged, while the newest has not caught up with it."""
    reach = phrases.earlier_reach(run)
    return {
        key: one for at in run.attempts if reach and at.number == reach[0] for key, one in at.series.items()
    }


def _last_of(series: Series, smoothing: Smoothing) -> str:
    value = smoothing.last(series.value)
    return words.number(series.value[-1] if math.isnan(value) else value)


def _own_range(series: Series | None) -> Range | None:
    steps = series.by_step.step if series and series.own_steps else None
    return None if steps is None else (float(steps[0]), float(steps[-1]))


def _steps_spanned(run: Run) -> Range:
    """One range for all metrics, so that a column is the same steps in each."""
    logged = (*run.series.values(), *superseded_ahead(run).values())
    steps = [series.by_step.step for series in logged if not series.own_steps]
    return float(min((one[0] for one in steps), default=0)), float(max((one[-1] for one in steps), default=0))
