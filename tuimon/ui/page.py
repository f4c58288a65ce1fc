"""What every page is: a state, and a pure drawing of it. Neither needs a terminal."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tuimon.model.run import Run
from tuimon.ui.drawing.line import Line, Span, join, width_of
from tuimon.ui.drawing.palette import ACCENT, MUTED, PLAIN
from tuimon.ui.drawing.shapes import BOX_MARGIN, box, placeholder
from tuimon.ui.parts.health.header import title_line
from tuimon.ui.parts.table import Scroll
from tuimon.ui.registry import PAGES
from tuimon.ui.state.session import ViewerSession

INSIDE = (2, 2)  # where the content of a framed page begins
_FRAME_ROWS = 3

_Item = TypeVar("_Item")


@dataclass
class Search:
    """What has been typed, and how many items it leaves."""

    text: str = ""
    matches: int = 0
    total: int = 0
    summary: str | None = None  # in place of those counts, where the page is no list

    def narrow(self, items: Collection[_Item], text_of: Callable[[_Item], str] = str) -> list[_Item]:
        """Those that match, which are counted for the footer."""
        kept = [item for item in items if not self.text or found(self.text, text_of(item))]
        self.matches, self.total = len(kept), len(items)
        return kept


def found(search: str, text: str) -> bool:
    """Every word must be there, in any letter case; `*` stands for anything, and `key=value` is exact."""
    text = text.lower() + " "
    words = [f"{word} " if "=" in word[:-1] else word for word in search.lower().split()]
    return all(word in text or ("*" in word and fnmatchcase(text, f"*{word}*")) for word in words)


class PageJob(NamedTuple):
    """Slow work for a page, such as reading media. The screen runs it in a worker whenever `key` changes."""

    key: object
    work: Callable[[], Any]


class Question(NamedTuple):
    """A line of text that a page wants typed, such as a note."""

    subject: str
    text: str  # to begin with
    answer: Callable[[str], object]


class Page(ABC):
    """The state of one page. Keys and clicks call its methods; then come `update` and `draw`."""

    name: str  # as in the registry
    can_search = False  # `/` then types into its `search`
    question: Question | None = None  # set by an action, and cleared when the typing ends
    step: float | None = None  # at which a page that is opened from this one begins

    def __init__(self, session: ViewerSession, opener: Page | None = None) -> None:
        self.session, self.search = session, Search()
        self.scroll = Scroll()  # what the moving keys, the wheel and the scrollbar move
        self.job: PageJob | None = None
        self.loaded: Any = None  # the result of the last job to end, which may be an earlier one
        self.why_not_loaded = "loading…"
        self.width = self.height = self.inner = self.room = 0  # the last two are inside the frame

    def lay_out(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.inner, self.room = width - BOX_MARGIN, height - _FRAME_ROWS
        self.update()

    @abstractmethod
    def update(self) -> None:
        """Bring the state into line with the session's frame and the page's size."""

    @abstractmethod
    def draw(self) -> list[Line]:
        """The page's lines. It changes nothing."""

    def runs_in_view(self) -> Sequence[Run]:
        """Those that are loaded and assessed before the others."""
        return [self.session.run]

    def hints(self) -> dict[str, str]:
        """The footer's words that depend on the state, by their key; an empty one hides the key."""
        return {}

    def move(self, by: int) -> None:
        self.scroll.move(by)

    def move_pages(self, by: int) -> None:
        self.move(by * max(len(self.scroll.shown), 1))

    def move_to_end(self, by: int) -> None:
        self.move(by * 10**9)

    def wheel(self, by: int, x: int) -> None:
        self.move(by)

    def click(self, x: int) -> None:  # noqa: B027
        """Where no span takes the click."""

    def framed(self, body: list[Line] | str, corner: Line | None = None, title: str = "") -> list[Line]:
        """Under the top line, in a box. Plain words stand in its middle."""
        heading = [Span(title or self.name, ACCENT)]
        lines = placeholder(body, self.inner, self.room) if isinstance(body, str) else body
        inside = box(lines, self.width, self.height - 1, heading, corner or [], self.tabs())
        return [self.top_line(self.width), *inside]

    def top_line(self, width: int) -> Line:
        """What the page is about: as a rule, the run in focus."""
        run = self.session.run
        return title_line(run, self.session.assessment(run), self.session.frame.now, width)

    def tabs(self) -> Line:
        """For the lower border: the pages that have something to show of this run."""
        parts, run = [], self.session.run
        for name, spec in PAGES.items():
            if spec.has_content(self.session, run):
                before, letter, after = name.partition(spec.key.lower())
                if not letter:  # the key stands before the name
                    before, after = "", f" {name}" if spec.key.isalpha() else name
                style, show = PLAIN if name == self.name else MUTED, partial(self.session.open_page, name)
                parts.append(
                    [Span(before, style, show), Span(spec.key, ACCENT, show), Span(after, style, show)]
                )
        return join(parts) if width_of(join(parts)) < self.width - 8 else join(parts, Span(" "))
