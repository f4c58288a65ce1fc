"""Growing numpy columns. They only ever append, so a view that was handed out stays true."""

import numpy as np

from tuimon.formats.items import Batch
from tuimon.model.arrays import Floats
from tuimon.model.series import BLOCK, Blocks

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
        self._summaries: list[GrowingArray] = []

    def blocks(self) -> Blocks:
        done = len(self._blocks.low) * BLOCK
        if self.size - done >= BLOCK:
            new = Blocks.of(self.view()[done:])
            self._summaries = self._summaries or [GrowingArray(np.empty(0)) for _ in range(3)]
            for column, values in zip(self._summaries, (new.low, new.high, new.nonfinite), strict=True):
                column.append(values)
            self._blocks = Blocks(*(column.view() for column in self._summaries))
        return self._blocks


class RowAxis:
    """The step, time, epoch and file position of some rows."""

    def __init__(self, rows: Batch) -> None:
        self._step = GrowingArray(np.empty(0))
        self._optional: dict[str, GrowingArray] = {}
        self.falls: list[int] = []  # the rows whose step is below the one before
        self.top = -np.inf  # the highest step
        self.append(rows)

    def append(self, rows: Batch, growth: float = 2) -> None:
        before = len(self)
        for name in ("time", "epoch", "position"):
            values = getattr(rows, name)
            if values is not None and name not in self._optional:
                self._optional[name] = GrowingArray(np.full(before, np.nan))
            if name in self._optional:
                known = np.full(len(rows.step), np.nan) if values is None else values
                self._optional[name].append(known, growth)
        self._step.append(rows.step, growth)
        start = max(before - 1, 0)
        steps = self.step[start:]
        falling = steps[1:] < steps[:-1]
        if falling.any():
            self.falls += (np.flatnonzero(falling) + start + 1).tolist()
        self.top = max(self.top, float(steps.max() if self.falls else steps[-1]))

    def __len__(self) -> int:
        return self._step.size

    @property
    def step(self) -> Floats:
        return self._step.view()

    @property
    def time(self) -> Floats | None:
        return self._view("time")

    @property
    def epoch(self) -> Floats | None:
        return self._view("epoch")

    @property
    def position(self) -> Floats | None:
        return self._view("position")

    def _view(self, name: str) -> Floats | None:
        column = self._optional.get(name)
        return None if column is None else column.view()
