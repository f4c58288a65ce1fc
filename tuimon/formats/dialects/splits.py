"""Gives each column of another tool's log its split and its name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical, split_of_event, split_of_word
from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import ColumnGroup, Rows
from tuimon.model.arrays import Ints, Mask
from tuimon.schema import TRAIN, TRAIN_AVG

_MAX_ROW_SPLITS = 64


class Destination(NamedTuple):
    """Where one key's values go."""

    split: str
    name: str
    own_steps: bool
    absent: float | None


class SplitColumns(NamedTuple):
    """Metrics of one split that share their rows."""

    split: str
    own_steps: bool
    group: ColumnGroup


class SplitSorter:
    """Sorts a log's columns into splits, and keeps each key's split and name steady once chosen."""

    def __init__(self, dialect: Dialect, split: str) -> None:
        self.own_keys: set[str] = set()  # seen to count their steps in another unit
        self._dialect = dialect
        self._row_splits = [split, TRAIN_AVG if split == TRAIN else split]
        self.destinations: dict[tuple[str, str], Destination] = {}  # by the row's split and the key
        self._taken: set[tuple[str, str]] = set()

    def place(
        self, rows: Rows, hidden: set[str], split_key: str | None, summaries: Mask | None, bad: Mask | None
    ) -> list[SplitColumns]:
        """`summaries` are the rows that sum up an epoch; `bad` ones are left out."""
        parts = list(self._by_row_split(rows, split_key, summaries, bad))
        self._name_new_keys(parts, hidden)
        placed = []
        for row_split, group in parts:
            together: dict[tuple[str, bool], ColumnGroup] = {}
            for key, column in group.columns.items():
                if key in hidden:
                    continue
                split, name, own_steps, absent = self.destinations[row_split, key]
                if absent is not None and absent in column:
                    present = ColumnGroup(group.rows, {name: column}).where(column != absent)
                    placed.append(SplitColumns(split, own_steps, present))
                else:
                    shared = together.setdefault((split, own_steps), ColumnGroup(group.rows, {}))
                    shared.columns[name] = column
            placed += [SplitColumns(*where, columns) for where, columns in together.items()]
        return [part for part in placed if len(part.group.rows)]

    def _by_row_split(
        self, rows: Rows, split_key: str | None, summaries: Mask | None, bad: Mask | None
    ) -> Iterator[tuple[str, ColumnGroup]]:
        if split_key not in rows.texts and summaries is None and bad is None:
            yield from ((self._row_splits[0], group) for group in rows.groups)
            return
        ids: Ints = np.zeros(len(rows), np.intp)
        if split_key in rows.texts:
            at, cells = rows.texts[split_key]
            id_of = {
                cell: self._row_split_id(split_key, cell, has_steps=summaries is not None)
                for cell in dict.fromkeys(cells)
            }
            ids[at] = np.fromiter(map(id_of.__getitem__, cells), np.intp, len(cells))
        if summaries is not None:
            ids[summaries & (ids == 0)] = 1 if self._row_splits[0] == TRAIN else 0
        if bad is not None:
            ids[bad] = -1
        for group in rows.groups:
            of_group = ids[group.rows]
            found = np.flatnonzero(np.bincount(of_group + 1)) - 1
            for split_id in found[found >= 0].tolist():
                part = group if len(found) == 1 else group.where(of_group == split_id)
                yield self._row_splits[split_id], part

    def _row_split_id(self, key: str, cell: str, *, has_steps: bool) -> int:
        """Under `phase` or `stage`, a word such as "warmup" is no split."""
        if canonical(key) == "split":
            split: str | None = split_of_word(cell) or values.without_surrogates(cell.strip())
        else:
            split = split_of_event(cell, has_steps=has_steps)
        if split and split not in self._row_splits and len(self._row_splits) < _MAX_ROW_SPLITS:
            self._row_splits.append(split)
        return self._row_splits.index(split) if split in self._row_splits else 0

    def _name_new_keys(self, parts: list[tuple[str, ColumnGroup]], hidden: set[str]) -> None:
        """Where two keys come to one name, as `loss` and `train_loss` do, the earlier one gets it."""
        new = [
            (int(group.rows[0]), key, row_split)
            for row_split, group in parts
            for key in group.columns
            if (row_split, key) not in self.destinations and key not in hidden
        ]
        for _, key, row_split in sorted(new):
            split, name, rule = self._dialect.meaning(key)
            if split is None or row_split.startswith(split):
                split = row_split
            if (split, name) in self._taken:
                name = key
            while (split, name) in self._taken:
                name += "′"
            self._taken.add((split, name))
            self.destinations[row_split, key] = Destination(
                split, name, rule.own_steps or key in self.own_keys, rule.absent
            )
