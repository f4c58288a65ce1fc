"""The one widget: shows the viewer's lines, and repaints only those that changed."""

from __future__ import annotations

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tuimon.ui.drawing.line import Line


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[list[Segment]] = []

    def show(self, lines: list[Line]) -> None:
        rows = [[Segment(span.text, span.style) for span in line if span.text] for line in lines]
        before, self._rows = self._rows, rows
        changed = [y for y, row in enumerate(rows) if y >= len(before) or row != before[y]]
        if changed:
            self.refresh(*(Region(0, y, self.app.size.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        return Strip(Segment.simplify(self._rows[y])) if y < len(self._rows) else Strip.blank(self.size.width)
