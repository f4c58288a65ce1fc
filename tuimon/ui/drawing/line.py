"""Lines of styled text, measured in terminal cells."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from rich.cells import cell_len, set_cell_size
from rich.style import Style

from tuimon.text import printable
from tuimon.ui.drawing.palette import FAINT, MUTED, PLAIN

Action = Callable[[], object]


class Span:
    """Text in one style. All that is drawn is made of these, so a log's text is never markup or a command."""

    __slots__ = ("click", "style", "text", "width")

    def __init__(self, text: str, style: Style = PLAIN, click: Action | None = None) -> None:
        self.text = printable(text)
        self.width = len(self.text) if self.text.isascii() else cell_len(self.text)
        self.style = style
        self.click = click

    def clicking(self, action: Action) -> "Span":
        """A copy, which needs no checking or measuring."""
        twin = object.__new__(Span)
        twin.text, twin.width, twin.style, twin.click = self.text, self.width, self.style, action
        return twin


Line = list[Span]


def gap(width: int) -> Span:
    return Span(" " * width)


def words(text: str, style: Style = MUTED) -> Line:
    """A line of one span, or with no text an empty line, which `join` leaves out."""
    return [Span(text, style)] if text else []


def width_of(line: Line) -> int:
    return sum([span.width for span in line])


def span_at(line: Line, x: int) -> Span:
    """The span that covers this cell; an empty one beyond the line's end."""
    ends = accumulate(span.width for span in line)
    return next((span for span, end in zip(line, ends, strict=True) if x < end), Span(""))


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Padded or cut to just this width."""
    spare = width - width_of(line)
    if spare >= 0:
        return line if not spare else [gap(spare), *line] if right else [*line, gap(spare)]
    kept: Line = []
    for span in line if width > 0 else ():
        if span.width >= width:
            return [*kept, Span(set_cell_size(span.text, width - 1) + "…", span.style, span.click)]
        kept.append(span)
        width -= span.width
    return kept


def shorten(text: str, width: int) -> str:
    """The text without its middle, since long names tend to differ at their ends."""
    text = printable(text)
    if cell_len(text) <= width or width < 3:
        return text
    tail = text[-(width // 2) :]
    while cell_len(tail) > width // 2:
        tail = tail[1:]
    return set_cell_size(text, width - 1 - cell_len(tail)) + "…" + tail


def spread(left: Line, right: Line, width: int) -> Line:
    """Two lines in one, at its two ends. The right one gives way."""
    spare = width - width_of(left) - width_of(right)
    return [*left, gap(spare), *right] if spare > 0 else fit(left, width)


def join(parts: Iterable[Line], between: Span | None = None) -> Line:
    joined: Line = []
    for part in parts:
        if part:
            joined += [between or Span(" · ", FAINT), *part] if joined else part
    return joined


def as_many_as_fit(parts: Iterable[Line], width: int, between: Span | None = None) -> Line:
    joined: Line = []
    for part in parts:
        if width_of(longer := join([joined, part], between)) > width:
            break
        joined = longer
    return joined


def clickable(line: Line, action: Action) -> Line:
    return [span if span.click else span.clicking(action) for span in line]


def block(lines: Sequence[Line], width: int, height: int) -> list[Line]:
    """Padded or cut to just this size."""
    return [fit(lines[row] if row < len(lines) else [], width) for row in range(height)]


def beside(blocks: Sequence[Sequence[Line]], between: int) -> list[Line]:
    return [join(rows, gap(between)) for rows in zip(*blocks, strict=True)]
