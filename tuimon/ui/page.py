"""What every page has: a way to draw itself, keys, and perhaps a filter."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple, TypeVar

from tuimon.ui.drawing.line import Action, Line, Span
from tuimon.ui.drawing.palette import ACCENT
from tuimon.ui.drawing.shapes import box
from tuimon.ui.parts.header import title_line
from tuimon.ui.state.session import ViewerSession

INSIDE = (2, 2)  # where the content of a framed page begins
FRAME_ROWS = 3

_Item = TypeVar("_Item")


class Key(NamedTuple):
    actions: dict[str, Action]  # by the character typed, or Textual's name for the key
    help: str = ""  # without it, the help page leaves the key out
    hint: str = ""  # its word in the footer
    shown: str = ""  # in place of the names


def either_way(back: str, forth: str, move: Callable[[int], object]) -> dict[str, Action]:
    """Each of the two is one or more key names."""
    return {name: partial(move, by) for names, by in ((back, -1), (forth, 1)) for name in names.split()}


@dataclass
class Search:
    text: str = ""
    matches: int = 0
    total: int = 0

    def narrow(self, items: Collection[_Item], text_of: Callable[[_Item], str] = str) -> list[_Item]:
        """Those that match, which are counted for the footer."""
        kept = [item for item in items if not self.text or found(self.text, text_of(item))]
        self.matches, self.total = len(kept), len(items)
        return kept


def found(search: str, text: str) -> bool:
    """Every word must be there, in any letter case; `*` stands for anything, and `key=value` is exact."""
    text = text.lower() + " "
    words = [word + " " * ("=" in word[:-1]) for word in search.lower().split()]
    return all(word in text or ("*" in word and fnmatchcase(text, f"*{word}*")) for word in words)


class Page(ABC):
    name: str
    search: Search | None = None

    def __init__(self, session: ViewerSession) -> None:
        self.session = session

    @abstractmethod
    def draw(self, width: int, height: int) -> list[Line]: ...

    @abstractmethod
    def keys(self) -> list[Key]: ...

    def wheel(self, by: int, x: int, y: int) -> None:
        name = "down" if by > 0 else "up"
        for key in self.keys():
            if name in key.actions:
                key.actions[name]()

    def click(self, x: int, y: int) -> None:  # noqa: B027
        """Where no span takes the click."""

    def framed(
        self, lines: list[Line], width: int, height: int, corner: Line | None = None, title: str = ""
    ) -> list[Line]:
        """Under the run's title, in a box."""
        run = self.session.run
        inside = box(
            lines, width, height - 1, [Span(title or self.name, ACCENT)], corner or [], self.session.tabs
        )
        return [title_line(run, self.session.monitor.assess(run), width), *inside]
