"""The scale that a curve gets by default: it fits the healthy run after its opening.

A *line* here is a curve's smoothed values, evenly spread along the x axis. What is left out of the scale
is still drawn, as marks at its edge.
"""

from collections.abc import Sequence

import numpy as np

from tuimon.analysis.curves.value_range import Range, clipped, hull, robust_range
from tuimon.analysis.metrics.figures import direction_of
from tuimon.analysis.metrics.importance import Importance, importance_of
from tuimon.analysis.metrics.metric_names import has_moving_target, is_gradient_norm, is_loss
from tuimon.analysis.quantiles import finite_median, roughness
from tuimon.model.arrays import Floats, Mask
from tuimon.model.series import Direction, Series

FEW_POINTS = 8  # fewer tell nothing of their noise
_FEWEST_FOR_OPENING = 4
_STEEP_AMONG_FEW = 5  # times the range after it: only such an opening is left out of a few points
OPENING_SHARE = 0.25  # of the run, at most
_OPENING_ROOM = 0.5  # what the scale keeps of an opening, as a share of the range after it
_LEAST_OF_OPENING = 0.04  # a run that has stopped moving keeps this share of its opening in view

_FEWEST_HEALTHY, _FEWEST_FOR_SUDDEN = 3, 12
_SETBACK = 3  # times the healthy range: a curve that falls back further may have blown up
_SUDDEN = 0.3  # of the setback, from one point to the next
_HUGE = 20  # times the healthy values

_FEW_POINTS_SPAN = 0.1  # of their size
_NOISE_POINTS = 200
_SPAN_IN_NOISE, _SMOOTHED_SPAN_IN_NOISE = 4.5, 1.5  # times the median second difference (1.65 sigma)


def healthy_end(series: Series) -> Direction | None:
    """The end toward which a metric moves in good health. The losses of GANs and RL have none."""
    if is_gradient_norm(series.name):
        return "min"
    return None if is_loss(series.name) and has_moving_target(series.name) else direction_of(series)


def is_planned(series: Series) -> bool:
    """A schedule or a counter: it has no noise to smooth, and its opening is as telling as the rest."""
    return importance_of(series) in (Importance.SCHEDULE, Importance.COUNTER)


def default_range(lines: Sequence[Floats], better: Direction | None = None) -> Range | None:
    """One scale for the lines of several runs. It holds the best run whole, and where each other ends."""
    healthy = [kept for line in lines if len(kept := _without_blow_up(line, better))]
    healthy = [line for line in healthy if not _was_never_healthy(line, better)] or healthy
    ranges = [found for line in healthy if (found := _settled_range(line, better))]
    if better is None or not ranges:
        return hull(ranges)
    ends = [float(np.clip(line[-1], *found)) for line, found in zip(healthy, ranges, strict=True)]
    best = ranges[ends.index(min(ends) if better == "min" else max(ends))]
    low, high = min(best[0], *ends), max(best[1], *ends)
    room = (high - low) * _OPENING_ROOM or np.inf
    return hull([clipped(found, (low - room, high + room)) for found in ranges])


def _settled_range(line: Floats, better: Direction | None) -> Range | None:
    """The range of a line's finite values, without outliers and without an opening that dwarfs the rest.

    A run that began better than it went on keeps its opening.
    """
    line = line[np.isfinite(line)]
    whole = robust_range(line)
    if len(line) < _FEWEST_FOR_OPENING or whole is None:
        return whole
    opening = line[: round(len(line) * OPENING_SHARE)]
    low, high = robust_range(line[len(opening) :]) or whole
    fall, rise = float(opening[0]) - high, low - float(opening[0])
    beyond = {"min": fall, "max": rise, None: max(fall, rise)}[better]
    if beyond <= (high - low) * (_STEEP_AMONG_FEW if len(line) < FEW_POINTS else 1) or low == high:
        return whole
    room = max(
        (high - low) * _OPENING_ROOM, min(beyond, max(abs(low), abs(high)) or beyond) * _LEAST_OF_OPENING
    )
    early = clipped((float(opening.min()), float(opening.max())), (low - room, high + room))
    return hull([(low, high), early])


def _without_blow_up(line: Floats, better: Direction | None) -> Floats:
    line = line[np.isfinite(line)]
    return line[~_blown(line, better)]


def blown_stretch(x: Floats, line: Floats, better: Direction | None) -> Range | None:
    """From the last x before a blow-up to the first after it."""
    x, line = x[np.isfinite(line)], line[np.isfinite(line)]
    blown = np.flatnonzero(_blown(line, better))
    if len(line) and not len(blown) and _was_never_healthy(line, better):
        return float(x[0]), float(x[-1])
    return (float(x[blown[0] - 1]), float(x[min(blown[-1] + 1, len(x) - 1)])) if len(blown) else None


def noise_span(series: Series, *, smoothed: bool) -> float:
    """A range of values up to which a curve may be mere noise. A few results tell nothing of their noise."""
    recent = series.value[-_NOISE_POINTS:]
    if len(recent) < FEW_POINTS:
        return _FEW_POINTS_SPAN * (finite_median(np.abs(recent)) or 0)
    noise = roughness(recent[len(recent) // 4 :], 2)
    return noise * (_SMOOTHED_SPAN_IN_NOISE if smoothed else _SPAN_IN_NOISE)


def calmed(scale: Range, noise: float, below: float = 0.5) -> Range:
    """The further the range falls short of its `noise_span`, the wider it is made, so that noise looks small.

    `below` is the share of the new room that goes under it. Values that are not negative stay above 0.
    """
    low, high = scale
    if high - low >= noise:
        return scale
    width = 2 * noise - (high - low)
    floor = low - (width - (high - low)) * below
    floor = max(floor, 0) if low >= 0 else floor
    return floor, floor + width


def _blown(line: Floats, better: Direction | None) -> Mask:
    """Which finite values belong to a sudden or huge setback. A slow one, as in overfitting, is none."""
    none = np.zeros(len(line), dtype=np.bool_)
    if better is None or len(line) <= _FEWEST_HEALTHY:
        return none
    cost = line if better == "min" else -line
    best_yet, best_at = np.minimum.accumulate(cost), int(cost.argmin())
    setback = cost - best_yet
    early = cost[: max(best_at + 1, _FEWEST_HEALTHY)]
    usual = best_yet[int(best_at * OPENING_SHARE)] - best_yet[best_at] + 2 * roughness(early)
    blown: Mask = setback > _SETBACK * usual
    if not usual or not blown.any() or blown.argmax() < _FEWEST_HEALTHY:
        return none
    is_sudden = len(line) >= _FEWEST_FOR_SUDDEN and np.diff(setback).max() > _SUDDEN * setback.max()
    is_huge = setback.max() > _HUGE * np.abs(line[~blown]).mean()
    return blown if is_sudden or is_huge else none


def _was_never_healthy(line: Floats, better: Direction | None) -> bool:
    """It blew up at once, so that it has no history to keep."""
    return better == "min" and bool(line[-1] > _HUGE * abs(line[0]) > 0)
