"""The widget that shows a page's lines."""

import re
from collections.abc import Callable
from functools import partial
from itertools import starmap

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events, on
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from tuimon.ui.drawing.line import Action, Line, span_at
from tuimon.ui.drawing.palette import PLAIN
from tuimon.ui.page import Page

_SELECTED = Style(reverse=True)
_BORDERS = re.compile(r"^│ | *│?$", re.MULTILINE)


class Canvas(ScrollView, can_focus=False):
    """A scroll view that is given only the lines in sight, and repaints those that changed."""

    def __init__(self, id: str, page: Page, answer: Callable[[Action], None], before_click: Action) -> None:
        """`answer` is given what the mouse asks of the page."""
        super().__init__(id=id)
        self._page, self._answer, self._before_click = page, answer, before_click
        self.lines: list[Line] = []
        self._rows: list[tuple[list[tuple[str, Style]], Strip]] = []  # each line's parts, and its strip
        self._top = 0

    def show(self, lines: list[Line], top: int = 0, hidden: int = 0) -> None:
        """`hidden` rows are out of sight, `top` of them above."""
        before, self.lines, self._top = self.lines, lines, top
        del self._rows[len(lines) :]
        for y, line in enumerate(lines):  # most are as they were, and a strip is costly to make
            if y < len(before) and line is before[y]:
                continue
            parts = [(span.text, span.style) for span in line]
            if y == len(self._rows) or parts != self._rows[y][0]:
                self._rows[y : y + 1] = [(parts, Strip(starmap(Segment, parts)).simplify())]
                self.refresh(Region(0, y, self.app.size.width, 1))
        self.virtual_size = Size(0, len(lines) + hidden)
        if round(self.scroll_y) != top:
            self.scroll_to(y=top, animate=False, force=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        """For painting, which has no use for the offsets of `render_line`; they cost more than the rest."""
        selection, (_, background) = self.text_selection, self.background_colors
        strips = [self._strip(y, selection).crop_extend(crop.x, crop.right, PLAIN) for y in crop.line_range]
        for line_filter in self.get_line_filters():
            strips = [strip.apply_filter(line_filter, background) for strip in strips]
        return strips

    def render_line(self, y: int) -> Strip:
        """With the offsets by which Textual finds the character under the pointer."""
        return self._strip(y, self.text_selection).apply_offsets(0, y)

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return _BORDERS.sub("", selection.extract("\n".join(strip.text for _, strip in self._rows))), "\n"

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if round(new_value) != self._top:
            self._page.scroll.scroll_to(round(new_value))
            self._answer(partial(self._page.move, 0))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # or a double click would select the whole page
        if not self.screen.selections and event.y < len(self.lines):
            action = span_at(self.lines[event.y], event.x).click
            self._before_click()
            self._answer(action or partial(self._page.click, event.x))

    @on(events.MouseScrollUp)
    @on(events.MouseScrollDown)
    def _wheel(self, event: events.MouseEvent) -> None:
        event.prevent_default()
        by = -1 if isinstance(event, events.MouseScrollUp) else 1
        self._answer(partial(self._page.wheel, by, event.screen_x))

    def _strip(self, y: int, selection: Selection | None) -> Strip:
        strip = self._rows[y][1] if y < len(self._rows) else Strip([])
        if not (selection and (span := selection.get_span(y))):
            return strip
        start, end = (cell_len(strip.text[: None if at < 0 else at]) for at in span)
        return strip.crop(0, start) + strip.crop(start, end).apply_style(_SELECTED) + strip.crop(end)
