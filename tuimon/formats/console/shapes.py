"""The shape of a printed line, which is what stays the same when its numbers change, and its rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from tuimon.model.arrays import Floats, Ints, Mask

# In a column, NaN says that the row lacks the number. A printed "nan" is held as this.
PRINTED_NAN = -1.5e308


class Key(NamedTuple):
    """Names a column: a metric as it was printed, or one of the roles below."""

    name: str
    split: str = ""  # as the line says
    is_mean: bool = False  # the second number in "current (mean)"

    @property
    def is_metric(self) -> bool:
        return not (self.name.startswith("@") or self.is_mean)


EPOCH, EPOCHS = Key("@epoch"), Key("@epochs")
STEP, STEPS = Key("@step"), Key("@steps")
BATCH, BATCHES = Key("@batch"), Key("@batches")  # a counter that is likely to start again each epoch
COUNT, COUNTS = Key("@count"), Key("@counts")  # a whole number under another word, which may be the step
TOTAL_OF = {STEP: STEPS, BATCH: BATCHES, COUNT: COUNTS, EPOCH: EPOCHS}
RANK, FOLD = Key("@rank"), Key("@fold")
DATE, DAYTIME = Key("@date"), Key("@daytime")  # a date's three numbers side by side; seconds since midnight
ELAPSED, REMAINING = Key("@elapsed"), Key("@remaining")
RECORD = Key("@record")  # is there if the line also gives a best result so far
BRACKETED = Key("@bracketed")  # is there if the step has no word, and opens the line as in "[50]"
MOSTLY = 0.8  # the share of lines that makes a rule
PROBE_ROWS = 2000  # the first so many lines show how a column behaves
SUMMARY_MARK = "*"
DATE_PLACE = 10_000  # the room for each of a date's numbers


class Kind(Enum):
    """What sort of line it is."""

    PAIRS = auto()  # counters, and names with their values
    BAR = auto()  # a progress bar, which is drawn again and again
    MEAN_BAR = auto()  # one whose values are the means of the epoch so far
    HEADER = auto()  # the names of a table's columns
    CELLS = auto()  # a row under a header
    RULE = auto()  # the border of a box
    GROUP = auto()  # a heading in a box
    BOXED = auto()  # one name and its value in a box
    SETTING = auto()  # states a total
    CLOSING = auto()  # says that training is over
    RECAP = auto()  # says that the next line repeats the best step
    PHASE = auto()  # names a split and no value, as "Validating..." does


class Shape(NamedTuple):
    """What lines from one print statement have in common."""

    kind: Kind
    keys: tuple[Key, ...] = ()
    label: str = ""  # the words before the first value
    split: str = ""  # that those words name


class Term(NamedTuple):
    """A decimal number in a line. A value is a sum of these, as "1:05" is of 1 x 60 and 5."""

    at: int
    text: str  # with no sign; empty for a constant, which is the weight
    weight: float = 1.0


Amount = tuple[Term, ...]


class Statement(NamedTuple):
    """What the grammar finds in a line, or in a part of one."""

    shape: Shape
    amounts: tuple[Amount, ...] = ()  # one for each key
    names: tuple[tuple[int, int], ...] = ()  # where its metrics' names lie, since digits there are no values


@dataclass
class Lines:
    """The numbers in lines of one shape, or of several that are alike, in the file's order."""

    shape: Shape
    example: str
    position: Ints  # each line's offset in the file
    columns: dict[Key, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.position)

    @property
    def metrics(self) -> list[Key]:
        return [key for key in self.columns if key.is_metric]

    def take(self, rows: Mask | Ints | slice) -> Lines:
        if not isinstance(rows, slice) and rows.dtype == np.bool_ and rows.all():
            return self
        columns = {key: column[rows] for key, column in self.columns.items()}
        return replace(self, position=self.position[rows], columns=columns)

    def with_columns(self, columns: dict[Key, Floats]) -> Lines:
        return replace(self, columns={**self.columns, **columns})

    def without(self, *keys: Key) -> Lines:
        return replace(self, columns={key: column for key, column in self.columns.items() if key not in keys})

    def latest(self, positions: Ints) -> Ints:
        """For each position, the row at or before it; -1 where there is none."""
        return self.position.searchsorted(positions, "right") - 1

    def latest_position(self, positions: Ints) -> Ints:
        """Where those rows are in the file; -1 where there is none."""
        return np.append(self.position, -1)[self.latest(positions)]

    def changes_in(self, keys: Iterable[Key]) -> Mask:
        """The rows in which one of these columns changes, of those that it has."""
        changed = np.zeros(len(self), np.bool_)
        for key in self.columns.keys() & keys:
            changed |= changes(self.columns[key])
        return changed

    def first_of(self, *keys: Key) -> Key | None:
        return next((key for key in keys if key in self.columns), None)


def merge(parts: Sequence[Lines]) -> Lines:
    """The rows of all, in the file's order, with the shape and example of the first."""
    if len(parts) == 1:
        return parts[0]
    position = np.concatenate([part.position for part in parts])
    columns = {
        key: np.concatenate(
            [part.columns[key] if key in part.columns else np.full(len(part), np.nan) for part in parts]
        )
        for key in dict.fromkeys(key for part in parts for key in part.columns)
    }
    merged = Lines(parts[0].shape, parts[0].example, position, columns)
    return merged.take(position.argsort(kind="stable")) if (position[1:] < position[:-1]).any() else merged


def of_kind(found: Iterable[Lines], *kinds: Kind) -> list[Lines]:
    return [lines for lines in found if lines.shape.kind in kinds]


def all_positions(families: Iterable[Lines]) -> Ints:
    """Where their lines are, in order."""
    positions = [lines.position for lines in families]
    return np.sort(np.concatenate(positions), kind="stable") if positions else np.zeros(0, np.intp)


def changes(column: Floats | Ints) -> Mask:
    """The rows that differ from the one before, and the first."""
    changed = np.ones(len(column), np.bool_)
    changed[1:] = column[1:] != column[:-1]
    if (absent := np.isnan(column)).any():
        changed[1:] &= ~(absent[1:] & absent[:-1])
    return changed


def last_of_each(starts: Mask) -> Mask:
    """The last row of each stretch, given the first rows."""
    return np.append(starts[1:], True)[: len(starts)]


def share(mask: Mask) -> float:
    return float(np.count_nonzero(mask) / len(mask)) if len(mask) else 0.0
