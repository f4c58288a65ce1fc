"""An attempt's rows, cut into a bounded number of bins. Time adds up, so thinning loses none of it."""

from dataclasses import dataclass

import numpy as np

from tuimon.analysis.quantiles import lower_median, lower_quantile
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.model.run import Attempt

_MAX_BINS = 4096
_COARSE_BIN, _MIN_COARSE_SECONDS = 4, 32  # seconds, where the clock counts whole ones
_BURST, _LONG_WAITS = 0.02, 0.75  # rows this much closer than the longer waits were logged together
_RECENT_BINS = 64
_MIN_PACE, _MAX_PACE = 1e-12, 1e12  # seconds a step; a clock can be set back
_PREVIEW_DENSITY = 1.5  # bins between two of a preview's samples
_MAX_ROWS_SEARCHED = 1024


@dataclass(frozen=True, eq=False)
class Timeline:
    """Bin i begins after the step `start[i]`, and does `steps[i]` steps in `seconds[i]`, both above 0."""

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
        return lower_median(self.steps[-_RECENT_BINS:] / self.rows[-_RECENT_BINS:])

    def longest_gaps(self, bins: Ints) -> tuple[Floats, Floats]:
        """In each of these bins, the steps of the two rows with the longest wait between them."""
        step, time = self.attempt.step, self.attempt.time
        widest = min(self.rows[bins].max(), _MAX_ROWS_SEARCHED)
        if widest == 1 or time is None:
            return self.start[bins], self.start[bins] + self.steps[bins]
        rows = self.first_row[bins, None] + np.minimum(np.arange(widest + 1), self.rows[bins, None])
        before = self.first_row[bins] + np.nan_to_num(np.diff(time[rows])).argmax(1)
        return step[before], step[before + 1]


def timeline_of(attempt: Attempt, *, preview: bool) -> Timeline | None:
    """An attempt's bins, or None where its rows do not show both steps and time passing."""
    if attempt.time is None or len(attempt.step) < 2:
        return None
    # Rows that are timed on arrival may follow many that are not.
    first = int(np.isfinite(attempt.time).argmax()) if np.isnan(attempt.time[0]) else 0
    last = len(attempt.step) - 1
    # A power of two, so that the bins stay put as the run grows.
    stride = 1 if preview else 1 << ((last - first) // _MAX_BINS).bit_length()
    rows = np.append(np.arange(first, last, stride), last)
    rows = rows[np.isfinite(attempt.time[rows])]
    rows = rows[_changes(np.maximum.accumulate(attempt.step[rows]))]
    time = attempt.time[rows]
    # A coarse clock gives many rows one time, and makes short bins look uneven.
    coarse = len(time) > 1 and time[-1] - time[0] > _MIN_COARSE_SECONDS and (time == np.floor(time)).all()
    rows = rows[_changes(time // _COARSE_BIN if coarse else time)]
    if len(rows) > 2:
        waits = np.abs(np.diff(attempt.time[rows]))
        rows = rows[np.append(True, waits > _BURST * lower_quantile(waits, _LONG_WAITS))]
    if preview and len(rows) > 2:
        rows = rows[_evenly(attempt.step[rows])]
    steps, seconds = np.diff(attempt.step[rows]), np.diff(attempt.time[rows])
    kept = (seconds > _MIN_PACE * steps) & (seconds < _MAX_PACE * steps)
    if not kept.any():
        return None
    before = rows[:-1][kept]
    return Timeline(attempt.step[before], steps[kept], seconds[kept], before, np.diff(rows)[kept], attempt)


def _changes(values: Floats) -> Mask:
    changed = np.ones(len(values), dtype=np.bool_)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _evenly(step: Floats) -> Ints:
    """Thin a preview's dense head and tail to the spacing of its samples, so that all bins are alike."""
    gaps = np.sort(np.diff(step))
    spacing = gaps[np.searchsorted(gaps.cumsum(), gaps.sum() / 2)]
    kept = _changes(np.round((step - step[0]) / spacing * _PREVIEW_DENSITY))
    kept[-1] = True
    return np.flatnonzero(kept)
