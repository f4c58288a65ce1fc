"""One metric's points, as an unchanging view of the store's columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuimon.formats.items import Floats

BLOCK = 64


@dataclass(frozen=True, eq=False)
class Blocks:
    """A summary of each whole run of BLOCK values, so that long histories need not be read again."""

    low: Floats  # of the finite values; inf where there is none
    high: Floats  # -inf where there is none
    nonfinite: Floats  # how many

    @classmethod
    def of(cls, values: Floats) -> Blocks:
        return cls.of_rows(values[: len(values) // BLOCK * BLOCK].reshape(-1, BLOCK))

    @classmethod
    def of_rows(cls, rows: Floats) -> Blocks:
        finite = np.isfinite(rows)
        if finite.all():
            return cls(rows.min(1, initial=np.inf), rows.max(1, initial=-np.inf), np.zeros(len(rows)))
        return cls(
            rows.min(1, initial=np.inf, where=finite),
            rows.max(1, initial=-np.inf, where=finite),
            (~finite).sum(1, dtype=np.float64),
        )


@dataclass(frozen=True, eq=False)
class Series:
    """At least one point, in logged order."""

    split: str
    name: str
    step: Floats
    value: Floats
    time: Floats | None  # NaN at a point that has none; likewise epoch
    epoch: Floats | None
    blocks: Blocks
    ordered: bool  # the steps never fall
    own_steps: bool = False  # counted in another unit than the run's

    @classmethod
    def of(
        cls,
        split: str,
        name: str,
        step: Floats,
        value: Floats,
        time: Floats | None = None,
        epoch: Floats | None = None,
    ) -> Series:
        return cls(split, name, step, value, time, epoch, Blocks.of(value), bool((np.diff(step) >= 0).all()))

    @property
    def key(self) -> str:
        return f"{self.split}/{self.name}"

    def __len__(self) -> int:
        return len(self.value)

    @property
    def by_step(self) -> Series:
        """The same points with rising steps."""
        return self if self.ordered else self._sorted

    @cached_property
    def _sorted(self) -> Series:
        order = np.argsort(self.step, kind="stable")
        time, epoch = (None if column is None else column[order] for column in (self.time, self.epoch))
        return Series.of(self.split, self.name, self.step[order], self.value[order], time, epoch)
