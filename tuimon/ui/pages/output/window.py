"""Which rows of an output are in view, and which part of it should be read next."""

from bisect import bisect_right

from tuimon.store.on_demand.output import Excerpt
from tuimon.ui.pages.output.rows import OutputRow, RowPlace, output_rows

LINES_AROUND = 200  # are read on each side of the view, so that most scrolling needs no reading


class OutputWindow:
    """An excerpt of an output, and a place in it. With no place, the view follows the end."""

    def __init__(self) -> None:
        self.excerpt: Excerpt | None = None
        self.centre: int | None = None  # the offset round which to read
        self.marked: int | None = None  # the offset of the line that was last gone to
        self.top: RowPlace | None = None
        self._target: int | None = None  # is gone to once it has been read
        self._rows: list[OutputRow] = []
        self._size = (0, 0)

    @property
    def shown(self) -> list[OutputRow]:
        return self._rows[self._first_row() :][: self._size[1]]

    @property
    def is_following(self) -> bool:
        return self.centre is None

    def resize(self, width: int, height: int) -> None:
        if self.excerpt and width != self._size[0]:
            self._rows = output_rows(self.excerpt.lines, width)
        self._size = width, max(height, 1)

    def take(self, excerpt: Excerpt, centre: int | None) -> None:
        """Show what was read round this centre, unless the view has leapt elsewhere since."""
        has_view = self.top and self._target is None and excerpt.start <= self.top.offset < excerpt.end
        if centre != self.centre and not has_view:
            return
        if excerpt != self.excerpt:
            self.excerpt, self._rows = excerpt, output_rows(excerpt.lines, self._size[0])
        if self._target is not None and self._rows:
            self.marked = self._rows[self._row_at(RowPlace(self._target))].place.offset
            row = self._row_at(RowPlace(self.marked)) - self._size[1] // 3
            self.top, self._target = self._rows[max(row, 0)].place, None

    def go_to(self, offset: int) -> None:
        self.centre = self._target = offset

    def go_to_start(self) -> None:
        self.centre, self.top, self._target = 0, RowPlace(0), None

    def follow(self) -> None:
        self.centre = self.top = self._target = None

    def move(self, by: int) -> None:
        if not (self.excerpt and self._rows):
            return
        row, last = self._first_row() + by, self._last_top()
        if row >= last and self.excerpt.end >= self.excerpt.size:
            self.follow()
            return
        self.top, self._target = self._rows[min(max(row, 0), last)].place, None
        margin = LINES_AROUND // 2
        if self.centre is None or not margin < row < last - margin:
            self.centre = self.top.offset

    def search_start(self, *, backwards: bool) -> int | None:
        """Next to the marked line if that is in view, and else so that the whole view is searched."""
        in_view = [row.place.offset for row in self.shown]
        if not (self.excerpt and in_view):
            return None if backwards else 0
        if self.marked is not None and self.marked in in_view:
            return self.marked if backwards else _after(self.marked, self.excerpt)
        return _after(in_view[-1], self.excerpt) if backwards else in_view[0]

    def _first_row(self) -> int:
        return self._last_top() if self.top is None else min(self._row_at(self.top), self._last_top())

    def _last_top(self) -> int:
        return max(len(self._rows) - self._size[1], 0)

    def _row_at(self, place: RowPlace) -> int:
        return max(bisect_right(self._rows, place, key=lambda row: row.place) - 1, 0)


def _after(offset: int, excerpt: Excerpt) -> int:
    """Where the next line begins."""
    return next((line.offset for line in excerpt.lines if line.offset > offset), excerpt.end)
