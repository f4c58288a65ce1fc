"""A block of a log's rows, held by column: what the JSON and CSV readers make and the dialects read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.formats import values
from tuimon.formats.items import Floats
from tuimon.formats.limits import MAX_LIST_LENGTH, MAX_STEP

Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Row = dict[str, Any]
NUMBER_TYPES = frozenset({float, int, bool})


@dataclass
class Group:
    """Columns that have a number in the very same rows."""

    rows: Ints
    columns: dict[str, Floats]

    def pick(self, column: Floats | None) -> Floats | None:
        """This group's part of a column that spans all rows."""
        return column if column is None or len(column) == len(self.rows) else column[self.rows]

    def where(self, kept: Mask) -> Group:
        return Group(self.rows[kept], {key: column[kept] for key, column in self.columns.items()})


@dataclass
class Rows:
    lines: Ints  # each row's line in its file, or its record's offset
    step: Floats | None = None  # these two where the file's format has a place for them
    time: Floats | None = None
    texts: dict[str, tuple[Ints, list[str]]] = field(default_factory=dict)  # cells that are not numbers
    _groups: dict[bytes, Group] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def groups(self) -> list[Group]:
        return [group for group in self._groups.values() if group.columns]

    @property
    def keys(self) -> list[str]:
        return [*chain.from_iterable(group.columns for group in self._groups.values()), *self.texts]

    def add(self, rows: Ints, columns: dict[str, Floats]) -> None:
        if len(rows):
            self._groups.setdefault(rows.tobytes(), Group(rows, {})).columns.update(columns)

    def add_cells(self, key: str, rows: Ints, cells: Sequence[Any]) -> None:
        """Add a column of anything: numbers, numbers in strings, text and None."""
        if set(map(type, cells)) <= NUMBER_TYPES:
            try:
                return self.add(rows, {key: np.array(cells, np.float64)})
            except OverflowError:
                pass
        meaning = {cell: values.number(cell) for cell in set(cells)}
        numbers = list(map(meaning.__getitem__, cells))
        is_number = np.array([found is not None for found in numbers], np.bool_)
        if is_number.any():
            self.add(rows[is_number], {key: np.array(numbers, np.float64)[is_number]})
        places = [at for at in np.flatnonzero(~is_number).tolist() if cells[at]]
        if places:
            self.texts[key] = (rows[places], [cells[at] for at in places])
        return None

    def numbers(self, key: str, limit: float = MAX_STEP) -> Floats | None:
        """A column with NaN in the rows that lack it or are out of range, or None if all lack it."""
        group = self._group_of(key)
        if group is None:
            return None
        found = group.columns[key]
        if not np.abs(found).max() <= limit:
            found = np.where(np.abs(found) <= limit, found, np.nan)
        if len(found) == len(self):
            return found
        column = np.full(len(self), np.nan)
        column[group.rows] = found
        return column

    def has(self, key: str) -> Mask:
        found = np.zeros(len(self), np.bool_)
        if group := self._group_of(key):
            found[group.rows] = True
        if key in self.texts:
            found[self.texts[key][0]] = True
        return found

    def _group_of(self, key: str) -> Group | None:
        return next((group for group in self._groups.values() if key in group.columns), None)

    def drop(self, keys: Iterable[str]) -> None:
        keys = list(keys)
        for group in self._groups.values():
            for key in keys:
                group.columns.pop(key, None)


def fill_forward(column: Floats, before: float) -> Floats:
    """Each NaN takes the value above it; `before` stands above the first row."""
    missing = np.isnan(column)
    if not missing.any():
        return column
    known = np.flatnonzero(~missing)
    return np.repeat(np.append(before, column[known]), np.diff(known, prepend=0, append=len(column)))


def flatten(row: Row) -> Row:
    """Nested objects become `a/b` keys and a short list of numbers one key a position."""
    if not any(isinstance(value, (dict, list)) for value in row.values()):
        return row
    return dict(_cells(row, ""))


def _cells(row: Row, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            # wandb marks media and tables so. Their sizes and counts are no metrics.
            if "_type" not in value:
                yield from _cells(value, f"{prefix}{key}/")
        elif not isinstance(value, list):
            yield prefix + key, value
        elif len(value) <= MAX_LIST_LENGTH:
            for place, item in enumerate(value):
                if (found := values.number(item)) is not None:
                    yield f"{prefix}{key}/{place}", found


def places_by_id(ids: NDArray[np.integer[Any]]) -> Iterator[tuple[int, Ints]]:
    """Each id that occurs, with the places where it does, in order."""
    if not len(ids):
        return
    # numpy sorts 16-bit integers in linear time.
    order = np.argsort(ids.astype(np.uint16) if ids.max() < 2**16 else ids, kind="stable")
    start = 0
    for found, count in enumerate(np.bincount(ids).tolist()):
        if count:
            yield found, order[start : start + count]
            start += count


def rows_from_dicts(dicts: Sequence[Row], lines: Sequence[int] | Ints) -> Rows:
    """The cost goes by the number of cells, however sparse they are."""
    cells = list(chain.from_iterable(map(dict.values, dicts)))
    types = set(map(type, cells))
    if dict in types or list in types:
        return rows_from_dicts([flatten(row) for row in dicts], lines)
    keys = list(chain.from_iterable(dicts))
    id_of = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    ids = np.fromiter(map(id_of.__getitem__, keys), np.intp, len(keys))
    row_of = np.repeat(np.arange(len(dicts)), np.fromiter(map(len, dicts), np.intp, len(dicts)))
    names = [values.printable(key) for key in id_of]
    every_cell = np.fromiter(cells, object, len(cells))
    rows = Rows(np.asarray(lines, np.intp))
    for found, places in places_by_id(ids):
        rows.add_cells(names[found], row_of[places], every_cell[places].tolist())
    return rows
