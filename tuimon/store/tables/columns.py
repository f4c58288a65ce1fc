"""Growing numpy columns. They only ever append, so a view that was handed out stays true."""

import numpy as np

from tuimon.formats.items import Batch
from tuimon.model.arrays import Floats
from tuimon.model.series import BLOCK, Blocks

AXES = ("step", "time", "epoch", "position")
_NO_BLOCKS = Blocks.of(np.empty(0))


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

    __slots__ = ("_blocks", "_summaries")

    def __init__(self, values: Floats) -> None:
        super().__init__(values)
        self._blocks = _NO_BLOCKS
        self._summaries: list[GrowingArray] = []  # of which the blocks are views, once they have grown

    def blocks(self) -> Blocks:
        """Only the values that have come since the last call are read."""
        done = len(self._blocks.low) * BLOCK
        if self.size - done < BLOCK:
            return self._blocks
        blocks = Blocks.of(self.view()[done:])
        if done:
            self._summaries = self._summaries or list(map(GrowingArray, self._blocks))
            for column, values in zip(self._summaries, blocks, strict=True):
                column.append(values)
            blocks = Blocks(*(column.view() for column in self._summaries))
        self._blocks = blocks
        return blocks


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
