"""Logs that hold a curve for each metric: points that each have a key, a step, a time and a value."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.dialects.interpreter import Interpreter
from tuimon.formats.items import Item, Retraction
from tuimon.formats.parsing.limits import MAX_STEP, MAX_TIME
from tuimon.formats.parsing.lines import Faults, LineParser
from tuimon.formats.parsing.rows import Rows, places_by_id
from tuimon.formats.tfevents.units import StepUnits
from tuimon.model.arrays import Floats

# From a line's words: its step, its time in milliseconds and its value. ValueError if it has none.
ReadPoint = Callable[[list[bytes]], tuple[float, float, float]]


class Curves:
    """Reads one run's points in logged order, and tells which metrics count in another unit."""

    def __init__(self, plan: Plan, faults: Faults, keys_ahead: set[str] | None = None) -> None:
        """`keys_ahead` is as `StepUnits` takes it. It is not needed for one metric, or for one call."""
        self._faults = faults
        self._interpreter = Interpreter(plan, faults)
        self._units = StepUnits(
            plan.dialect, self._interpreter.sorter.own_keys, set() if keys_ahead is None else keys_ahead
        )
        self._ids: defaultdict[str, int] = defaultdict(count().__next__)
        self._read = 0

    def read(self, keys: Sequence[str], steps: Floats, times: Floats, numbers: Floats) -> list[Item]:
        """A time is in Unix seconds, or NaN."""
        usable = np.abs(steps) <= MAX_STEP
        if not usable.all():
            self._faults.add(f"a point of {keys[int(usable.argmin())]} has no step", int((~usable).sum()))
            keys = [key for key, is_usable in zip(keys, usable, strict=True) if is_usable]
            steps, times, numbers = steps[usable], times[usable], numbers[usable]
        ids = np.fromiter(map(self._ids.__getitem__, keys), np.intp, len(keys))
        is_timed = np.abs(times) <= MAX_TIME
        rows = Rows(self._read + np.arange(len(ids)), steps)
        rows.time = np.where(is_timed, times, np.nan) if is_timed.any() else None
        self._read += len(ids)
        names, by_id = list(self._ids), list(places_by_id(ids))
        for id, places in by_id:
            rows.add(places, {names[id]: numbers[places]})
        return [*self._units.judge(names, ids, steps, by_id), *self._interpreter.read(rows)]


class CurveFileParser(LineParser):
    """A growing file with a line for each point of one metric. Points that all have step 0 are counted."""

    def __init__(self, plan: Plan, key: str, read_point: ReadPoint, *, has_header: bool = False) -> None:
        super().__init__()
        self._read_point = read_point
        self._has_header = has_header
        self._plan = plan
        self._key = key
        self._curves = Curves(plan, self.faults)
        self._counted: list[Floats] | None = []  # the points so far, while none has a step

    def is_whole(self, line: bytes) -> bool:
        return False  # a number may go on

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        found = []
        for number, line in enumerate(block.splitlines(), first_line):
            try:
                found.append(self._read_point(line.split()))
            except ValueError:
                if line.strip() and not (self._has_header and number == 1):
                    self.faults.add(f"line {number} is no point")
        return self._take(np.array(found, np.float64)) if found else []

    def _take(self, points: Floats) -> list[Item]:
        items: list[Item] = []
        steps = points[:, 0]
        if self._counted is not None and not steps.any():
            steps = sum(map(len, self._counted)) + np.arange(len(points), dtype=np.float64)
            self._counted.append(points)
        elif self._counted is not None:
            if sum(map(len, self._counted)) > 1:  # step 0 was logged many times, and meant it
                items, self._curves = [Retraction()], Curves(self._plan, self.faults)
                points = np.concatenate([*self._counted, points])
                steps = points[:, 0]
            self._counted = None
        keys = [self._key] * len(points)
        return items + self._curves.read(keys, steps.copy(), points[:, 1] / 1000, points[:, 2])
