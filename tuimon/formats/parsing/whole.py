"""The parser of a file that is replaced and never grows."""

from __future__ import annotations

from collections.abc import Callable

from tuimon.formats.items import Item
from tuimon.formats.parsing.lines import without_marks


class WholeParser:
    unfinished = False

    def __init__(self, read: Callable[[bytes], list[Item]]) -> None:
        self._read = read

    def feed(self, data: bytes) -> list[Item]:
        return self._read(without_marks(data))

    def finish(self) -> list[Item]:
        return []
