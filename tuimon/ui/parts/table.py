"""A scrolling table that works out only the cells in view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tuimon.ui.drawing.line import Action, Line, Span, clickable, fit, gap, spread, width_of
from tuimon.ui.drawing.palette import ACCENT, MUTED
from tuimon.ui.page import Key, either_way

_GAP = 2
_EVERYTHING = 10**9


class TableColumn(NamedTuple):
    title: str
    cell: Callable[[int], Line]
    right: bool = False
    widest: int = 40
    on_title: Action | None = None
    marked: bool = False  # stands out, and is kept in view


class Scroll:
    """A selected row, and the rows in view around it."""

    def __init__(self) -> None:
        self.index = 0
        self.count = 0
        self.shown = range(0)

    def move(self, by: int) -> None:
        self.index = max(min(self.index + by, self.count - 1), 0)

    def window(self, count: int, room: int) -> range:
        self.count, room = count, max(room, 1)
        self.move(0)
        top = max(min(self.shown.start, self.index, count - room), self.index - room + 1, 0)
        self.shown = range(top, min(top + room, count))
        return self.shown

    def position(self) -> Line:
        """Says where we are, if some rows are out of view."""
        shown = self.shown
        text = f"{shown.start + 1:,}–{shown.stop:,} of {self.count:,}"
        return [Span(text, MUTED)] if len(shown) < self.count else []


def moving_keys(move: Callable[[int], object], page: int, help: str) -> list[Key]:
    return [
        Key(either_way("up k", "down j", move), help, shown="↑ ↓"),
        Key(either_way("pageup", "pagedown", lambda by: move(by * max(page, 1)))),
        Key(either_way("home", "end", lambda by: move(by * _EVERYTHING))),
    ]


class TableView(Scroll):
    def __init__(self, *, frozen: int = 1, on_select: Action | None = None) -> None:
        super().__init__()
        self._on_select = on_select  # when another row is clicked
        self._frozen = frozen  # the columns that stay as the rest scroll sideways
        self._skipped = 0
        self._cut_off = False
        self._widths: dict[str, int] = {}  # they only grow, so that columns hold still

    def keys(self) -> list[Key]:
        return moving_keys(self.move, len(self.shown), "move")

    def sideways_key(self) -> Key:
        hint = "more columns" if self._cut_off or self._skipped else ""
        return Key(either_way("left", "right", self._shift), "more columns", hint, "← →")

    def draw(
        self,
        columns: Sequence[TableColumn],
        count: int,
        width: int,
        height: int,
        on_row: Action | None = None,
    ) -> list[Line]:
        """`on_row` is called when the selected row is clicked."""
        rows = self.window(count, height - 1)
        marked = next((place for place, column in enumerate(columns) if column.marked), -1)
        if marked >= 0:
            self._skipped = min(self._skipped, max(marked - self._frozen, 0))
        lines, last = self._lines(columns, rows, width)
        while last < marked and self._frozen + self._skipped < marked:
            self._skipped += 1
            lines, last = self._lines(columns, rows, width)
        self._cut_off = last < len(columns) - 1
        more = [Span("‹" * bool(self._skipped) + "›" * self._cut_off, ACCENT)]
        body = zip(rows, lines[1:], strict=True)
        return [
            spread(lines[0], more, width),
            *(clickable(fit(line, width), partial(self._choose, row, on_row)) for row, line in body),
        ]

    def _lines(self, columns: Sequence[TableColumn], rows: range, width: int) -> tuple[list[Line], int]:
        """The heading and the rows, and the last column that fits."""
        lines: list[Line] = [[gap(1)], *([Span("▌" if row == self.index else " ", ACCENT)] for row in rows)]
        used, last = 1, -1
        for place, column in enumerate(columns):
            if self._frozen <= place < self._frozen + self._skipped:
                continue
            cells = [[Span(column.title, ACCENT if column.marked else MUTED, column.on_title)]]
            cells += [column.cell(row) for row in rows]
            widest = max(self._widths.get(column.title, 0), *map(width_of, cells))
            self._widths[column.title] = widest
            size, space = min(widest, column.widest), _GAP * bool(place)
            if used + space + size > width and place > self._frozen + self._skipped:
                break
            for line, cell in zip(lines, cells, strict=True):
                line += [gap(space), *fit(cell, size, right=column.right)]
            used, last = used + space + size, place
        return lines, last

    def _shift(self, by: int) -> None:
        self._skipped = max(self._skipped + (by if by < 0 or self._cut_off else 0), 0)

    def _choose(self, row: int, on_row: Action | None) -> None:
        action = on_row if row == self.index else self._on_select
        self.index = row
        if action:
            action()
