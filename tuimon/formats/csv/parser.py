"""CSV, and its kin with semicolons or tabs."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tuimon.formats.csv.bulk import read_plain
from tuimon.formats.csv.cells import (
    all_names,
    decimal_mark,
    header_names,
    is_ambiguous,
    is_odd_number,
    read_cell,
    split_line,
)
from tuimon.formats.csv.widths import RowWidths
from tuimon.formats.dialects.dialect import COUNTERS, Plan
from tuimon.formats.dialects.interpreter import RowParser
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import Item, RefusedError
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.quantities import quantity
from tuimon.formats.parsing.rows import Rows
from tuimon.model.arrays import Ints

_MOST_LINES_A_ROW = 100


class CsvShape(NamedTuple):
    """How one CSV file is written."""

    delimiter: str
    header_line: int  # what is above it is a title
    decimal_mark: str | None = None
    numeric: frozenset[str] = frozenset()  # the columns that have numbers in the first rows
    names: tuple[str, ...] = ()  # of the columns, where `header_line` is the first row and no header


class CsvReader:
    """Lines to rows. A header may come again, and may have grown."""

    def __init__(self, shape: CsvShape, faults: Faults) -> None:
        self.open_lines: list[str] = []  # of a row whose quote has not closed yet
        self._opened_at = 0
        self._shape = shape
        self._faults = faults
        self._mark = shape.decimal_mark
        self._numeric = set(shape.numeric)
        self.widths = self._widths_under(list(shape.names))

    @property
    def header(self) -> list[str]:
        return self.widths.header

    def _widths_under(self, header: list[str]) -> RowWidths:
        return RowWidths(header, self._faults, is_comma_separated=self._shape.delimiter == ",")

    def read(self, block: bytes, first_line: int) -> Iterator[Rows]:
        is_plain = not self.open_lines and (self._shape.delimiter, self._mark) == (",", ".")
        if is_plain and self.widths.is_settled and (rows := read_plain(block, first_line, self.header)):
            self._numeric.update(rows.keys)
            yield rows
        else:
            yield from self._read_lines(block.decode(errors="replace"), first_line)

    def _read_lines(self, text: str, first_line: int) -> Iterator[Rows]:
        lines: list[int] = []
        table: list[list[str]] = []
        for number, cells in self._cells(text, first_line):
            if not self.header or self._is_header(cells):
                if table:
                    yield self._rows(table, lines)
                self.widths.give_up()
                self.widths, lines, table = self._widths_under(header_names(cells)), [], []
                continue
            for line, row in self.widths.fit(number, cells):
                lines.append(line)
                table.append(row)
        if table:
            yield self._rows(table, lines)

    def _cells(self, text: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """A quoted cell may span lines. If a row of numbers comes first, the quote was torn."""
        delimiter = self._shape.delimiter
        for number, line in enumerate(text.split("\n"), first_line):
            cells = split_line(line, delimiter)
            if self.open_lines and (cells is None or not self.widths.fits(cells) or all_names(cells)):
                yield from self._go_on(line, closes=cells is None)
                continue
            self._give_up_quote()
            if number < self._shape.header_line or not line.strip(f' \t"{delimiter}') or line[0] == "#":
                continue
            if cells is None:
                self._opened_at, self.open_lines = number, [line]
            else:
                yield number, cells

    def _go_on(self, line: str, *, closes: bool) -> Iterator[tuple[int, list[str]]]:
        self.open_lines += [line] if line else []
        whole = " ".join(self.open_lines) if closes else ""
        if whole and (cells := split_line(whole, self._shape.delimiter)):
            self.open_lines = []
            yield self._opened_at, cells
        elif closes or len(self.open_lines) > _MOST_LINES_A_ROW:
            self._give_up_quote()

    def _give_up_quote(self) -> None:
        if self.open_lines:
            self._faults.add(f"line {self._opened_at} has a quote that is not closed", len(self.open_lines))
            self.open_lines = []

    def _is_header(self, cells: list[str]) -> bool:
        if cells[0][-1:].isdigit() and cells[0][:1].isdigit():  # the usual row, told quickly
            return False
        shared = set(self.header).intersection(header_names(cells))
        return 2 * len(shared) >= len(self.header) and all_names(cells)

    def _rows(self, table: list[list[str]], lines: list[int]) -> Rows:
        rows = Rows(np.array(lines, np.intp))
        self._mark = self._mark or decimal_mark(chain.from_iterable(table))
        every_row = np.arange(len(table))
        for key, cells in zip(self.header, zip(*table, strict=False), strict=False):
            if key and not self._add_plain(rows, key, every_row, cells):
                self._add_mixed(rows, key, every_row, cells)
        return rows

    def _add_plain(self, rows: Rows, key: str, at: Ints, cells: Sequence[str]) -> bool:
        """The quick way, for a column of numbers and empty cells."""
        if "" in cells:
            at, cells = at[np.fromiter(map(bool, cells), np.bool_, len(cells))], list(filter(None, cells))
        if self._mark == "," or "_" in "".join(cells):
            return False
        try:
            rows.add(at, {key: np.fromiter(map(float, cells), np.float64, len(cells))})
        except ValueError:
            return False
        self._numeric.update([key] if cells else [])
        return True

    def _add_mixed(self, rows: Rows, key: str, at: Ints, cells: Sequence[str]) -> None:
        column = []
        for row, cell in enumerate(cells):
            if self._mark is None and is_ambiguous(cell):
                raise RefusedError(
                    f"line {rows.lines[row]}: the comma in {cell.strip()} may mark decimals or thousands; "
                    "save the file with decimal points and no thousands separators"
                )
            found = read_cell(cell, self._mark or ".")
            if isinstance(found, float):
                self._numeric.add(key)
            elif isinstance(found, str) and self._wants_number(key, found):
                self._faults.add(f"line {rows.lines[row]} has {found[:40]!r} for {key}, which is no number")
            column.append(found)
        rows.add_cells(key, at, column)

    def _wants_number(self, key: str, text: str) -> bool:
        """A bad counter is reported later, with its row."""
        is_odd = (key in self._numeric or is_odd_number(text)) and quantity(text) is None
        return is_odd and canonical(key) not in COUNTERS


class CsvParser(RowParser):
    """A growing CSV log."""

    def __init__(self, plan: Plan, shape: CsvShape) -> None:
        super().__init__(plan)
        self._shape = shape
        self._reader = CsvReader(shape, self.faults)
        self._has_ended = False
        if shape.names[1:2] == ("column 2",):
            self.faults.remark("it has no header, so its first column is taken for the step")

    @property
    def unfinished(self) -> bool:
        return super().unfinished or bool(self._reader.open_lines)

    def finish(self) -> list[Item]:
        items = super().finish()
        self._has_ended = True
        self._reader.widths.give_up()
        return items + self.faults.take()

    def is_whole(self, line: bytes) -> bool:
        """A file that has grown since it first ended is being written, and may stop in mid-number."""
        cells = split_line(line.decode(errors="replace"), self._shape.delimiter)
        return bool(not self._has_ended and cells and self._reader.header and self._reader.widths.fits(cells))

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        return [item for rows in self._reader.read(block, first_line) for item in self.interpreter.read(rows)]
