"""Rows with more or fewer cells than the header, as when a script gains a column and appends to its log."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from tuimon.formats.dialects.dialect import COUNTERS
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.dialects.sniff import names_a_metric
from tuimon.formats.parsing import values
from tuimon.formats.parsing.lines import Faults

_NumberedRow = tuple[int, list[str]]  # its line and its cells
_MOST_TORN = 2  # rows of one width, each alone among others
_NEAR, _FAR = 2, 10  # ratios of two numbers


class RowWidths:
    """Fits rows to one header. One row of an odd width is torn; two of them are how the script writes."""

    def __init__(self, header: list[str], faults: Faults, *, is_comma_separated: bool) -> None:
        self.header = header
        self.first_row: list[str] | None = None  # that fits the header
        self._faults = faults
        self._is_comma_separated = is_comma_separated
        self._kept: dict[int, int] = {}  # how many leading cells are read, by a row's width
        self._lone: Counter[int] = Counter()  # the rows that were given up, by width
        self._held: _NumberedRow | None = None  # the first of its width, until the next row shows what it is

    @property
    def is_settled(self) -> bool:
        """Rows that fit the header need not come by here."""
        return self.first_row is not None and self._held is None

    def fits(self, cells: list[str]) -> bool:
        width = len(self.header)
        return len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip())

    def fit(self, line: int, cells: list[str]) -> Iterator[_NumberedRow]:
        """The rows that can be read now, each at least as wide as the header."""
        width = len(cells)
        if self._held and len(self._held[1]) != width:
            self.give_up()
        if self.fits(cells):
            self.first_row = self.first_row or cells
            yield line, cells
        elif width not in self._kept and not self._may_be_whole(cells):
            self.give_up()
            self._skip(line, width)
        elif width not in self._kept and not self._held and self._lone[width] < _MOST_TORN:
            self._held = line, cells
        else:
            rows, self._held = [*filter(None, [self._held]), (line, cells)], None
            if width not in self._kept:
                self._accept(*rows[0])
            kept = self._kept[width]
            yield from ((at, row[:kept] + [""] * (len(self.header) - kept)) for at, row in rows)

    def give_up(self) -> None:
        """No row of the same width has followed the one that is held."""
        if self._held:
            self._skip(self._held[0], len(self._held[1]))
            self._lone[len(self._held[1])] += 1
            self._held = None

    def _skip(self, line: int, width: int) -> None:
        self._faults.add(f"line {line} has {width} cells and the header has {len(self.header)}")

    def _may_be_whole(self, cells: list[str]) -> bool:
        """Not so a line of text, a row that decimal commas have cut up, or one that opens with an index."""
        has_had_decimals = self.first_row is None or "." in "".join(self.first_row)
        is_cut_up = self._is_comma_separated and has_had_decimals and "." not in "".join(cells)
        opens_alike = self.first_row is not None or canonical(self.header[0]) in COUNTERS
        numbers = sum(values.number(cell) is not None for cell in cells)
        return opens_alike and not is_cut_up and numbers >= max(2, len(cells) / 2)

    def _accept(self, line: int, cells: list[str]) -> None:
        kept = min(len(cells), len(self.header))
        if self._last_column_has_moved(cells):  # so columns were put in or taken out, nobody knows where
            kept = len(list(takewhile(_leads, self.header[: kept - 1])))
        if kept not in self._kept.values():
            read = f"they are read up to {self.header[kept - 1]}" if kept else "they are not read"
            self._faults.remark(
                f"rows from line {line} have {len(cells)} cells, not {len(self.header)}; {read}"
            )
        self._kept[len(cells)] = kept

    def _last_column_has_moved(self, cells: list[str]) -> bool:
        if self.first_row is None:
            return False
        last = self.first_row[len(self.header) - 1]
        if len(cells) > len(self.header):
            here, there = _ratio(last, cells[len(self.header) - 1]), _ratio(last, cells[-1])
        else:
            here, there = _ratio(self.first_row[len(cells) - 1], cells[-1]), _ratio(last, cells[-1])
        return here > _FAR and there < _NEAR


def _leads(key: str) -> bool:
    """Counters and losses come first in a row, and stay there."""
    return canonical(key) in COUNTERS or names_a_metric([key])


def _ratio(cell: str, other: str) -> float:
    small, large = sorted(abs(values.bounded(text) or 0) for text in (cell, other))
    return large / small if small else math.inf if large else 1
