"""The keys of the page underneath, and those that work everywhere."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.ui.drawing.line import Line, Span, beside, block, fit
from tuimon.ui.drawing.palette import ACCENT, BOLD
from tuimon.ui.drawing.shapes import BOX_MARGIN
from tuimon.ui.page import FRAME_ROWS, Key, Page
from tuimon.ui.parts.table import moving_keys
from tuimon.ui.state.session import ViewerSession

_SECTION_WIDTH = 37


def spelling(key: Key) -> str:
    return key.shown or " ".join(key.actions)


class Help(Page):
    name = "keys"

    def __init__(self, session: ViewerSession, everywhere: Sequence[Key]) -> None:
        super().__init__(session)
        page = session.pages[-1]
        self._sections = [_section(page.name, page.keys()), _section("everywhere", everywhere)]
        self._top = 0

    def keys(self) -> list[Key]:
        return moving_keys(self._scroll, 10, "scroll")

    def draw(self, width: int, height: int) -> list[Line]:
        first, second = self._sections
        lines = [*first, [], *second]
        if width - BOX_MARGIN >= 2 * _SECTION_WIDTH + 2:
            lines = beside(
                [block(one, _SECTION_WIDTH, max(len(first), len(second))) for one in self._sections], 2
            )
        self._top = max(min(self._top, len(lines) - height + FRAME_ROWS), 0)
        return self.framed(lines[self._top :], width, height)

    def _scroll(self, by: int) -> None:
        self._top += by


def _section(title: str, keys: Sequence[Key]) -> list[Line]:
    rows = [[*fit([Span(spelling(key), ACCENT)], 8), Span(key.help)] for key in keys if key.help]
    return [[Span(title, BOLD)], *rows]
