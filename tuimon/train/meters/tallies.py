"""Running sums and recent values of metrics."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import mul

from tuimon.train.inputs.values import Values

_MOST_NUMBERS_ASIDE = 4096

TallySums = tuple[float, float, int]  # the weighted total, the weight, and the count that is not finite


class Tally:
    """One metric's recent values and sums. The sums leave out non-finite values, and count them."""

    def __init__(self, window: int, recent: Iterable[float] = (), sums: TallySums = (0.0, 0.0, 0)) -> None:
        self._window = window
        self.recent = deque(recent, maxlen=window)
        self.total, self.weight, self.nonfinite = sums

    @property
    def sums(self) -> TallySums:
        return self.total, self.weight, self.nonfinite

    @property
    def mean(self) -> float:
        return self.total / self.weight if self.weight else math.nan

    def extend(self, values: Sequence[float], weights: Sequence[float] | float) -> None:
        """Add values, with a weight for each or one for all."""
        self.recent.extend(values[-self._window :])
        if isinstance(weights, (int, float)):
            if math.isfinite(total := sum(values, 0.0)):
                self.total += total * weights
                self.weight += len(values) * weights
                return
            weights = [weights] * len(values)
        finite = list(map(math.isfinite, values))
        self.nonfinite += finite.count(False)
        self.total += sum(compress(map(mul, values, weights), finite), 0.0)
        self.weight += sum(compress(weights, finite))


class Tallies:
    """The metrics of one split. Rows are put aside and summed by column, which costs far less a value."""

    def __init__(self, window: int = 1) -> None:
        self._window = window
        self._tallies: dict[str, Tally] = {}
        # Rows end to end. No name is in two of these groups, so each metric's values stay in order.
        self._aside: dict[tuple[str, ...], list[float]] = {}
        self._names_aside: set[str] = set()

    def add(self, names: tuple[str, ...], numbers: Values) -> None:
        """`numbers` are a value for each name, and then their weight."""
        rows = self._aside.get(names)
        if rows is None:
            if not self._names_aside.isdisjoint(names):
                self.by_name()
            self._names_aside.update(names)
            self._aside[names] = list(numbers)
            return
        rows += numbers
        if len(rows) >= _MOST_NUMBERS_ASIDE:
            self.by_name()

    def by_name(self) -> dict[str, Tally]:
        aside, self._aside, self._names_aside = self._aside, {}, set()
        for names, rows in aside.items():
            width = len(names) + 1
            weights = rows[width - 1 :: width]
            is_even = weights.count(weights[0]) == len(weights)
            for place, name in enumerate(names):
                tally = self._tallies.get(name) or Tally(self._window)
                tally.extend(rows[place::width], weights[0] if is_even else weights)
                self._tallies[name] = tally
        return self._tallies


def lower_median(values: Iterable[float]) -> float:
    """The median of the finite values, as `torch.median` picks it."""
    finite = sorted(filter(math.isfinite, values))
    return finite[(len(finite) - 1) // 2] if finite else math.nan


def finite_mean(values: Iterable[float]) -> float:
    finite = list(filter(math.isfinite, values))
    return sum(finite) / len(finite) if finite else math.nan


def combined(values: Sequence[float], weights: Sequence[float]) -> float:
    """One point in place of several. Unlike a pass's mean, it lets a NaN show."""
    if values.count(values[0]) == len(values):
        return values[0]
    if not any(weights):
        return sum(values) / len(values)
    return sum(value * weight for value, weight in zip(values, weights, strict=True) if weight) / sum(weights)
