"""Printed lines as rows of the screen: wrapped, with errors and matches marked."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rich.cells import chop_cells
from rich.style import Style

from tuimon.store.on_demand.output import PrintedLine
from tuimon.text import printable
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BAD, PLAIN, WARNING

_MATCH = Style(reverse=True)
# A metric may be called `error`, so that word counts only before words.
_ERROR = re.compile(
    r"Traceback \(most recent call|File \".*\", line \d|\b[A-Z]\w*(?:Error|Exception|Interrupt)\b"
    r"|\b(?:ERROR|FATAL|CRITICAL|CANCELLED|Killed|Aborted)\b|\b[Ee]rror: +(?![-\d.]|nan\b)"
    r"|Segmentation fault|[Oo]ut of memory|oom[-_]kill"
)
_WARNING = re.compile(r"Warning\b|\bWARN(?:ING)?\b|\bwarning:")


class RowPlace(NamedTuple):
    """Where a row is in the output, whichever part of that has been read."""

    offset: int  # of its line
    part: int = 0  # of a line that is wrapped


class OutputRow(NamedTuple):
    """One row of the screen: a printed line, or a part of one that is wrapped."""

    place: RowPlace
    line: str  # all of it
    columns: slice  # the part of that in this row
    style: Style

    def spans(self, search: str) -> Line:
        start, stop, spans = self.columns.start, self.columns.stop, []
        matches = re.finditer(re.escape(search), self.line, re.IGNORECASE if search.islower() else 0)
        for match in matches if search else ():
            left, right = max(match.start(), start), min(match.end(), stop)
            if left < right:
                spans += [Span(self.line[start:left], self.style), Span(self.line[left:right], _MATCH)]
                start = right
        return [*spans, Span(self.line[start:stop], self.style)]


def output_rows(lines: Iterable[PrintedLine], width: int) -> list[OutputRow]:
    rows = []
    for offset, printed in lines:
        text, start = printable(printed.expandtabs(4)), 0
        style = BAD if _ERROR.search(text) else WARNING if _WARNING.search(text) else PLAIN
        for part, piece in enumerate(chop_cells(text, max(width, 2)) or [""]):
            rows.append(OutputRow(RowPlace(offset, part), text, slice(start, start + len(piece)), style))
            start += len(piece)
    return rows
