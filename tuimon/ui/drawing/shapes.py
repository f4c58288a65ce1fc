"""Small things that many pages draw: boxes, bars and wrapped text."""

from collections.abc import Sequence

from rich.console import Console
from rich.style import Style
from rich.text import Text

from tuimon.text import printable
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, block, fit, gap, width_of
from tuimon.ui.drawing.palette import FAINT, MUTED, ink

BOX_MARGIN = 4  # a border and a space on each side

_BAR_TONES = 12
_WRAPPER = Console()


def box(
    lines: Sequence[Line], width: int, height: int, title: Line, corner: Line, foot: Line, edge: Style = FAINT
) -> list[Line]:
    inner = block(lines, width - BOX_MARGIN, height - 2)
    body = [[Span("│ ", edge), *line, Span(" │", edge)] for line in inner]
    return [_border("╭╮", title, corner, width, edge), *body, _border("╰╯", [], foot, width, edge)]


def _border(ends: str, left: Line, right: Line, width: int, edge: Style) -> Line:
    left, right = ([gap(1), *label, gap(1)] if label else [] for label in (left, right))
    left = fit(left, min(width_of(left), width - 4))
    if width_of(left) + width_of(right) > width - 4:
        right = []
    rule = "─" * (width - 4 - width_of(left) - width_of(right))
    return [Span(ends[0] + "─", edge), *left, Span(rule, edge), *right, Span("─" + ends[1], edge)]


def bar(share: float, width: int, start: str, end: str) -> Line:
    """Filled to the half cell, in a colour that runs from `start` to `end`."""
    whole, half = divmod(int(min(max(share, 0), 1) * width * 2), 2)
    filled = "━" * whole + "╸" * half
    stride = max(1, -(-width // _BAR_TONES))
    tones = [
        Span(filled[at : at + stride], ink(palette.blend(start, end, at / width)))
        for at in range(0, len(filled), stride)
    ]
    return [*tones, Span("─" * (width - len(filled)), FAINT)]


def wrap(text: str, width: int, style: Style = palette.PLAIN) -> list[Line]:
    lines = "\n".join(printable(line.expandtabs(4)) for line in text.splitlines())
    return [[Span(line.plain.rstrip(), style)] for line in Text(lines).wrap(_WRAPPER, max(width, 2))]


def placeholder(text: str, width: int, height: int) -> list[Line]:
    """A few words in the middle of an empty space."""
    lines = [[gap((width - width_of(line)) // 2), *line] for line in wrap(text, width, MUTED)]
    return block([[]] * ((height - len(lines)) // 2) + lines, width, height)
