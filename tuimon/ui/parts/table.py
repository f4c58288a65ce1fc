"""A scrolling table that works out only the cells in view. DataTable takes 131 ms an update."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tuimon.ui.drawing.line import Action, Line, Span, clickable, fit, gap, spread, width_of
from tuimon.ui.drawing.palette import ACCENT, MUTED

_GAP = 2


class TableColumn(NamedTuple):
    """A title, and a function that gives the cell of a row."""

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

    @property
    def hidden(self) -> int:
        return self.count - len(self.shown)

    def move(self, by: int) -> None:
        self.index = max(min(self.index + by, self.count - 1), 0)

    def scroll_to(self, top: int) -> None:
        """The selection comes along where it would leave the view."""
        top = min(max(top, 0), self.hidden)
        self.shown = range(top, top + len(self.shown))
        self.index = max(min(self.index, self.shown.stop - 1), top)

    def fit(self, count: int, room: int) -> range:
        """Take a new number of rows, and scroll as little as keeps the selection in view."""
        self.count, room = count, max(room, 1)
        self.move(0)
        top = max(min(self.shown.start, self.index, count - room), self.index - room + 1, 0)
        self.shown = range(top, min(top + room, count))
        return self.shown

    def position(self) -> Line:
        """Says where we are, if some rows are out of view."""
        text = f"{self.shown.start + 1:,}–{self.shown.stop:,} of {self.count:,}"
        return [Span(text, MUTED)] if self.hidden else []


class TableView(Scroll):
    """The cells in view. `on_open` answers a click on the selected row, and `on_select` one on another."""

    def __init__(
        self, on_open: Action | None = None, on_select: Action | None = None, frozen: int = 1
    ) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._on_open, self._on_select = on_open, on_select
        self._frozen = frozen  # the columns that stay as the rest scroll sideways
        self._skipped = 0
        self._cut_off = False
        self._widths: dict[str, int] = {}  # they only grow, so that columns hold still

    def update(
        self,
        columns: Sequence[TableColumn],
        count: int,
        width: int,
        height: int,
        pinned: TableColumn | None = None,
    ) -> None:
        """`pinned` stays at the right edge, however the other columns scroll."""
        rows = self.fit(count, height - 1)
        edge = (
            [[gap(_GAP), *cell] for cell in self._cells(pinned, rows)] if pinned else [[]] * (len(rows) + 1)
        )
        width -= width_of(edge[0])
        marked = next((place for place, column in enumerate(columns) if column.marked), -1)
        if marked >= 0:
            self._skipped = min(self._skipped, max(marked - self._frozen, 0))
        lines, last = self._lines(columns, rows, width)
        while last < marked and self._frozen + self._skipped < marked:
            self._skipped += 1
            lines, last = self._lines(columns, rows, width)
        self._cut_off = last < len(columns) - 1
        more = [Span(("‹" if self._skipped else "") + ("›" if self._cut_off else ""), ACCENT)]
        self.lines = [[*spread(lines[0], more, width), *edge[0]]]
        for row, line, end in zip(rows, lines[1:], edge[1:], strict=True):
            self.lines.append(clickable([*fit(line, width), *end], partial(self._choose, row)))

    def forget_widths(self) -> None:
        """For when the cells come to hold something else."""
        self._widths.clear()

    def hints(self) -> dict[str, str]:
        return {"←": "more columns" if self._cut_off or self._skipped else ""}

    def _lines(self, columns: Sequence[TableColumn], rows: range, width: int) -> tuple[list[Line], int]:
        """The heading and the rows, and the last column that fits."""
        lines: list[Line] = [[gap(1)], *([Span("▌" if row == self.index else " ", ACCENT)] for row in rows)]
        used, last = 1, -1
        for place, column in enumerate(columns):
            if self._frozen <= place < self._frozen + self._skipped:
                continue
            cells = self._cells(column, rows)
            size, space = width_of(cells[0]), _GAP if place else 0
            if used + space + size > width and place > self._frozen + self._skipped:
                break
            for line, cell in zip(lines, cells, strict=True):
                line += [gap(space), *cell]
            used, last = used + space + size, place
        return lines, last

    def _cells(self, column: TableColumn, rows: range) -> list[Line]:
        """The title and then the rows, all equally wide."""
        cells = [[Span(column.title, ACCENT if column.marked else MUTED, column.on_title)]]
        cells += [column.cell(row) for row in rows]
        widest = self._widths[column.title] = max(self._widths.get(column.title, 0), *map(width_of, cells))
        return [fit(cell, min(widest, column.widest), right=column.right) for cell in cells]

    def shift(self, by: int) -> None:
        self._skipped = max(self._skipped + (by if by < 0 or self._cut_off else 0), 0)

    def _choose(self, row: int) -> None:
        action = self._on_open if row == self.index else self._on_select
        self.index = row
        if action:
            action()
