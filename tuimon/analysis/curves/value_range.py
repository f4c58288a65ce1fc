"""Ranges of values: whole, without outliers, and put together."""

from collections.abc import Sequence

import numpy as np

from tuimon.model.arrays import Floats

Range = tuple[float, float]  # low and high

_FEWEST_TO_JUDGE = 6
_LEAP = 20  # times the range below it
_SLACK = 3
_LARGEST = 1e300  # a range must have a finite width


def on_scale(values: Floats, *, log: bool) -> Floats:
    """Values as an axis places them. On a log axis, zero and less lie far below everything."""
    if not log:
        return np.clip(values, -_LARGEST, _LARGEST)
    with np.errstate(all="ignore"):
        return np.where(values <= 0, -np.inf, np.log10(values))


def full_range(values: Floats) -> Range | None:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if len(finite) else None


def robust_range(values: Floats, slack: float = _SLACK) -> Range | None:
    """The range without values that lie more than `slack` times the middle 90%'s width outside it."""
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) >= _FEWEST_TO_JUDGE:
        ordered = -_before_leap(-_before_leap(ordered)[::-1])[::-1]
        tail = max(1, len(ordered) // 20)
        low, high = ordered[tail], ordered[-1 - tail]
        if reach := slack * (high - low):
            ordered = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    return full_range(ordered)


def _before_leap(ordered: Floats) -> Floats:
    """Cuts rising values at a leap in their top quarter that dwarfs all below it, as when a run blows up."""
    first = len(ordered) - len(ordered) // 4
    below = ordered[first - 1 : -1] - ordered[0]
    leaps = np.flatnonzero((below > 0) & (np.diff(ordered[first - 1 :]) > _LEAP * below))
    return ordered[: first + leaps[0]] if len(leaps) else ordered


def hull(ranges: Sequence[Range]) -> Range | None:
    """The narrowest range that holds them all."""
    return (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None


def clipped(inner: Range, outer: Range) -> Range:
    low, high = (min(max(end, outer[0]), outer[1]) for end in inner)
    return low, high
