"""A block of a log's rows, held by column: what the JSON and CSV readers make and the dialects read."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.formats.parsing import values
from tuimon.formats.parsing.limits import MAX_LIST_LENGTH, MAX_STEP
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.schema import NONFINITE_SPELLINGS

Fields = dict[str, Any]
_NUMBER_TYPES = frozenset({float, int, bool})


@dataclass
class ColumnGroup:
    """Columns that have a number in the very same rows."""

    rows: Ints
    columns: dict[str, Floats]

    def pick(self, column: Floats | None) -> Floats | None:
        """This group's part of a column that spans all rows."""
        return column if column is None or len(column) == len(self.rows) else column.take(self.rows)

    def where(self, kept: Mask) -> ColumnGroup:
        return ColumnGroup(self.rows[kept], {key: column[kept] for key, column in self.columns.items()})


@dataclass
class Rows:
    """Some rows of a log: their numbers by groups of columns, and their other cells as text."""

    lines: Ints  # each row's line in its file, or its record's offset
    step: Floats | None = None  # these two where the file's format has a place for them
    time: Floats | None = None
    texts: dict[str, tuple[Ints, list[str]]] = field(default_factory=dict)  # cells that are not numbers
    list_lengths: dict[str, set[int]] = field(default_factory=dict)  # of the keys that hold lists
    _groups: dict[bytes, ColumnGroup] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def groups(self) -> list[ColumnGroup]:
        return [group for group in self._groups.values() if group.columns]

    @property
    def keys(self) -> list[str]:
        return [*chain.from_iterable(group.columns for group in self._groups.values()), *self.texts]

    def add(self, rows: Ints, columns: dict[str, Floats]) -> None:
        if len(rows):
            self._groups.setdefault(rows.tobytes(), ColumnGroup(rows, {})).columns.update(columns)

    def add_matrix(self, keys: Iterable[str], matrix: Floats, present: Mask) -> None:
        """Add columns that span all rows; each is one row of `matrix`."""
        every_row = np.arange(len(self))
        whole = {}
        for key, column, has, count in zip(keys, matrix, present, present.sum(axis=1).tolist(), strict=True):
            if count == len(self):
                whole[key] = column
            elif count:
                self.add(every_row[has], {key: column[has]})
        self.add(every_row, whole)

    def add_dicts(self, prefix: str, rows: Ints, dicts: Sequence[dict[Any, Any]]) -> None:
        """The cost goes by the number of cells, however sparse they are."""
        keys = list(chain.from_iterable(dicts))
        id_of = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        ids = np.fromiter(map(id_of.__getitem__, keys), np.intp, len(keys))
        row_of = np.repeat(rows, np.fromiter(map(len, dicts), np.intp, len(dicts)))
        cells = np.fromiter(chain.from_iterable(map(dict.values, dicts)), object, len(keys))
        for key, (_, places) in zip(id_of, places_by_id(ids), strict=True):
            self.add_cells(
                values.without_surrogates(f"{prefix}{key}"), row_of[places], cells[places].tolist()
            )

    def add_cells(self, key: str, rows: Ints, cells: list[Any]) -> None:
        """Add a column of anything. An object becomes `key/inner` columns, and a list one for each place."""
        types = set(map(type, cells))
        if types <= _NUMBER_TYPES:
            with suppress(OverflowError):
                self.add(rows, {key: np.array(cells, np.float64)})
                return
        if list in types:
            lengths = (min(len(cell), MAX_LIST_LENGTH + 1) for cell in cells if isinstance(cell, list))
            self.list_lengths[key] = set(lengths) - {0}
        if dict in types or list in types:
            self.add_dicts(f"{key}/", rows, list(map(_inner_cells, cells)))
            cells = [None if isinstance(cell, (dict, list)) else cell for cell in cells]
        from tuimon.formats.parsing.quantities import quantity  # a tuimon run opens without its patterns

        meaning = {cell: values.number(cell) for cell in set(cells)}
        dressed = {cell: quantity(cell) for cell, found in meaning.items() if found is None and cell}
        for unit in sorted({found.unit for found in dressed.values() if found and found.unit}):
            of_unit = {cell: found.number for cell, found in dressed.items() if found and found.unit == unit}
            self.add_cells(f"{key} ({unit})", rows, list(map(of_unit.get, cells)))
            cells = [None if cell in of_unit else cell for cell in cells]
        meaning |= {cell: found.number for cell, found in dressed.items() if found and not found.unit}
        numbers = list(map(meaning.get, cells))
        is_number = np.array([found is not None for found in numbers], np.bool_)
        if is_number.any():
            self.add(rows[is_number], {key: np.array(numbers, np.float64)[is_number]})
        if places := [at for at in np.flatnonzero(~is_number).tolist() if cells[at]]:
            self.texts[key] = (rows[places], [cells[at] for at in places])

    def spread(self, name_key: str, value_key: str) -> None:
        """Turn rows that each hold a metric's name and its value into a column for each name."""
        group = self._group_of(value_key)
        if group is None or name_key not in self.texts:
            return
        named, names = self.texts.pop(name_key)
        name_of = dict(zip(named.tolist(), names, strict=True))
        pairs = zip(group.rows.tolist(), group.columns.pop(value_key).tolist(), strict=True)
        self.add_dicts("", group.rows, [{name_of.get(row, value_key): value} for row, value in pairs])

    def part(self, key: str, form: re.Pattern[str], second_key: str) -> None:
        """Where a cell's text holds two numbers in this form, the second goes to a column of its own."""
        at, texts = self.texts[key]
        matches = list(map(form.fullmatch, texts))
        if self._group_of(key) or not any(matches):
            return
        del self.texts[key]
        self.add_cells(
            key, at, [match[1] if match else text for match, text in zip(matches, texts, strict=True)]
        )
        if not self._group_of(second_key):
            self.add_cells(second_key, at, [match and match[2] for match in matches])

    def numbers(self, key: str, limit: float = MAX_STEP) -> Floats | None:
        """As `column`, or None if no row has a number for the key."""
        return self.column(key, limit) if self._group_of(key) else None

    def column(self, key: str, limit: float = MAX_STEP) -> Floats:
        """A key's number in each row, with NaN where it has none or one out of range."""
        group = self._group_of(key)
        if group and len(group.rows) == len(self) and np.abs(group.columns[key]).max() <= limit:
            return group.columns[key]
        column = np.full(len(self), np.nan)
        if group:
            column[group.rows] = np.where(np.abs(group.columns[key]) <= limit, group.columns[key], np.nan)
        return column

    def has(self, key: str) -> Mask:
        found = np.zeros(len(self), np.bool_)
        if group := self._group_of(key):
            found[group.rows] = True
        if key in self.texts:
            found[self.texts[key][0]] = True
        return found

    def _group_of(self, key: str) -> ColumnGroup | None:
        return next((group for group in self._groups.values() if key in group.columns), None)

    def drop(self, keys: Collection[str]) -> None:
        for group in self._groups.values():
            for key in keys:
                group.columns.pop(key, None)


def without_nan(column: Floats) -> Floats:
    return column[~np.isnan(column)]


def fill_forward(column: Floats, before: float) -> Floats:
    """Each NaN takes the value above it; `before` stands above the first row."""
    missing = np.isnan(column)
    if not missing.any():
        return column
    known = np.flatnonzero(~missing)
    return np.repeat(np.append(before, column[known]), np.diff(known, prepend=0, append=len(column)))


def _inner_cells(cell: object) -> dict[Any, Any]:
    if isinstance(cell, dict):
        # wandb marks media and tables so. Their sizes and counts are no metrics.
        return {} if "_type" in cell else cell
    if isinstance(cell, list) and len(cell) <= MAX_LIST_LENGTH:
        return {place: item for place, item in enumerate(cell) if _is_listed_number(item)}
    return {}


def _is_listed_number(item: object) -> bool:
    """Strings in a list are texts, such as a model's answers, even where they read as numbers."""
    return type(item) in _NUMBER_TYPES or item in NONFINITE_SPELLINGS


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


def at_each_byte(data: Any, layout: str) -> NDArray[Any]:
    """An array whose item i is the one that starts at byte i."""
    return np.ndarray((max(len(data) - np.dtype(layout).itemsize + 1, 0),), layout, data, 0, (1,))


def rows_from_dicts(dicts: Sequence[Fields], lines: Sequence[int] | Ints) -> Rows:
    rows = Rows(np.asarray(lines, np.intp))
    rows.add_dicts("", np.arange(len(dicts)), dicts)
    return rows
