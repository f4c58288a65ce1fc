"""A loss or a gradient norm that has left its best level and is not coming back."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.watched_metrics import WatchedMetrics, misses_the_start, rate_was_raised
from tuimon.analysis.metrics import metric_names
from tuimon.analysis.metrics.figures import finite_end
from tuimon.analysis.quantiles import lower_median, lower_quantile, roughness
from tuimon.model.arrays import Floats, Ints
from tuimon.model.run import Run
from tuimon.model.series import Series

# A curve is cut into windows of a twentieth of its points, within bounds.
_MIN_POINTS, _MAX_WINDOWS, _SAMPLES_A_WINDOW = 8, 96, 25
_SPAN_PARTS, _MIN_SPAN, _MAX_SPAN = 20, 3, 100
# A rise: the level is up by a share of the best, and its lower quartile is clear of the noise near the best.
_MIN_RISE, _QUARTILE = 0.2, 0.25
_NOISE_WINDOWS, _SIGMAS, _SHORT_SPAN_SIGMAS = 4, 2, 8
# It began where the curve left the best by its noise plus a share, or by a third of the rise if that is less.
_ONSET_SIGMAS, _ONSET_SHARE, _ONSET_PARTS = 1.5, 0.05, 3
# It is coming back once it has fallen by a share of the rise, unless it is still far above its start.
_COURSE_WINDOWS, _FALL, _BEYOND_RECOVERY = 4, 0.3, 10
# The factors over an earlier level that mean trouble.
_LOSS_OVER_BEST, _LOSS_OVER_FIRST_AT_RAISED_RATE = 1.5, 1.5
_LOSS_OVER_BEST_IF_RESUMED = 2
_NORM_OVER_BEST, _NORM_OVER_USUAL = 10, 5
_PART_OVER_FIRST, _FELL_BY, _PART_FLOOR = 3, 1.2, 0.01
_EXPLOSION = 1000
_UNDONE = 0.3  # the share of the main loss's progress that must be lost
_WARM_UP = 0.2  # of the run
_RATE_LEAD = 5  # rows before the rise from which a raised learning rate explains it


class _Rise(NamedTuple):
    """A curve's rise from its best level. Levels are medians, so that no spike moves them."""

    first: float
    typical: float  # over the whole run
    best: float
    now: float
    row: int  # where it left the best

    def is_over(self, factor: float, level: float) -> bool:
        """`now > factor * level`, also for a level below 0."""
        return self.now - level > (factor - 1) * abs(level)


def check(context: RuleContext) -> list[Alert]:
    return context.each_curve(_examine)


def _examine(run: Run, watched: WatchedMetrics, series: Series) -> Alert | None:
    rise = None if watched.is_held_out(series) else _rise(series)
    if rise is None or not _is_trouble(run, watched, series, rise):
        return None
    since = float(series.step[rise.row])
    evidence = f"up from {humanize.number(rise.best)} to {humanize.number(rise.now)}"
    message = f"{series.key} is diverging: {evidence} since {place(run, since)}"
    return Alert(AlertKind.DIVERGING, series.key, int(since), message, f"diverging:{series.key}", recurs=True)


def _is_trouble(run: Run, watched: WatchedMetrics, series: Series, rise: _Rise) -> bool:
    over = rise.is_over
    if watched.moving_target:
        return over(_EXPLOSION, max(abs(rise.first), abs(rise.typical), 1))
    if metric_names.is_gradient_norm(series.name):  # these often grow severalfold in good health
        return over(_NORM_OVER_BEST, rise.best) and over(_NORM_OVER_USUAL, max(rise.first, rise.typical))
    fell = rise.first > _FELL_BY * rise.best > 0
    if series.key not in watched.main_losses:  # a part may be traded for another, or be phased in
        return over(_PART_OVER_FIRST, rise.first) if fell else over(_EXPLOSION, max(rise.first, _PART_FLOOR))
    if misses_the_start(series) and not over(_LOSS_OVER_BEST_IF_RESUMED, rise.best):
        return False  # the progress that it made before the log began may dwarf this rise
    if rate_was_raised(run, watched, series.step[max(rise.row - _RATE_LEAD, 0)] - 1, series.step[-1]):
        # A detector's loss climbs from the start, as it learns to match more boxes.
        is_warming = not fell and series.step[-1] < _WARM_UP * (run.total_steps or 0)
        return over(_EXPLOSION if is_warming else _LOSS_OVER_FIRST_AT_RAISED_RATE, rise.first)
    return over(_LOSS_OVER_BEST, rise.best) and rise.now - rise.best > _UNDONE * (rise.first - rise.best)


def _rise(series: Series) -> _Rise | None:
    """The rise of the last points, if they are clearly above the best stretch before them and not falling."""
    values = series.value[: finite_end(series)]  # of a run that ends in NaN, how it got there
    if len(values) < _MIN_POINTS:
        return None
    span = min(max(len(values) // _SPAN_PARTS, _MIN_SPAN), _MAX_SPAN)
    _, windows = _windows(values[:-span], span)
    recent = values[-span:][np.isfinite(values[-span:])]
    if not len(windows):
        return None
    levels = _levels(windows)
    lowest, now = int(levels.argmin()), lower_median(recent)
    best = float(levels[lowest])
    if not now > best + _MIN_RISE * abs(best):
        return None
    noise = roughness(windows[max(lowest - _NOISE_WINDOWS, 0) : lowest + _NOISE_WINDOWS + 1].ravel())
    if not lower_quantile(recent, _QUARTILE) > best + noise * (_SIGMAS + _SHORT_SPAN_SIGMAS / span):
        return None

    margin = min(_ONSET_SIGMAS * noise + _ONSET_SHARE * abs(best), (now - best) / _ONSET_PARTS)
    row = _departure(values, span, best + margin)
    _, since = _windows(values[row:], max((len(values) - row) // _COURSE_WINDOWS, 1), _COURSE_WINDOWS)
    is_falling = _levels(since).max(initial=now) - now > max(_FALL * (now - best), _SIGMAS * noise)
    if is_falling and now < _BEYOND_RECOVERY * abs(levels[0]):
        return None
    return _Rise(float(levels[0]), lower_median(levels), best, now, row)


def _windows(values: Floats, least_size: int, most: int = _MAX_WINDOWS) -> tuple[Ints, Floats]:
    """The first row of each stretch of the values, and evenly spaced samples of it."""
    count = min(max(len(values) // least_size, 1), most)
    size = len(values) // count
    samples = min(size, _SAMPLES_A_WINDOW)
    starts = np.arange(count) * len(values) // count
    windows = values[starts[:, None] + np.arange(samples) * size // samples]
    useful = 2 * np.isfinite(windows).sum(1) > samples
    return starts[useful], windows[useful]


def _levels(windows: Floats) -> Floats:
    return np.sort(np.where(np.isfinite(windows), windows, np.inf), axis=1)[:, windows.shape[1] // 2]


def _departure(values: Floats, span: int, ceiling: float) -> int:
    """The row after the last stretch that was under the ceiling, found coarsely and then finely."""
    start, stop = 0, len(values)
    for size in (span, _MIN_SPAN, 1):
        starts, windows = _windows(values[start:stop], size)
        under = np.flatnonzero(_levels(windows) <= ceiling)
        if len(under):
            last = under[-1]
            stop = start + int(starts[last + 2]) if last + 2 < len(starts) else stop
            start += int(starts[last])
    return min(start + 1, len(values) - 1)
