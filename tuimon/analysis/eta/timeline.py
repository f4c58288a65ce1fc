"""An attempt's rows, cut into a bounded number of cells. Time adds up, so thinning loses none of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tuimon.analysis.quantiles import middle
from tuimon.model.arrays import Floats, Ints
from tuimon.model.run import Attempt

_MOST_CELLS = 4096
_COARSE_CELL = 4  # seconds, where the clock counts whole ones
_MOST_ROWS_SEARCHED = 1024


@dataclass(frozen=True, eq=False)
class Timeline:
    """Cell i begins after the step `start[i]`, and does `steps[i]` steps in `seconds[i]`, both above 0."""

    start: Floats
    steps: Floats
    seconds: Floats
    first_row: Ints  # in the attempt
    rows: Ints
    attempt: Attempt

    @property
    def end(self) -> float:
        return float(self.start[-1] + self.steps[-1])

    @property
    def steps_in_row(self) -> float:
        return middle(self.steps[-64:] / self.rows[-64:])

    def longest_gaps(self, cells: Ints) -> tuple[Floats, Floats]:
        """In each of these cells, the steps of the two rows with the longest wait between them."""
        step, time = self.attempt.step, self.attempt.time
        widest = min(self.rows[cells].max(), _MOST_ROWS_SEARCHED)
        if widest == 1 or time is None:
            return self.start[cells], self.start[cells] + self.steps[cells]
        rows = self.first_row[cells, None] + np.minimum(np.arange(widest + 1), self.rows[cells, None])
        before = self.first_row[cells] + np.nan_to_num(np.diff(time[rows])).argmax(1)
        return step[before], step[before + 1]


def timeline_of(attempt: Attempt, *, preview: bool) -> Timeline | None:
    """None where the rows do not show both steps and time passing."""
    if attempt.time is None or len(attempt.step) < 2:
        return None
    last = len(attempt.step) - 1
    # A power of two, so that the cells stay put as the run grows.
    stride = 1 if preview else 1 << (last // _MOST_CELLS).bit_length()
    rows = np.append(np.arange(0, last, stride), last)
    rows = rows[np.isfinite(attempt.time[rows])]
    rows = rows[_changes(np.maximum.accumulate(attempt.step[rows]))]
    time = attempt.time[rows]
    # A coarse clock gives many rows one time, and makes short cells look uneven.
    coarse = len(time) > 1 and time[-1] - time[0] > 8 * _COARSE_CELL and (time == np.floor(time)).all()
    rows = rows[_changes(time // _COARSE_CELL if coarse else time)]
    if preview and len(rows) > 2:
        rows = rows[_evenly(attempt.step[rows])]
    step = attempt.step[rows]
    steps, seconds = np.diff(step), np.diff(attempt.time[rows])
    kept = (seconds > 1e-12 * steps) & (seconds < 1e12 * steps)  # a clock can be set back
    if not kept.any():
        return None
    return Timeline(
        step[:-1][kept], steps[kept], seconds[kept], rows[:-1][kept], np.diff(rows)[kept], attempt
    )


def _changes(values: Floats) -> NDArray[np.bool_]:
    changed = np.ones(len(values), dtype=np.bool_)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _evenly(step: Floats) -> Ints:
    """Thin a preview's dense head and tail to the spacing of its samples, so that all cells are alike."""
    gaps = np.sort(np.diff(step))
    spacing = gaps[np.searchsorted(gaps.cumsum(), gaps.sum() / 2)]
    kept = _changes(np.round((step - step[0]) / spacing * 1.5))
    kept[-1] = True
    return np.flatnonzero(kept)
