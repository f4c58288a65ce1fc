"""Splits the time of a timeline into the work of its steps and the pauses between them."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis.eta.timeline import Timeline
from tuimon.analysis.quantiles import lower_quantile
from tuimon.model.arrays import Floats, Ints

_WIDEST = 5  # bins; anything longer is a segment of slow steps
_NOISE_FACTOR, _NOISE_QUANTILE = 5, 0.45
_MIN_SECONDS, _MIN_SHARE = 0.5, 0.3  # the share is of its bin's work
_MAX_PAUSES, _SAME_SIZE = 200, 1.5  # more pauses of about one size are part of the work
FEWEST_BINS = 2  # that can show a new pace
_SAME_PACE, _CROWDED_PARTS = 1.25, 10  # slow last bins are alike within this, unless a tenth are pauses


class Pause(NamedTuple):
    step: float  # of the row before it
    width: float  # steps to the row after it
    seconds: float


def split_pauses(timeline: Timeline) -> tuple[Floats, list[Pause]]:
    """Each bin's seconds of work, and the pauses after the start."""
    steps, seconds = timeline.steps, timeline.seconds
    pace = seconds / steps
    floor = _without_peaks(pace)
    above = pace - floor
    # The floor runs along the bottom of the noise, so what is usually above it measures the noise.
    noise = lower_quantile(above / floor, _NOISE_QUANTILE)
    bins = np.flatnonzero(above > floor * max(_NOISE_FACTOR * noise, _MIN_SHARE))
    bins = bins[bins < len(pace) - _new_pace_bins(bins, pace)]
    excess = above[bins] * steps[bins]
    warming = bins == np.arange(len(bins))  # slow from the first bin on
    least = _SAME_SIZE * np.sort(excess)[-_MAX_PAUSES] if len(excess) > _MAX_PAUSES else 0
    chosen = (excess > max(least, _MIN_SECONDS)) | warming
    work = seconds.copy()
    work[bins[chosen]] -= excess[chosen]
    chosen &= ~warming
    if not chosen.any():
        return work, []
    before, after = timeline.longest_gaps(bins[chosen])
    widths = np.maximum(after - before, 0)
    return work, list(map(Pause, before.tolist(), widths.tolist(), excess[chosen].tolist()))


def _without_peaks(pace: Floats) -> Floats:
    """The highest line below the pace that has no narrow peak. It keeps the edge of a lasting change."""
    span = min(_WIDEST + 1, len(pace))
    count = len(pace) - span + 1
    lows = np.minimum.reduce([pace[shift : shift + count] for shift in range(span)])
    floor = np.zeros(len(pace))
    for shift in range(span):
        np.maximum(floor[shift : shift + count], lows, out=floor[shift : shift + count])
    return floor


def _new_pace_bins(bins: Ints, pace: Floats) -> int:
    """How many of the last bins are a new pace and not pauses: two or three that are equally slow."""
    count = int((bins == np.arange(len(pace) - len(bins), len(pace))).sum())
    crowded = _CROWDED_PARTS * (len(bins) - count) > len(pace)  # two pauses may well be neighbours
    needed = FEWEST_BINS + (2 if crowded else 0)
    return count if count >= needed and pace[-count:].max() < _SAME_PACE * pace[-count:].min() else 0
