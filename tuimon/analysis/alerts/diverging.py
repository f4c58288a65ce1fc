"""A loss or a gradient norm that has left its best level and is not coming back."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, place
from tuimon.analysis.alerts.points import finite_end
from tuimon.analysis.alerts.watched_metrics import Cast, rate_was_raised
from tuimon.analysis.metrics import metric_names
from tuimon.analysis.quantiles import middle
from tuimon.model.arrays import Floats, Ints
from tuimon.model.run import Run
from tuimon.model.series import Series

_LEAST_POINTS = 8
_PIECES = 96
_SAMPLES = 25  # of each piece
_LONGEST_SPAN = 100
_EXPLOSION = 1000


class _Rise(NamedTuple):
    """Levels are medians, so that no spike moves them."""

    first: float
    typical: float  # over the whole run
    best: float
    now: float
    row: int  # where it left the best
    climbing: bool
    falling: bool

    def is_over(self, factor: float, level: float) -> bool:
        """`now > factor * level`, also for a level below 0."""
        return self.now - level > (factor - 1) * max(abs(level), self.first - self.best if level <= 0 else 0)


def diverging(run: Run, cast: Cast, series: Series) -> Alert | None:
    rise = _rise(series)
    if rise is None:
        return None
    since = float(series.step[rise.row])
    if cast.moving_target:
        trouble = rise.is_over(_EXPLOSION, max(abs(rise.first), abs(rise.typical), 1))
    elif metric_names.is_gradient_norm(series.name):  # these often grow severalfold in good health
        trouble = (
            rise.is_over(10, rise.best) and rise.is_over(5, rise.first) and rise.is_over(5, rise.typical)
        )
        trouble |= rise.is_over(100, rise.first)
    elif series.key not in cast.leading:  # a part may be traded for another, or be phased in
        fell = rise.first > 1.2 * rise.best > 0
        trouble = rise.is_over(3, rise.first) if fell else rise.is_over(_EXPLOSION, max(rise.first, 0.01))
    elif rate_was_raised(run, cast, series.step[max(rise.row - 5, 0)] - 1, series.step[-1]):
        trouble = rise.is_over(1.5, rise.first)
    else:
        undone = (rise.now - rise.best) / max(rise.first - rise.best, 1e-300)
        trouble = rise.is_over(1.5, rise.best) and undone > (0.15 if rise.climbing else 0.6)
        trouble |= rise.is_over(1.25, rise.first)
    if not trouble or rise.falling:
        return None
    evidence = f"up from {humanize.number(rise.best)} to {humanize.number(rise.now)}"
    message = f"{series.key} is diverging: {evidence} since {place(run, since)}"
    return Alert("diverging", series.key, int(since), message, f"diverging:{series.key}")


def _rise(series: Series) -> _Rise | None:
    """None unless the last points are clearly above the best stretch before them."""
    values = series.value[: finite_end(series)]  # of a run that ends in NaN, how it got there
    if len(values) < _LEAST_POINTS:
        return None
    span = min(max(len(values) // 20, 3), _LONGEST_SPAN)
    _, pieces = _pieces(values[:-span], span)
    recent = values[-span:][np.isfinite(values[-span:])]
    if not len(pieces):
        return None
    levels = _levels(pieces)
    lowest, now = int(levels.argmin()), middle(recent)
    best = float(levels[lowest])
    if not now > best + 0.2 * abs(best):
        return None
    noise = _noise(pieces[max(lowest - 4, 0) : lowest + 5])
    if not middle(recent, 0.25) > best + noise * (2 + 8 / span):
        return None

    row = _departure(values, span, best + min(1.5 * noise + 0.05 * abs(best), (now - best) / 3))
    _, since = _pieces(values[row:], max((len(values) - row) // 4, 1), 4)
    course = np.append(_levels(since), now)
    change = 0.1 * (now - best)
    climbing = len(course) > 4 and (np.diff(course[:-1]) > 0).all() and course[-1] > course[1] + 2 * change
    falling = course.max() - now > max(3 * change, 2 * noise) and now < 10 * abs(levels[0])
    first = max(
        float(levels[0]), middle(values[:3][np.isfinite(values[:3])]) if np.isfinite(values[0]) else best
    )
    return _Rise(first, middle(levels), best, now, row, bool(climbing), bool(falling))


def _pieces(values: Floats, least_size: int, most: int = _PIECES) -> tuple[Ints, Floats]:
    """The first row of each stretch of the values, and evenly spaced samples of it."""
    count = min(max(len(values) // least_size, 1), most)
    size = len(values) // count
    samples = min(size, _SAMPLES)
    starts = np.arange(count) * len(values) // count
    pieces = values[starts[:, None] + np.arange(samples) * size // samples]
    useful = 2 * np.isfinite(pieces).sum(1) > samples
    return starts[useful], pieces[useful]


def _levels(pieces: Floats) -> Floats:
    return np.sort(np.where(np.isfinite(pieces), pieces, np.inf), axis=1)[:, pieces.shape[1] // 2]


def _noise(pieces: Floats) -> float:
    """About a standard deviation, from the differences between neighbours."""
    jumps = np.abs(np.diff(pieces.ravel()))
    jumps = jumps[np.isfinite(jumps)]
    return middle(jumps) if len(jumps) else 0.0


def _departure(values: Floats, span: int, ceiling: float) -> int:
    """The row after the last stretch that was under the ceiling, found coarsely and then finely."""
    start, stop = 0, len(values)
    for size in (span, 3, 1):
        starts, pieces = _pieces(values[start:stop], size)
        under = np.flatnonzero(_levels(pieces) <= ceiling)
        if len(under):
            last = under[-1]
            stop = start + int(starts[last + 2]) if last + 2 < len(starts) else stop
            start += int(starts[last])
    return min(start + 1, len(values) - 1)
