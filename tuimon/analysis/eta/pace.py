"""How long a step takes now: the mean since the last real change of speed."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tuimon.analysis.eta.pauses import FEWEST_BINS, Pause, split_pauses
from tuimon.analysis.eta.timeline import Timeline, timeline_of
from tuimon.analysis.quantiles import lower_median
from tuimon.model.arrays import Floats
from tuimon.model.run import Attempt

# A change of speed: a share of the pace, beyond the noise, and more than any earlier swing came near.
_MIN_CHANGE, _NOISE_FACTOR, _MAX_SWING = 0.2, 5, 0.4
_MIN_BINS, _MAX_CHANGES = 5, 8
# The mean is taken over groups of bins. Slow ones are left out if they all lie within a third of the groups.
_GROUPS, _SLOW_STRETCH, _SLOW_STRETCH_PARTS = 12, 1.2, 3
_WANDER_GROUPS, _WARM_UP_PARTS = 6, 5


class Segment(NamedTuple):
    """A stretch at one speed."""

    start: float  # step
    steps: float
    seconds: float
    bins: int

    @property
    def pace(self) -> float:
        return self.seconds / self.steps


@dataclass(frozen=True, eq=False)
class Pace:
    """An attempt's time, as work at one or more speeds and the pauses in between."""

    timeline: Timeline
    pauses: list[Pause]
    segments: list[Segment]  # oldest first
    seconds: float  # of work in a step, in the last segment
    wander: float  # by how much that has varied, as a share of it


def pace_of(attempt: Attempt, *, preview: bool) -> Pace | None:
    if (timeline := timeline_of(attempt, preview=preview)) is None:
        return None
    work, pauses = split_pauses(timeline)
    steps, bounds = timeline.steps, [0]
    while len(bounds) <= _MAX_CHANGES and (cut := _change(work[bounds[-1] :], steps[bounds[-1] :])):
        bounds.append(bounds[-1] + cut)
    segments = [
        Segment(float(timeline.start[a]), float(steps[a:b].sum()), float(work[a:b].sum()), b - a)
        for a, b in pairwise([*bounds, len(work)])
    ]
    seconds = _mean(work[bounds[-1] :], steps[bounds[-1] :])
    return Pace(timeline, pauses, segments, seconds, _wander(work, steps))


def _change(work: Floats, steps: Floats) -> int:
    """The bin where the speed changed most clearly, or 0 if it never did."""
    count = len(work)
    if count < _MIN_BINS:
        return 0
    spent, done = np.append(0, work.cumsum()), np.append(0, steps.cumsum())
    cuts = slice(1, count - FEWEST_BINS + 1)
    early, late = done[cuts], done[-1] - done[cuts]
    rise = (spent[-1] - spent[cuts]) / late - spent[cuts] / early
    clarity = np.abs(rise) * np.sqrt(early * late / done[-1])
    cut = int(clarity.argmax()) + 1
    before, after = spent[cut] / done[cut], (spent[-1] - spent[cut]) / (done[-1] - done[cut])
    if not abs(after - before) > _MIN_CHANGE * min(before, after):
        return 0
    scatter = work - np.where(np.arange(count) < cut, before, after) * steps
    if clarity[cut - 1] < _NOISE_FACTOR * np.sqrt((scatter**2 / steps).mean()):
        return 0
    # Speeds that come and go are no change: the shorter side must be unlike any stretch of the longer.
    span = min(cut, count - cut)
    side, usual, odd = (slice(cut + 1), before, after) if span < cut else (slice(cut, None), after, before)
    spent, done = spent[side], done[side]
    stretches = (spent[span:] - spent[:-span]) / (done[span:] - done[:-span])
    return cut if ((stretches - usual) / (odd - usual)).max() < _MAX_SWING else 0


def _mean(work: Floats, steps: Floats) -> float:
    """The mean pace, in which later steps weigh more, without a single slow stretch that is over."""
    work, steps = _grouped(work, _GROUPS), _grouped(steps, _GROUPS)
    paces, weights = work / steps, np.arange(1.0, len(work) + 1)
    slow = np.flatnonzero(paces > _SLOW_STRETCH * lower_median(paces))
    if len(slow) and slow[-1] - slow[0] < len(paces) // _SLOW_STRETCH_PARTS:
        weights[slow] = 0
    return float(work @ weights / (steps @ weights))


def _wander(work: Floats, steps: Floats) -> float:
    """The pace's standard deviation between long stretches after the warm-up, as a share of it."""
    first = len(work) // _WARM_UP_PARTS
    paces = _grouped(work[first:], _WANDER_GROUPS) / _grouped(steps[first:], _WANDER_GROUPS)
    return float(paces.std() / paces.mean())


def _grouped(values: Floats, most: int) -> Floats:
    count = min(most, len(values))
    return np.add.reduceat(values, np.arange(count) * len(values) // count)
