"""All alerts, reasons and notes."""

from __future__ import annotations

from functools import partial

from tuimon.ui import troubles
from tuimon.ui.drawing.line import Line, Span, clickable, gap
from tuimon.ui.drawing.palette import ACCENT, BOLD, MUTED
from tuimon.ui.drawing.parts import BOX_MARGIN, notice, wrap
from tuimon.ui.page import FRAME_ROWS, Key, Page
from tuimon.ui.pages.chart import Chart
from tuimon.ui.scene import Scene
from tuimon.ui.table import Scroll, moving_keys
from tuimon.ui.troubles import Trouble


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
            for line in wrap_trouble(trouble, self._named(trouble), inner - 1)
        ]
        self._of_line = [trouble for trouble, _ in lines]
        body = [
            clickable(
                [Span("▌" if row == self._scroll.index else " ", ACCENT), *lines[row][1]],
                partial(show_trouble, scene, lines[row][0]),
            )
            for row in self._scroll.window(len(lines), room)
        ]
        return self.framed(body or notice("no alerts", inner, room), width, height, self._scroll.position())

    def _named(self, trouble: Trouble) -> str:
        return f"{trouble.run.name}: {trouble.text}" if trouble.run and self._of_all_runs else trouble.text

    def _open(self) -> None:
        if self._of_line:
            show_trouble(self.scene, self._of_line[self._scroll.index])


def wrap_trouble(trouble: Trouble, text: str, width: int) -> list[Line]:
    lines = wrap(text, width - 2, trouble.style if trouble.sign == "!" else MUTED)
    return [
        [gap(2) if row else Span(f"{trouble.sign} ", trouble.style + BOLD), *line]
        for row, line in enumerate(lines)
    ]


def show_trouble(scene: Scene, trouble: Trouble) -> None:
    run, alert = trouble.run, trouble.alert
    if run and alert and (series := run.series.get(alert.metric or "")):
        scene.focus = run.id
        scene.pages.append(Chart(scene, (series.split, series.name), step=alert.step))
    elif not isinstance(scene.pages[-1], Alerts):
        scene.pages.append(Alerts(scene))
