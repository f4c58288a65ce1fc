"""Growing numpy columns. They only ever append, so a view that was handed out stays true."""

from collections.abc import Sequence

import numpy as np

from tuimon.formats.items import Batch
from tuimon.model.arrays import Floats
from tuimon.model.series import BLOCK, Blocks

AXES = ("step", "time", "epoch", "position")
_NO_BLOCKS = Blocks.of(np.empty(0))
_MOST_COPIED = 100_000  # values


class GrowingArray:
    """An array of floats with room to grow at its end."""

    __slots__ = ("_data", "size")

    def __init__(self, values: Floats) -> None:
        self._data = np.array(values, dtype=np.float64)
        self.size = len(values)

    def append(self, values: Floats, growth: float = 2) -> None:
        size = self.size + len(values)
        if size > len(self._data):
            grown = np.empty(int(growth * size))  # untouched pages cost no memory
            grown[: self.size] = self.view()
            self._data = grown
        self._data[self.size : size] = values
        self.size = size

    def view(self) -> Floats:
        return self._data[: self.size]


class SummarisedArray(GrowingArray):
    """A metric's values, with their block summaries."""

    __slots__ = ("_summaries", "blocks")

    def __init__(self, values: Floats) -> None:
        super().__init__(values)
        self.blocks = _NO_BLOCKS
        self._summaries: list[GrowingArray] = []

    def unsummarised(self) -> Floats:
        """Its whole blocks that have no summary yet."""
        return self._data[len(self.blocks.low) * BLOCK : self.size // BLOCK * BLOCK]

    def add_blocks(self, new: Blocks) -> None:
        if not len(self.blocks.low):
            self.blocks = new
            return
        self._summaries = self._summaries or list(map(GrowingArray, self.blocks))
        for column, values in zip(self._summaries, new, strict=True):
            column.append(values)
        self.blocks = Blocks(*(column.view() for column in self._summaries))


def summarise(columns: Sequence[SummarisedArray]) -> None:
    """Brings the summaries of columns of one length up to date: together if that is a small copy."""
    new = [column.unsummarised() for column in columns]
    if not new or not len(new[0]):
        return
    if len(new[0]) * len(new) > _MOST_COPIED:
        for column, values in zip(columns, new, strict=True):
            column.add_blocks(Blocks.of(values))
        return
    together = (figures.reshape(len(new), -1) for figures in Blocks.of(np.concatenate(new)))
    for column, *figures in zip(columns, *together, strict=True):
        column.add_blocks(Blocks(*figures))


class RowAxis:
    """The step, time, epoch and file position of some rows."""

    def __init__(self, rows: Batch) -> None:
        self.step: Floats = np.empty(0)
        self.time: Floats | None = None
        self.epoch: Floats | None = None
        self.position: Floats | None = None
        self._columns: dict[str, GrowingArray] = {}  # of which those four are views
        self.falls: list[int] = []  # the rows whose step is below the one before
        self.top = -np.inf  # the highest step
        self.append(rows)

    def append(self, rows: Batch, growth: float = 2) -> None:
        before = len(self)
        for name in AXES:
            values = getattr(rows, name)
            if values is not None and name not in self._columns:
                self._columns[name] = GrowingArray(np.full(before, np.nan))
            if column := self._columns.get(name):
                column.append(np.full(len(rows.step), np.nan) if values is None else values, growth)
                setattr(self, name, column.view())
        start = max(before - 1, 0)
        steps = self.step[start:]
        falling = steps[1:] < steps[:-1]
        if falling.any():
            self.falls += (np.flatnonzero(falling) + start + 1).tolist()
        self.top = max(self.top, float(steps.max() if self.falls else steps[-1]))

    def __len__(self) -> int:
        return len(self.step)

    def rows(self, split: str) -> Batch:
        return Batch(split, self.step, {}, self.time, self.epoch, self.position)
