"""The keys of the page underneath, and those that work everywhere."""

from collections.abc import Sequence

from textual.binding import BindingType

from tuimon.ui.drawing.line import Line, Span, beside, block, fit
from tuimon.ui.drawing.palette import ACCENT, BOLD
from tuimon.ui.page import Page
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import MOVING, bindings
from tuimon.ui.widgets.footer import paired
from tuimon.ui.widgets.page_screen import PageScreen

_SECTION_WIDTH = 37


class Help(Page):
    """Two lists of keys, side by side where there is room."""

    name = "keys"

    def __init__(self, session: ViewerSession, opener: Page, bindings: Sequence[BindingType]) -> None:
        super().__init__(session)
        self._opener = opener
        self._sections = [_section(opener.name, bindings), _section("everywhere", PageScreen.BINDINGS)]
        self._lines: list[Line] = []

    def update(self) -> None:
        first, second = self._sections
        self._lines = [*first, [], *second]
        if self.inner >= 2 * _SECTION_WIDTH + 1:
            height = max(len(first), len(second))
            self._lines = beside([block(section, _SECTION_WIDTH, height) for section in self._sections], 1)
        self.scroll.fit(len(self._lines), self.room)

    def draw(self) -> list[Line]:
        return self.framed(self._lines[self.scroll.shown.start :])

    def top_line(self, width: int) -> Line:
        return self._opener.top_line(width)

    def move(self, by: int) -> None:
        self.scroll.scroll_to(self.scroll.shown.start + by)


class HelpScreen(PageScreen):
    PAGE = Help
    BINDINGS = bindings("help", MOVING)


def _section(title: str, bindings: Sequence[BindingType]) -> list[Line]:
    lines = [[Span(title, BOLD)]]
    for pair in paired(bindings):
        signs = fit([Span(" ".join(str(binding.key_display) for binding in pair), ACCENT)], 8)
        lines.append([*signs, Span(pair[0].group.description if pair[0].group else pair[0].tooltip)])
    return lines
