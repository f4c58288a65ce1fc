"""How long a step takes now: the mean since the last real change of speed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tuimon.analysis.eta.pauses import Pause, part, shortest_spell
from tuimon.analysis.eta.timeline import Timeline
from tuimon.analysis.quantiles import middle
from tuimon.model.arrays import Floats

_LEAST_CHANGE = 0.03
_NOISE_FACTOR = 4.5
_MOST_CHANGES = 8
_PARTS = 12


class Spell(NamedTuple):
    """A stretch at one speed."""

    start: float  # step
    steps: float
    seconds: float
    cells: int

    @property
    def pace(self) -> float:
        return self.seconds / self.steps


@dataclass(frozen=True, eq=False)
class Pace:
    timeline: Timeline
    work: Floats  # each cell's seconds, without the pauses
    pauses: list[Pause]
    spells: list[Spell]  # oldest first
    seconds: float  # of work in a step, in the last spell
    doubt: float  # the standard error of that, as a share of it


def pace_of(timeline: Timeline) -> Pace:
    work, pauses = part(timeline)
    steps = timeline.steps
    bounds = [0]
    while len(bounds) <= _MOST_CHANGES and (
        cut := _change(work[bounds[-1] :], steps[bounds[-1] :], shortest_spell(len(work)))
    ):
        bounds.append(bounds[-1] + cut)
    spells = [
        Spell(float(timeline.start[a]), float(steps[a:b].sum()), float(work[a:b].sum()), b - a)
        for a, b in pairwise([*bounds, len(work)])
    ]
    return Pace(timeline, work, pauses, spells, *_mean(work[bounds[-1] :], steps[bounds[-1] :]))


def _change(work: Floats, steps: Floats, shortest: int) -> int:
    """The cell where the speed changed most clearly, or 0 if it never did."""
    count = len(work)
    if count < shortest + 3:
        return 0
    spent, done = np.append(0, work.cumsum()), np.append(0, steps.cumsum())
    cuts = slice(1, count - shortest + 1)
    early, late = done[cuts], done[-1] - done[cuts]
    rise = (spent[-1] - spent[cuts]) / late - spent[cuts] / early
    clarity = np.abs(rise) * np.sqrt(early * late / done[-1])
    cut = int(clarity.argmax()) + 1
    before, after = spent[cut] / done[cut], (spent[-1] - spent[cut]) / (done[-1] - done[cut])
    if not abs(after - before) > _LEAST_CHANGE * min(before, after):
        return 0
    scatter = work - np.where(np.arange(count) < cut, before, after) * steps
    noise = math.sqrt((scatter**2 / steps).sum() / (count - 2))
    if clarity[cut - 1] < _NOISE_FACTOR * noise * (1 + 3 / count):
        return 0
    # Speeds that come and go are no change: the shorter side must be unlike any stretch of the longer.
    span = min(cut, count - cut)
    side, usual, odd = (slice(cut + 1), before, after) if span < cut else (slice(cut, None), after, before)
    spent, done = spent[side], done[side]
    stretches = (spent[span:] - spent[:-span]) / (done[span:] - done[:-span])
    return cut if ((stretches - usual) / (odd - usual)).max() < 0.7 else 0


def _mean(work: Floats, steps: Floats) -> tuple[float, float]:
    """The mean pace and its doubt, without a single slow stretch that is over."""
    if len(work) < 3:
        return float(work.sum() / steps.sum()), 0.25
    starts = np.arange(min(_PARTS, len(work))) * len(work) // min(_PARTS, len(work))
    work, steps = np.add.reduceat(work, starts), np.add.reduceat(steps, starts)
    paces = work / steps
    usual = middle(paces)
    slow = np.flatnonzero(paces - usual > max(8 * middle(np.abs(paces - usual)), 0.05 * usual))
    if len(slow) and slow[-1] - slow[0] < len(paces) // 3:
        work, steps, paces = (np.delete(column, slow) for column in (work, steps, paces))
    mean = float(work.sum() / steps.sum())
    return mean, math.sqrt(((paces / mean - 1) ** 2).sum() / len(paces) / (len(paces) - 1))
