"""CSV, and its kin with semicolons or tabs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from tuimon.formats import dialects
from tuimon.formats.csv_cells import decimal_mark, is_ambiguous, read_cell, split_line
from tuimon.formats.items import Item, RefusedError
from tuimon.formats.likeness import doubt, names_a_metric
from tuimon.formats.lines import Faults, LineParser
from tuimon.formats.naming import canonical
from tuimon.formats.reading import Plan, Reading
from tuimon.formats.rows import Ints, Rows, flatten

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20
_HEAD_LINES = 100
_COUNTERS = frozenset((*dialects.CSV.step, *dialects.CSV.spare_step, *dialects.CSV.epoch))


@dataclass(frozen=True)
class Shape:
    delimiter: str
    header_line: int  # what is above it is a title
    decimal_mark: str | None = None
    line_end: bytes = b"\n"


class CsvReader:
    """Lines to rows. A header may come again, and may have grown."""

    def __init__(self, shape: Shape, faults: Faults) -> None:
        self.header: list[str] = []
        self._shape = shape
        self._faults = faults
        self._mark = shape.decimal_mark
        self._numeric: set[str] = set()

    def read(self, text: str, first_line: int) -> Iterator[Rows]:
        lines: list[int] = []
        table: list[list[str]] = []
        for number, line in enumerate(text.split("\n"), first_line):
            if (
                number < self._shape.header_line
                or not line.strip(f' \t\r"{self._shape.delimiter}')
                or line[0] == "#"
            ):
                continue
            cells = split_line(line.rstrip("\r"), self._shape.delimiter)
            if cells is None:
                self._faults.add(f"line {number} has a quote that is not closed")
            elif not self.header or self._is_header(cells):
                if table:
                    yield self._rows(table, lines)
                self.header, lines, table = _names(cells), [], []
            elif self.fits(cells):
                lines.append(number)
                table.append(cells)
            else:
                self._faults.add(
                    f"line {number} has {len(cells)} cells and the header has {len(self.header)}"
                )
        if table:
            yield self._rows(table, lines)

    def fits(self, cells: list[str]) -> bool:
        width = len(self.header)
        return len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip())

    def _is_header(self, cells: list[str]) -> bool:
        if cells[0][-1:].isdigit() and cells[0][:1].isdigit():  # the usual row, told quickly
            return False
        return _all_names(cells) and 2 * len(set(self.header).intersection(_names(cells))) >= len(self.header)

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
        columns: dict[str, tuple[list[int], list[object]]] = {}
        for row, cell in enumerate(cells):
            if self._mark is None and is_ambiguous(cell):
                raise RefusedError(
                    f"line {rows.lines[row]}: the comma in {cell.strip()} may mark decimals or thousands; "
                    "save the file with decimal points and no thousands separators"
                )
            found = read_cell(cell, self._mark or ".")
            if isinstance(found, float):
                self._numeric.add(key)
            elif isinstance(found, str) and key in self._numeric and canonical(key) not in _COUNTERS:
                self._faults.add(f"line {rows.lines[row]} has {found[:40]!r} for {key}, which is no number")
            for name, value in flatten({key: found}).items():
                places, column = columns.setdefault(name, ([], []))
                places.append(row)
                column.append(value)
        for name, (places, column) in columns.items():
            rows.add_cells(name, at[places], column)


def _names(cells: list[str]) -> list[str]:
    """Without padding, or the empty columns that a spreadsheet leaves at the right; no two alike."""
    names: dict[str, int] = {}
    header = []
    for cell in cells:
        name = cell.strip(" \t\ufeff\u00a0")
        names[name] = names.get(name, 0) + 1
        header.append(f"{name} ({names[name]})" if name and names[name] > 1 else name)
    while header and not header[-1]:
        header.pop()
    return header


def _all_names(cells: list[str]) -> bool:
    return not any(isinstance(read_cell(cell, "."), (float, list)) or decimal_mark([cell]) for cell in cells)


class CsvParser(LineParser):
    def __init__(self, plan: Plan, shape: Shape) -> None:
        super().__init__()
        self._shape = shape
        self._reader = CsvReader(shape, self.faults)
        self._reading = Reading(plan, self.faults)

    def feed(self, data: bytes) -> list[Item]:
        return super().feed(data.replace(self._shape.line_end, b"\n"))

    def is_whole(self, line: bytes) -> bool:
        cells = split_line(line.decode(errors="replace"), self._shape.delimiter)
        return bool(cells and self._reader.header and self._reader.fits(cells))

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        tables = self._reader.read(block.decode(errors="replace"), first_line)
        return [item for rows in tables for item in self._reading.read(rows)]


def plan_for(head: bytes, plan: Plan, folder: str, *, is_cut: bool) -> tuple[Plan, Shape] | str | None:
    """How to read the file, or why it is no log, or None if it is no table at all."""
    line_end = b"\n" if b"\n" in head or b"\r" not in head.rstrip(b"\r") else b"\r"
    lines = head.replace(line_end, b"\n").decode("utf-8-sig", errors="replace").split("\n")
    if is_cut and len(lines) < 3:
        return _plan_by_header(lines[0], plan, folder)
    lines = lines[: min(_HEAD_LINES, len(lines) - is_cut)]
    shape = _find_header(lines)
    if shape is None:
        return None
    body = (split_line(line, shape.delimiter) or [] for line in lines[shape.header_line :])
    shape = replace(shape, decimal_mark=decimal_mark(chain.from_iterable(body)), line_end=line_end)
    reader = CsvReader(replace(shape, decimal_mark=shape.decimal_mark or "."), Faults())
    rows = next(reader.read("\n".join(lines), 1), None)
    if rows is None:
        return "no row has as many cells as its header"
    plan = replace(plan, dialect=dialects.of_csv(reader.header, folder), head=rows)
    return doubt(plan.dialect, rows, plan.step_key) or (plan, shape)


def _plan_by_header(line: str, plan: Plan, folder: str) -> tuple[Plan, Shape] | None:
    """For so many columns that no whole row is in sight."""
    delimiter = max(_DELIMITERS, key=line.count)
    header = _names(line.split(delimiter))
    is_log = names_a_metric(header) or not _COUNTERS.isdisjoint(map(canonical, header))
    if not is_log or "{" in line or not _all_names(header[:-1]):
        return None
    return replace(plan, dialect=dialects.of_csv(header, folder)), Shape(delimiter, 1)


def _find_header(lines: list[str]) -> Shape | None:
    """The first line of names with a row of numbers under it."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(f' \r"{_DELIMITERS}')]
    filled = [(number, line.rstrip("\r")) for number, line in filled if line[0] != "#"][:_MOST_TITLE_LINES]
    for (number, line), (_, below) in zip(filled, filled[1:], strict=False):
        delimiter = max(_DELIMITERS, key=line.count)
        names, cells = split_line(line, delimiter) or [], split_line(below, delimiter) or []
        if min(sum(map(bool, _names(names))), len(cells)) > 1 and _all_names(names) and not _all_names(cells):
            return Shape(delimiter, number)
    return None
