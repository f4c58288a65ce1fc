"""The last line: the main keys, the filter, or a message."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, gap, join, width_of
from tuimon.ui.drawing.palette import ACCENT, BAD, BOLD, MUTED
from tuimon.ui.page import Key, Search
from tuimon.ui.pages.help import spelling

_ALWAYS = ("back", "help", "quit")


def footer(keys: Sequence[Key], search: Search | None, message: str, width: int, *, typing: bool) -> Line:
    if message:
        return [gap(1), Span(message, BOLD)]
    start: Line = []
    if search and (typing or search.text):
        count = Span(f"  {search.matches:,} of {search.total:,} match", MUTED if search.matches else BAD)
        start = [Span("/", ACCENT), Span(search.text, BOLD), Span("▏" * typing, ACCENT), count]
        if typing:
            return [gap(1), *start, Span("   enter keep  esc clear", MUTED)]
    hinted = [key for key in keys if key.hint]
    end = join((_hint(key) for key in hinted if key.hint in _ALWAYS), gap(2))
    room = width - width_of(start) - width_of(end) - (6 if start else 3)
    middle = as_many_as_fit((_hint(key) for key in hinted if key.hint not in _ALWAYS), room, gap(2))
    return [gap(1), *join([start, middle, end], gap(2))]


def _hint(key: Key) -> Line:
    """A click on the word does what the key does; where there are two, each sign has its own."""
    actions, signs = list(key.actions.values()), spelling(key).split()
    ends = (actions[0], actions[-1])
    return [
        *(Span(sign, ACCENT, ends[place > 0]) for place, sign in enumerate(signs)),
        Span(f" {key.hint}", MUTED, ends[1]),
    ]
