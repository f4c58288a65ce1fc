"""Runs or groups, best first, at the furthest point that all of them have reached."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from tuimon.analysis.metrics.figures import direction_of
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.values import RunCurve
from tuimon.model.run import Run
from tuimon.model.series import Direction

SHORT = 0.25  # of the median length: a run under this does not drag the common point back


class Standing(NamedTuple):
    """A group's result: the mean and the sample standard deviation of its `n` finite values."""

    group: RunGroup
    n: int
    mean: float | None
    std: float | None  # None for fewer than two


class Lead(NamedTuple):
    """How far the best is ahead of the second."""

    first: Standing
    second: Standing
    margin: float
    spread: float | None  # the two standard deviations together; None if neither has one

    @property
    def is_within_spread(self) -> bool:
        return self.spread is not None and self.margin <= self.spread


def common_point(curves: Iterable[RunCurve]) -> float | None:
    """The furthest x at which all the curves have a value, leaving out the short ones."""
    ends = [curve.end for curve in curves]
    return shortest_counted(ends) if ends else None


def shortest_counted(lengths: Sequence[float]) -> float:
    """The least of these that is not short."""
    least = min(SHORT * median(lengths), max(lengths))
    return min(length for length in lengths if length >= least)


def better_end(curves: Iterable[RunCurve]) -> Direction | None:
    """Whether lower or higher is better, by the first curve for which that is known."""
    return next(filter(None, (direction_of(curve.series) for curve in curves)), None)


def standing(group: RunGroup, values: Mapping[Run, float]) -> Standing:
    """A group's mean and spread, by sums that cannot overflow. numpy would be slow on so few values."""
    known = [values[run] for run in group.runs if run in values and math.isfinite(values[run])]
    if (n := len(known)) < 2:
        return Standing(group, n, known[0] if known else None, None)
    mean = math.fsum(value / n for value in known) if len(set(known)) > 1 else known[0]
    std = math.hypot(*(value - mean for value in known)) / math.sqrt(n - 1)
    return Standing(group, n, mean, std if math.isfinite(std) else None)


def ranked(
    groups: Iterable[RunGroup], values: Mapping[Run, float], better: Direction | None
) -> list[Standing]:
    """The groups' standings, best first or else lowest first. Those with no value come last."""
    sign = -1 if better == "max" else 1
    standings = (standing(group, values) for group in groups)
    return sorted(standings, key=lambda row: math.inf if row.mean is None else sign * row.mean)


def lead(standings: Sequence[Standing]) -> Lead | None:
    """The lead in ranked standings. One of the two that has no spread is taken to vary as the other does."""
    if len(standings) < 2:
        return None
    first, second = standings[:2]
    if first.mean is None or second.mean is None:
        return None
    known = [row.std for row in (first, second) if row.std is not None]
    spread = 2 * sum(known) / len(known) if known else None
    return Lead(first, second, abs(first.mean - second.mean), spread)
