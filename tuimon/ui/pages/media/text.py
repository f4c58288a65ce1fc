"""Logged text, step by step."""

from __future__ import annotations

from functools import lru_cache

from tuimon.model.media import Decoded, Media, Text
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import MUTED
from tuimon.ui.drawing.shapes import wrap
from tuimon.ui.page import Key, either_way
from tuimon.ui.pages.media.gallery import Gallery

LONGEST_SHOWN = 200_000

_wrap = lru_cache(1)(wrap)


class TextPage(Gallery[str]):
    name = kind = "text"
    _top = 0
    _page = 1

    def keys(self) -> list[Key]:
        scroll = either_way("pageup b", "pagedown space", lambda by: self._scroll(by * self._page))
        return [*super().keys(), Key(scroll, "scroll; also the wheel", shown="b space")]

    def wheel(self, by: int, x: int, y: int) -> None:
        self._scroll(3 * by)

    def prepare(self, decoded: Decoded) -> str:
        assert isinstance(decoded, Text)
        rest = len(decoded.text) - LONGEST_SHOWN
        return decoded.text[:LONGEST_SHOWN] + f"\n… and {rest:,} more characters" * (rest > 0)

    def show(self, media: Media, piece: str, width: int, height: int) -> list[Line]:
        lines = _wrap(piece, width)
        self._page = max(height - 2, 1)
        self._top = max(min(self._top, len(lines) - self._page), 0)
        below = len(lines) - self._top - self._page
        more = [[Span(f"↓ {below:,} more lines: space", MUTED)]] * (below > 0)
        return [[], *lines[self._top : self._top + self._page], *more]

    def _scroll(self, by: int) -> None:
        self._top += by
