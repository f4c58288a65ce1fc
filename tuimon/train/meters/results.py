"""The results of evaluations and passes, their ranking, and what a resume brings back."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from tuimon import schema
from tuimon.train.inputs.keys import unknown_key
from tuimon.train.meters.tallies import Tally

Mode = Literal["min", "max"]

MOST_RESULTS = 50_000  # of a key
MOST_RESULTS_OF_SPLIT = 1_000_000  # at 16 bytes each
_FEWEST_RESULTS = 100  # of a key, however wide its split


class Result(NamedTuple):
    """One evaluation's value of one metric."""

    epoch: float | None
    step: int
    value: float


class Evaluation:
    """What the values of one row share."""

    __slots__ = ("epoch", "short_batches", "step")

    def __init__(self, epoch: float | None, step: int, short_batches: int | None = None) -> None:
        self.epoch, self.step = epoch, step
        self.short_batches = short_batches  # set while it is never the best, because it was left early


class History:
    """One metric's results, oldest first."""

    def __init__(self) -> None:
        self.evaluations: list[Evaluation] = []
        self.values = array("d")

    def __iter__(self) -> Iterator[tuple[Evaluation, float]]:
        return zip(self.evaluations, self.values, strict=False)

    def results(self) -> list[Result]:
        return [Result(evaluation.epoch, evaluation.step, value) for evaluation, value in self]

    def append(self, evaluation: Evaluation, value: float) -> None:
        del self.values[len(self.evaluations) :]  # left by a call that an exception cut short
        self.values.append(value)
        self.evaluations.append(evaluation)

    def keep(self, places: list[int]) -> None:
        values = array("d", map(self.values.__getitem__, places))
        self.evaluations, self.values = [self.evaluations[place] for place in places], values

    def ranking(self, mode: Mode) -> list[int]:
        """Places, best first. Of equals the earlier wins, and what cannot be the best comes last."""
        costs = self._costs(mode)
        return sorted(range(len(costs)), key=costs.__getitem__)

    def since_best(self, mode: Mode) -> int:
        """How many results came after the best one; all of them if there is none."""
        costs = self._costs(mode)
        return len(costs) - 1 - costs.index(min(costs)) if min(costs) < math.inf else len(costs)

    def forget_older_half(self) -> None:
        """Drop the older half of the results, except their best in either mode."""
        count = len(self.evaluations)
        older = (self._costs("min")[: count // 2], self._costs("max")[: count // 2])
        self.keep([*sorted({costs.index(min(costs)) for costs in older}), *range(count // 2, count)])

    def _costs(self, mode: Mode) -> list[float]:
        if mode not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
        sign = 1 if mode == "min" else -1
        return [
            sign * value if math.isfinite(value) and evaluation.short_batches is None else math.inf
            for evaluation, value in self
        ]


class ResultHistories:
    """The history of each `split/name`, and the counts of batches that each split's evaluations have had."""

    def __init__(self) -> None:
        self.by_key: dict[str, History] = {}
        # By split. A count is False while it has been seen only once, in an evaluation that was left early.
        self.batch_counts: dict[str, dict[int, bool]] = {}
        self.newest: dict[str, Evaluation] = {}  # by split
        self._keys: dict[str, dict[str, str]] = {}  # by split and name

    def add(self, split: str, values: Iterable[tuple[str, float]], evaluation: Evaluation) -> None:
        self.newest[split] = evaluation
        keys = self._keys.setdefault(split, {})
        most = min(MOST_RESULTS, max(MOST_RESULTS_OF_SPLIT // (len(keys) or 1), _FEWEST_RESULTS))
        for name, value in values:
            key = keys.get(name) or keys.setdefault(name, f"{split}/{name}")
            history = self.by_key.get(key) or History()
            history.append(evaluation, value)
            self.by_key[key] = history
            if len(history.evaluations) > most:
                history.forget_older_half()

    def is_short(self, split: str, batches: int) -> bool:
        """Whether an evaluation that is left after so many batches is never the best."""
        seen = self.batch_counts.get(split, {})
        return batches not in seen and batches < max(seen, default=0)

    def accept_count(self, split: str, batches: int) -> bool:
        """Note that a count of batches is deliberate. False if that was known."""
        seen = self.batch_counts.setdefault(split, {})
        before, seen[batches] = seen.get(batches), True
        if before is False:
            for key, history in self.by_key.items():
                for evaluation in history.evaluations if key.startswith(f"{split}/") else ():
                    if evaluation.short_batches == batches:
                        evaluation.short_batches = None
        return not before

    def drop(self, is_dropped: Callable[[Evaluation], bool]) -> None:
        for key, history in list(self.by_key.items()):
            if kept := [place for place, found in enumerate(history.evaluations) if not is_dropped(found)]:
                history.keep(kept)
            else:
                del self.by_key[key]

    def drop_from(self, step: int) -> None:
        self.drop(lambda evaluation: evaluation.step >= step)

    def history(self, key: str) -> History:
        """The history of a key. A train metric stands for its means over the passes."""
        for spelling in (key, f"{schema.TRAIN_AVG}/{key.removeprefix(schema.TRAIN + '/')}"):
            if spelling in self.by_key:
                return self.by_key[spelling]
        raise unknown_key(key, list(self.by_key), "evaluation or pass result")


class ResumePoint(NamedTuple):
    """What a writer goes on from, whether a checkpoint held it or the run's own files."""

    step: int | None  # None: nothing has been trained
    epoch: float | None
    counts_from_zero: bool
    steps_per_epoch: int | None
    results: ResultHistories
    tallies: dict[str, dict[str, Tally]]
