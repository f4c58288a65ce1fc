"""One metric's points, as an unchanging view of the store's columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from tuimon.model.arrays import Floats, Ints
from tuimon.text import matches

BLOCK = 64
Direction = Literal["min", "max"]  # which end is better


class Blocks(NamedTuple):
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


class Reordering:
    """Sorts rows by their steps when first asked, once for all the metrics that share those rows."""

    def __init__(self, *columns: Floats | None) -> None:
        self._columns = columns  # step, time and epoch

    @cached_property
    def rows(self) -> Ints:
        return np.argsort(np.asarray(self._columns[0]), kind="stable")

    @cached_property
    def columns(self) -> list[Any]:
        return [None if column is None else column[self.rows] for column in self._columns]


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
    reordering: Reordering | None = None  # if the steps ever fall
    own_steps: bool = False  # counted in another unit than the run's
    partial: tuple[int, ...] = ()  # the rows of evaluations that were cut short, which are never the best
    direction: Direction | None = None  # where the user or the log has said it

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
        reordering = Reordering(step, time, epoch) if (step[1:] < step[:-1]).any() else None
        return cls(split, name, step, value, time, epoch, Blocks.of(value), reordering)

    @property
    def key(self) -> str:
        return f"{self.split}/{self.name}"

    def __len__(self) -> int:
        return len(self.value)

    @property
    def by_step(self) -> Series:
        """The same points with rising steps."""
        return self._sorted or self

    @cached_property
    def _sorted(self) -> Series | None:
        if self.reordering is None:
            return None
        (step, time, epoch), value = self.reordering.columns, self.value[self.reordering.rows]
        partial = tuple(np.flatnonzero(np.isin(self.reordering.rows, self.partial)).tolist())
        axes = {"step": step, "time": time, "epoch": epoch}
        return replace(self, **axes, value=value, blocks=Blocks.of(value), reordering=None, partial=partial)


def matching(series: Mapping[str, Series], globs: tuple[str, ...]) -> Mapping[str, Series]:
    """The series that `--metrics` chooses. No globs means all."""
    if not globs:
        return series
    return {key: metric for key, metric in series.items() if matches(metric.split, metric.name, globs)}
