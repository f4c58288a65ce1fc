"""The last line: the main keys, the filter, or a message. Textual's own footer is slower to appear."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby

from textual.binding import Binding, BindingType

from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, fit, gap, join, width_of
from tuimon.ui.drawing.palette import ACCENT, BAD, BOLD, MUTED
from tuimon.ui.page import Page, Search

_ALWAYS = ("back", "help", "quit", "detach")


def paired(bindings: Iterable[BindingType]) -> list[list[Binding]]:
    """The bindings that have a key to show: each alone, or with the one that goes the other way."""
    shown = [binding for binding in bindings if isinstance(binding, Binding) and binding.key_display]
    return [list(pair) for _, pair in groupby(shown, lambda binding: binding.group or binding.id)]


def footer(
    page: Page, bindings: Iterable[BindingType], run: Callable[[str], object], width: int, *, back: bool
) -> Line:
    """A click on a key or its word calls `run` with the binding's action."""
    session, search = page.session, page.search
    if session.message:
        return fit([gap(1), Span(session.message, BOLD)], width)
    words = {
        "/": "filter" if page.can_search else "",
        "r": "runs" if len(session.runs) > 1 and page.name != "runs" else "",
        "esc": "back" if back else "",
        "q": "detach" if session.shares_terminal else "quit",
    } | page.hints()
    hints = {}
    for pair in paired(bindings):
        if word := words.get(str(pair[0].key_display), pair[0].description):
            signs = [Span(str(key.key_display), ACCENT, partial(run, key.action)) for key in pair]
            hints[word] = [*signs, Span(f" {word}", MUTED, signs[-1].click)]
    start = [Span("/", ACCENT), Span(search.text, BOLD), _count(search)] if search.text else []
    end = join((hints.pop(word, []) for word in _ALWAYS), gap(2))
    room = width - width_of(start) - width_of(end) - (6 if start else 3)
    return fit([gap(1), *join([start, as_many_as_fit(hints.values(), room, gap(2)), end], gap(2))], width)


def typing_footer(page: Page, width: int) -> Line:
    """While a filter or an answer is being typed. Its input lies over the blank part."""
    sign, after = "/", [_count(page.search), Span("   enter keep  esc clear", MUTED)]
    if page.question:
        sign, after = ">", [Span(f"  enter keep  esc cancel  {page.question.subject}", MUTED)]
    return fit([gap(1), Span(sign, ACCENT), gap(width * 2 // 5), *after], width)


def _count(search: Search) -> Span:
    if search.summary is not None:
        return Span(f"  {search.summary}", MUTED)
    return Span(f"  {search.matches:,} of {search.total:,} match", MUTED if search.matches else BAD)
