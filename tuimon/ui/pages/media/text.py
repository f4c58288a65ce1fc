"""Logged text, step by step."""

from functools import lru_cache

from tuimon.model.media import Decoded, Media, Text
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import MUTED
from tuimon.ui.drawing.shapes import wrap
from tuimon.ui.pages.media.gallery import GALLERY_KEYS, Gallery
from tuimon.ui.widgets.bindings import bindings, either_way
from tuimon.ui.widgets.page_screen import PageScreen

LONGEST_SHOWN = 200_000

_WHEEL_LINES = 3
_wrap = lru_cache(1)(wrap)


class TextPage(Gallery[str]):
    """The chosen text, wrapped and scrolled."""

    name = kind = "text"

    def prepare(self, decoded: Decoded) -> str:
        assert isinstance(decoded, Text)
        rest = len(decoded.text) - LONGEST_SHOWN
        return decoded.text[:LONGEST_SHOWN] + (f"\n… and {rest:,} more characters" if rest > 0 else "")

    def update(self) -> None:
        super().update()
        self.scroll.fit(len(_wrap(self.loaded[1], self.inner)) if self.loaded else 0, self.room - 4)

    def draw_piece(self, media: Media, piece: str, height: int) -> list[Line]:
        shown, below = self.scroll.shown, self.scroll.count - self.scroll.shown.stop
        more = [Span(f"↓ {below:,} more lines: space", MUTED)] if below else []
        return [[], *_wrap(piece, self.inner)[shown.start : shown.stop], more]

    def move_pages(self, by: int) -> None:
        self.scroll.scroll_to(self.scroll.shown.start + by * len(self.scroll.shown))

    def wheel(self, by: int, x: int) -> None:
        self.scroll.scroll_to(self.scroll.shown.start + by * _WHEEL_LINES)


class TextScreen(PageScreen):
    PAGE = TextPage
    BINDINGS = bindings(
        "text",
        GALLERY_KEYS,
        either_way("pageup,b", "pagedown,space", "move_pages", "scroll up/down", "b space"),
    )
