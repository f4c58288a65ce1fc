"""Alerts, reasons and notes: the first few on the first screen, and all of them on a page."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tuimon.ui import troubles
from tuimon.ui.drawing.line import Line, Span, clickable, fit, gap
from tuimon.ui.drawing.palette import ACCENT, BOLD, MUTED
from tuimon.ui.drawing.parts import BOX_MARGIN, notice, wrap
from tuimon.ui.page import FRAME_ROWS, Key, Page
from tuimon.ui.pages.chart import Chart
from tuimon.ui.scene import Scene
from tuimon.ui.table import Scroll, moving_keys
from tuimon.ui.troubles import Trouble


def trouble_lines(scene: Scene, wrong: Sequence[Trouble], width: int, most: int) -> list[Line]:
    """A long one wraps if there is room."""
    lines: list[Line] = []
    for place, trouble in enumerate(wrong[:most]):
        room = max(most - len(lines) - (len(wrong) - place - 1), 1)
        wrapped = _wrapped(trouble, trouble.text, width - 1)
        if len(wrapped) > room:
            wrapped = _wrapped(trouble, " ".join(trouble.text.split()), 10 * width)[:1]
        lines += [clickable([gap(1), *line], partial(_show, scene, trouble)) for line in wrapped]
    if len(wrong) > most:
        more = Span(f" +{len(wrong) - most} more (!) ", ACCENT, lambda: scene.pages.append(Alerts(scene)))
        lines[-1] = [*fit(lines[-1], width - more.width), more]
    return lines


class Alerts(Page):
    name = "alerts"

    def __init__(self, scene: Scene, *, of_all_runs: bool = False) -> None:
        super().__init__(scene)
        self._of_all_runs = of_all_runs
        self._scroll = Scroll()
        self._of_line: list[Trouble] = []

    def keys(self) -> list[Key]:
        moving = moving_keys(self._scroll.move, len(self._scroll.shown), "move")
        return [Key({"enter": self._open}, "show it on the chart", "chart"), *moving]

    def draw(self, width: int, height: int) -> list[Line]:
        scene, inner, room = self.scene, width - BOX_MARGIN, height - FRAME_ROWS
        runs = scene.snapshot.runs if self._of_all_runs else [scene.run]
        wrong = [*troubles.of_sources(scene), *(one for run in runs for one in troubles.of_run(scene, run))]
        lines = [
            (trouble, line)
            for trouble in wrong
            for line in _wrapped(trouble, self._named(trouble), inner - 1)
        ]
        self._of_line = [trouble for trouble, _ in lines]
        body = [
            clickable(
                [Span("▌" if row == self._scroll.index else " ", ACCENT), *lines[row][1]],
                partial(_show, scene, lines[row][0]),
            )
            for row in self._scroll.window(len(lines), room)
        ]
        return self.framed(body or notice("no alerts", inner, room), width, height, self._scroll.position())

    def _named(self, trouble: Trouble) -> str:
        return f"{trouble.run.name}: {trouble.text}" if trouble.run and self._of_all_runs else trouble.text

    def _open(self) -> None:
        if self._of_line:
            _show(self.scene, self._of_line[self._scroll.index])


def _wrapped(trouble: Trouble, text: str, width: int) -> list[Line]:
    lines = wrap(text, width - 2, trouble.style if trouble.sign == "!" else MUTED)
    return [
        [gap(2) if row else Span(f"{trouble.sign} ", trouble.style + BOLD), *line]
        for row, line in enumerate(lines)
    ]


def _show(scene: Scene, trouble: Trouble) -> None:
    run, alert = trouble.run, trouble.alert
    if run and alert and (series := run.series.get(alert.metric or "")):
        scene.focus = run.id
        scene.pages.append(Chart(scene, (series.split, series.name), step=alert.step))
    elif not isinstance(scene.pages[-1], Alerts):
        scene.pages.append(Alerts(scene))
