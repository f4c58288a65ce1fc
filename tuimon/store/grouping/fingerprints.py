"""Tells whether two logs hold the same run, by their first values or by their times."""

import math
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice

import numpy as np

from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.schema import TEST, VAL

SAME_MOMENT = 30  # seconds between two loggers' first or last rows

_FIRST_POINTS, _SEARCHED_POINTS = 8, 4096
_ROUNDING = 2e-3  # a log may keep only three or four digits
_MOST_METRICS = 6


class FirstValues:
    """The start of one metric. In a sweep it meets hundreds of others, so few comparisons call numpy."""

    def __init__(self, values: Floats, *, has_restarts: bool) -> None:
        self._values = values
        self._has_restarts = has_restarts
        self._first: list[float] = values[:_FIRST_POINTS].tolist()
        with np.errstate(over="ignore"):
            exact = values[:_SEARCHED_POINTS].astype(np.float32)
        self._first_exact = {value.tobytes() for value in exact[:_FIRST_POINTS]}
        self._searched = exact.tobytes()
        self.varies = len(values) == 1 or bool((exact != exact[:1]).any())

    def agrees_with(self, other: "FirstValues") -> bool:
        """Whether these are the other's, though one log may have some steps more."""
        if all(map(_is_close, self._first, other._first)):
            return self._has_restarts or other._has_restarts or self._ends_like(other)
        few, many = (self, other) if len(self._values) < len(other._values) else (other, self)
        # Among many values a rounded one would be found by chance.
        return len(few._first_exact) > 2 and all(map(many._searched.__contains__, few._first_exact))

    def _ends_like(self, other: "FirstValues") -> bool:
        """Runs with one seed may part only late. Printed decimals round a small value by far more."""
        last = min(len(self._values), len(other._values)) - 1
        value, other_value = float(self._values[last]), float(other._values[last])
        return _is_close(value, other_value) or abs(value - other_value) <= _ROUNDING * abs(self._first[0])


class Fingerprint:
    """What is compared of one run, worked out when it is first needed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._last_active = run.vitals.last_activity_at or 0
        has_restarts = len(run.attempts) > 1
        self._first_values = cache(lambda key: FirstValues(run.series[key].value, has_restarts=has_restarts))

    def seconds_from(self, other: "Fingerprint") -> float:
        return abs(self._last_active - other._last_active)

    def has_same_values(self, other: "Fingerprint") -> bool:
        """Whether their common metrics agree. Runs may share a schedule, so most must, and the loss."""
        verdicts = self._verdicts(other)
        if not next(verdicts, False):
            return False
        rest = list(islice(verdicts, _MOST_METRICS - 1))
        return 2 * (1 + sum(rest)) > 1 + len(rest)

    def ran_with(self, other: "Fingerprint") -> bool:
        """Whether both logs began and ended together, for a copy that averages or renames the values."""
        if not (self._period and other._period):
            return False
        (began, ended), (other_began, other_ended) = self._period, other._period
        slack = SAME_MOMENT + self.run.vitals.flush_seconds
        overlap = began <= other_ended + 1 and other_began <= ended + 1
        together = overlap and abs(began - other_began) <= slack and abs(ended - other_ended) <= slack
        return together and not any(self._contradicts(other, key) for key in self._keys)

    def _contradicts(self, other: "Fingerprint", key: str) -> bool:
        """Whether an evaluation's loss, which no logger averages, differs at the very same steps."""
        ours, theirs = self.run.series[key], other.run.series.get(key)
        is_printed = self.run.format == "console"  # and so rounded to any degree
        if theirs is None or is_printed or ours.split not in (VAL, TEST) or "loss" not in key.lower():
            return False
        first = slice(min(len(ours), len(theirs), _FIRST_POINTS))
        at_same_steps = np.array_equal(ours.step[first], theirs.step[first])
        return at_same_steps and not any(map(_is_close, ours.value[first], theirs.value[first]))

    def _verdicts(self, other: "Fingerprint") -> Iterator[bool]:
        for key in self._keys:
            if key in other.run.series and (theirs := other._first_values(key)).varies:
                yield theirs.agrees_with(self._first_values(key))

    @cached_property
    def _keys(self) -> list[str]:
        return sorted(self.run.series, key=lambda key: ("loss" not in key.lower(), key))

    @cached_property
    def _period(self) -> tuple[float, float] | None:
        times = [each.time for each in self.run.attempts if each.time is not None and len(each.time)]
        return (float(times[0][0]), float(times[-1][-1])) if times and not self.run.relative_clock else None


def _is_close(value: float, other: float) -> bool:
    return math.isclose(value, other, rel_tol=_ROUNDING) or (math.isnan(value) and math.isnan(other))
