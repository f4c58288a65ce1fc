"""How long a step takes now: the mean since the last real change of speed."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tuimon.analysis.eta.pauses import Pause, shortest_segment, split_pauses
from tuimon.analysis.eta.timeline import Timeline, timeline_of
from tuimon.analysis.quantiles import lower_median
from tuimon.model.arrays import Floats
from tuimon.model.run import Attempt

# A change of speed: a share of the pace, beyond the noise, and more than any earlier swing came near.
_MIN_CHANGE, _NOISE_FACTOR, _MAX_SWING = 0.03, 4.5, 0.7
_MAX_CHANGES = 8
_FEW_BINS, _FEW_BINS_ERROR = 3, 0.25
# The mean is taken over groups of bins. Outliers are left out if they all lie within a third of the groups.
_GROUPS, _OUTLIER_DEVIATIONS, _OUTLIER_SHARE, _OUTLIER_PARTS = 12, 8, 0.05, 3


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
    work: Floats  # each bin's seconds, without the pauses
    pauses: list[Pause]
    segments: list[Segment]  # oldest first
    seconds: float  # of work in a step, in the last segment
    error: float  # the standard error of that, as a share of it


def pace_of(attempt: Attempt, *, preview: bool) -> Pace | None:
    if (timeline := timeline_of(attempt, preview=preview)) is None:
        return None
    work, pauses = split_pauses(timeline)
    steps, shortest, bounds = timeline.steps, shortest_segment(len(work)), [0]
    while len(bounds) <= _MAX_CHANGES and (cut := _change(work[bounds[-1] :], steps[bounds[-1] :], shortest)):
        bounds.append(bounds[-1] + cut)
    segments = [
        Segment(float(timeline.start[a]), float(steps[a:b].sum()), float(work[a:b].sum()), b - a)
        for a, b in pairwise([*bounds, len(work)])
    ]
    return Pace(timeline, work, pauses, segments, *_mean(work[bounds[-1] :], steps[bounds[-1] :]))


def _change(work: Floats, steps: Floats, shortest: int) -> int:
    """The bin where the speed changed most clearly, or 0 if it never did."""
    count = len(work)
    if count < shortest + _FEW_BINS:
        return 0
    spent, done = np.append(0, work.cumsum()), np.append(0, steps.cumsum())
    cuts = slice(1, count - shortest + 1)
    early, late = done[cuts], done[-1] - done[cuts]
    rise = (spent[-1] - spent[cuts]) / late - spent[cuts] / early
    clarity = np.abs(rise) * np.sqrt(early * late / done[-1])
    cut = int(clarity.argmax()) + 1
    before, after = spent[cut] / done[cut], (spent[-1] - spent[cut]) / (done[-1] - done[cut])
    if not abs(after - before) > _MIN_CHANGE * min(before, after):
        return 0
    scatter = work - np.where(np.arange(count) < cut, before, after) * steps
    noise = math.sqrt((scatter**2 / steps).sum() / (count - 2))
    if clarity[cut - 1] < _NOISE_FACTOR * noise * (1 + _FEW_BINS / count):
        return 0
    # Speeds that come and go are no change: the shorter side must be unlike any stretch of the longer.
    span = min(cut, count - cut)
    side, usual, odd = (slice(cut + 1), before, after) if span < cut else (slice(cut, None), after, before)
    spent, done = spent[side], done[side]
    stretches = (spent[span:] - spent[:-span]) / (done[span:] - done[:-span])
    return cut if ((stretches - usual) / (odd - usual)).max() < _MAX_SWING else 0


def _mean(work: Floats, steps: Floats) -> tuple[float, float]:
    """The mean pace and its error, without a single slow stretch that is over."""
    if len(work) < _FEW_BINS:
        return float(work.sum() / steps.sum()), _FEW_BINS_ERROR
    starts = np.arange(min(_GROUPS, len(work))) * len(work) // min(_GROUPS, len(work))
    work, steps = np.add.reduceat(work, starts), np.add.reduceat(steps, starts)
    paces = work / steps
    usual = lower_median(paces)
    deviation = lower_median(np.abs(paces - usual))
    slow = np.flatnonzero(paces - usual > max(_OUTLIER_DEVIATIONS * deviation, _OUTLIER_SHARE * usual))
    if len(slow) and slow[-1] - slow[0] < len(paces) // _OUTLIER_PARTS:
        work, steps, paces = (np.delete(column, slow) for column in (work, steps, paces))
    mean = float(work.sum() / steps.sum())
    return mean, math.sqrt(((paces / mean - 1) ** 2).sum() / len(paces) / (len(paces) - 1))
