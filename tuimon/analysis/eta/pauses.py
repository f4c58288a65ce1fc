"""Parts the time of a timeline into the work of its steps and the pauses between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.analysis.eta.timeline import Timeline
from tuimon.analysis.quantiles import middle
from tuimon.model.arrays import Floats, Ints

_WIDEST = 5  # cells; anything longer is a spell of slow steps
_NOISE_FACTOR = 5
_LEAST_SHARE = 0.15  # of its cell's work
# Pauses that come this often are part of the work, as when every fourth batch waits for the loader.
_MOST_PAUSES = 200
_LEAST_SPACING = 20  # steps between brief ones
_BRIEF = 3  # seconds


class Pause(NamedTuple):
    step: float  # of the row before it
    width: float  # steps to the row after it
    seconds: float


def part(timeline: Timeline) -> tuple[Floats, list[Pause]]:
    """Each cell's seconds of work, and the pauses after the start."""
    steps, seconds = timeline.steps, timeline.seconds
    pace = seconds / steps
    floor = _without_peaks(pace)
    above = pace - floor
    # The floor runs along the bottom of the noise, so what is usually above it measures the noise.
    noise = middle(above / floor, 0.45)
    cells = np.flatnonzero(above > floor * max(_NOISE_FACTOR * noise, _LEAST_SHARE))
    cells = cells[cells < len(pace) - _new_pace_cells(cells, pace)]
    excess = (above[cells] - noise * floor[cells]) * steps[cells]
    warming = cells == np.arange(len(cells))  # slow from the first cell on
    chosen = _are_rare(excess, timeline) | warming
    work = seconds.copy()
    work[cells[chosen]] -= excess[chosen]
    chosen &= ~warming
    return work, _as_pauses(timeline, cells[chosen], excess[chosen])


def shortest_spell(cells: int) -> int:
    """The fewest cells that can show a new pace."""
    return max(2, cells // 150)


def _without_peaks(pace: Floats) -> Floats:
    """The highest line below the pace that has no narrow peak. It keeps the edge of a lasting change."""
    span = min(_WIDEST + 1, len(pace))
    count = len(pace) - span + 1
    lows = np.minimum.reduce([pace[shift : shift + count] for shift in range(span)])
    floor = np.zeros(len(pace))
    for shift in range(span):
        np.maximum(floor[shift : shift + count], lows, out=floor[shift : shift + count])
    return floor


def _new_pace_cells(cells: Ints, pace: Floats) -> int:
    """Where rows are few, the last two or three being equally slow is a new pace and not a pause."""
    count = int((cells == np.arange(len(pace) - len(cells), len(pace))).sum())
    crowded = 10 * (len(cells) - count) > len(pace)  # two pauses may well be neighbours
    alike = (
        count >= shortest_spell(len(pace)) + 2 * crowded and pace[-count:].max() < 1.25 * pace[-count:].min()
    )
    return count if alike else 0


def _are_rare(excess: Floats, timeline: Timeline) -> NDArray[np.bool_]:
    """Leave out the frequent pauses, and with them all of about their size."""
    longest_first = np.sort(excess)[::-1]
    most = int(max(timeline.steps.sum() / _LEAST_SPACING, 3))
    least = min(1.5 * longest_first[most], _BRIEF) if len(excess) > most else 0
    if len(excess) > _MOST_PAUSES:
        least = max(least, 1.5 * longest_first[_MOST_PAUSES])
    return np.greater(excess, least)


def _as_pauses(timeline: Timeline, cells: Ints, excess: Floats) -> list[Pause]:
    if not len(cells):
        return []
    before, after = timeline.longest_gaps(cells)
    pauses: list[Pause] = []
    for step, end, seconds in zip(before.tolist(), after.tolist(), excess.tolist(), strict=True):
        # What comes with the first steps is compiling.
        if step > (pauses[-1].step if pauses else timeline.start[0] + 1):
            pauses.append(Pause(step, max(end - step, 0), seconds))
    return pauses
