"""The one widget: shows the viewer's lines, and repaints only those that changed."""

from __future__ import annotations

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tuimon.ui.drawing.line import Line, width_of


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        before, self._lines = self._lines, lines
        changed = [y for y, line in enumerate(lines) if y >= len(before) or not _look_alike(line, before[y])]
        if changed:
            self.refresh(*(Region(0, y, width_of(lines[y]), 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        return Strip(Segment.simplify(_segments(self._lines[y] if y < len(self._lines) else [])))


def _segments(line: Line) -> list[Segment]:
    return [Segment(span.text, span.style) for span in line if span.text]


def _look_alike(one: Line, other: Line) -> bool:
    return one is other or _segments(one) == _segments(other)
