"""Tells the tags that count the run's steps from those that count something else, such as epochs."""

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import Facts
from tuimon.model.arrays import Floats, Ints

_NEARBY = 256  # points, among which to look for the step that the run is at


class StepUnits:
    """Which of one file's tags set the pace of the run, and the step that they have reached."""

    def __init__(self, dialect: Dialect, own_keys: set[str]) -> None:
        self._dialect = dialect
        self._own_keys = own_keys
        self._sets_pace = np.empty(0, np.bool_)  # by tag: its steps are the run's
        self._lead: float | None = None  # the newest such step

    def judge(
        self, keys: list[str], tags: Ints, steps: Floats, by_tag: list[tuple[int, Ints]]
    ) -> list[Facts]:
        """Add to `own_keys` each new tag whose first steps are far behind the others'."""
        facts = []
        known = len(self._sets_pace)
        if len(keys) > known:
            self._sets_pace = np.append(self._sets_pace, [self._may_set_pace(key) for key in keys[known:]])
        for tag, at in by_tag:  # they are numbered in the order in which they first came
            if tag < known:
                continue
            lead = self._newest_pace(tags[: at[0]], steps[: at[0]])
            if _far_behind(steps[at[0]], lead) or self._falls_behind(tags, steps, at):
                self._own_keys.add(keys[tag])
                self._sets_pace[tag] = False
            elif lead is None and self._dialect.meaning(keys[tag])[2].counts_epochs:
                facts.append(Facts(total_steps=0, steps_are_epochs=True, counts_from_zero=True))
        self._lead = self._newest_pace(tags, steps)
        return facts

    def _may_set_pace(self, key: str) -> bool:
        return not self._dialect.meaning(key)[2].own_steps and canonical(key) not in self._dialect.hidden

    def _paced(self, tags: Ints, steps: Floats, points: slice) -> Floats:
        return steps[points][self._sets_pace[tags[points]]]

    def _newest_pace(self, tags: Ints, steps: Floats) -> float | None:
        paced = self._paced(tags, steps, slice(-_NEARBY, None))
        return float(paced[-1]) if len(paced) else self._lead

    def _falls_behind(self, tags: Ints, steps: Floats, at: Ints) -> bool:
        """By its second point, for a tag that is logged as each epoch begins, and so before all others."""
        if len(at) < 2 or steps[at[1]] <= steps[at[0]]:
            return False
        sides = slice(max(at[1] - _NEARBY, 0), at[1]), slice(at[1], at[1] + _NEARBY)
        return all(_far_behind(steps[at[1]], self._paced(tags, steps, side).max(initial=0)) for side in sides)


def _far_behind(step: float, other: float | None) -> bool:
    return other is not None and 2 * step + 2 < other
