"""The results of evaluations and passes, and which of them is best."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tuimon import schema
from tuimon.train.inputs.keys import unknown_key

Mode = Literal["min", "max"]

MOST_RESULTS = 50_000


class Result(NamedTuple):
    epoch: float | None
    step: int
    value: float


class Results:
    def __init__(self) -> None:
        self.by_key: dict[str, list[Result]] = {}
        self._last_rows: dict[str, list[str]] = {}  # the keys, by split

    def add(self, split: str, values: Iterable[tuple[str, float]], step: int, epoch: float | None) -> None:
        keys = self._last_rows[split] = []
        for name, value in values:
            keys.append(f"{split}/{name}")
            history = self.by_key.setdefault(keys[-1], [])
            history.append(Result(epoch, step, value))
            if len(history) > MOST_RESULTS:
                _forget_older_half(history)

    def drop_last_row(self, split: str) -> None:
        for key in self._last_rows.pop(split, ()):
            self.by_key[key].pop()
            if not self.by_key[key]:
                del self.by_key[key]

    def drop_from(self, step: float) -> None:
        kept = {key: [one for one in history if one.step < step] for key, history in self.by_key.items()}
        self.by_key = {key: history for key, history in kept.items() if history}

    def history(self, key: str) -> list[Result]:
        """A train metric stands for its means over the passes."""
        for spelling in (key, f"{schema.TRAIN_AVG}/{key.removeprefix(schema.TRAIN + '/')}"):
            if spelling in self.by_key:
                return list(self.by_key[spelling])
        raise unknown_key(key, list(self.by_key), "evaluation or pass result")


def ranking(history: list[Result], mode: Mode) -> list[int]:
    """Places in the history, best first. Of equals the earlier wins, and non-finite values come last."""
    if mode not in ("min", "max"):
        raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
    sign = 1 if mode == "min" else -1
    costs = [sign * one.value if math.isfinite(one.value) else math.inf for one in history]
    return sorted(range(len(history)), key=costs.__getitem__)


def since_best(history: list[Result], mode: Mode) -> int:
    """How many results came after the best one; all of them if none is finite."""
    best = ranking(history, mode)[0]
    return len(history) - 1 - best if math.isfinite(history[best].value) else len(history)


def _forget_older_half(history: list[Result]) -> None:
    """Bounds the memory of a split that is logged at every step, and keeps the best in either mode."""
    older = history[: len(history) // 2]
    extremes = {ranking(older, "min")[0], ranking(older, "max")[0]}
    history[: len(older)] = [older[place] for place in sorted(extremes)]
