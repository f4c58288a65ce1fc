"""A loss or a gradient norm far above all that it did lately."""

import math
from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.rules import diverging, overfit
from tuimon.analysis.alerts.watched_metrics import WatchedMetrics, rate_was_raised
from tuimon.analysis.metrics import metric_names
from tuimon.analysis.quantiles import lower_median, lower_quantile
from tuimon.model.arrays import Floats, Ints
from tuimon.model.run import Run
from tuimon.model.series import BLOCK, Series

# The past that a point is set against, in points. Its level is the median of a window.
_MIN_HISTORY, _HISTORY, _MIN_WINDOWS = 20, 4096, 4
_WINDOW, _RECENT = 32, 128
_SHORT_PAST = 40  # points, at which a past earns half the trust
_RUN_UP = 16  # points over which a spike may build
_MIN_NONZERO = 0.75  # a loss that is switched off more often has no level
# The least factor over the level: of the main loss, the rest, and in a GAN or reinforcement learning.
_MAIN_LOSS_FACTOR, _OTHER_FACTOR, _MOVING_FACTOR = 1.5, 5, 20
# The bar, in logarithms: multiples of the widest stray so far, and of the recent noise.
_STRAYS, _SMALL_STRAYS, _SMALL_STRAY_MARGIN = 1.8, 5, math.log(2.5)
_NOISES, _NOISE_QUANTILE, _NOISE_HISTORY = 4.5, 0.9, 320
_MIN_SPREAD = 0.05  # of the level, for a metric that goes below 0
_AFTERMATH, _AFTERMATH_PARTS = 50, 4  # points that belong to a spike; at most a quarter of those before it
_FORGIVEN = 4  # spikes that do not raise the bar for the next; more than that are the metric's nature
# Only a shortlist is examined: of a long history's blocks, and of the rows in those.
_SHORTLIST_BLOCKS, _BLOCKS_BACK = 16, (2, 3, 4)
_ROWS_A_SUSPECT, _MIN_JUMP, _ALIKE_WITHIN = 128, 0.3, 3
_NOTABLE_PEAK = 2  # times the value at which a spike was seen
_MAX_ALERTS = 3  # for each metric
_MARK = 4  # values that show whether the past is still the same


class _Spike(NamedTuple):
    row: int
    step: float
    value: float
    usual: float
    end: int  # the row at which its aftermath is over


def check(context: RuleContext) -> list[Alert]:
    # The jumps of a curve that diverges or overfits belong to that trouble.
    onsets = {alert.metric: alert.step or 0 for alert in diverging.check(context) + overfit.check(context)}
    alerts = []
    for series in context.watched.curves(context.run):
        scanner = context.memo.get(("spike", series.key), _SpikeScanner)
        until = onsets.get(series.key, math.inf) - 1
        spikes = scanner.latest(context.run, context.watched, series)
        alerts += [_alert(context.run, series, spike) for spike in spikes if int(spike.step) < until]
    return alerts


class _SpikeScanner:
    """The spikes of one metric. It reads each point once."""

    def __init__(self) -> None:
        self._read = 0
        self._mark = b""
        self._found: list[_Spike] = []

    def latest(self, run: Run, watched: WatchedMetrics, series: Series) -> list[_Spike]:
        if series.value[: self._read][-_MARK:].tobytes() != self._mark:  # its past has changed
            self._read, self._found = 0, []
        if len(series) > max(self._read, _MIN_HISTORY):
            for row in _suspects(series, max(self._read, _MIN_HISTORY)):
                self._examine(run, watched, series, row)
            self._read, self._mark = len(series), series.value[-_MARK:].tobytes()
        return self._found[-_MAX_ALERTS:][::-1]

    def _examine(self, run: Run, watched: WatchedMetrics, series: Series, row: int) -> None:
        value = float(series.value[row])
        if self._found and row <= self._found[-1].end:
            return
        start = max(row - _HISTORY, 0)
        kept = np.isfinite(series.value[start:row])
        recent = [spike for spike in self._found if spike.row >= start]
        for spike in recent if len(recent) <= _FORGIVEN else ():
            kept[spike.row - start : spike.end - start] = False
        past = series.value[start:row][kept]
        if len(past) < _MIN_HISTORY:
            return
        usual = lower_median(past[-_WINDOW:])
        if _stands_out(value, _before_run_up(past, usual), usual, _min_factor(series, watched)):
            before, step = series.step[row - _MIN_HISTORY], float(series.step[row])
            if not rate_was_raised(run, watched, before, step):
                end = row + min(_AFTERMATH, row // _AFTERMATH_PARTS)
                self._found.append(_Spike(row, step, value, usual, end))


def _before_run_up(past: Floats, usual: float) -> Floats:
    """Without the last points that are all above the level, or each step of a rise would excuse the next."""
    last_usual = int(np.argmax(past[::-1] <= usual))
    return past[: max(len(past) - min(last_usual, _RUN_UP), _MIN_HISTORY)]


def _min_factor(series: Series, watched: WatchedMetrics) -> float:
    if watched.moving_target:
        return _MOVING_FACTOR
    is_main = series.key in watched.main_losses and series.key in watched.train_losses
    return _MAIN_LOSS_FACTOR if is_main and not metric_names.is_gradient_norm(series.name) else _OTHER_FACTOR


def _stands_out(value: float, past: Floats, usual: float, min_factor: float) -> bool:
    """Whether a value is far beyond how much the metric has strayed from its level before."""
    size = min(_WINDOW, len(past) // _MIN_WINDOWS)
    windows = np.sort(past[len(past) % size :].reshape(-1, size), axis=1)
    levels, highs = windows[:, size // 2], windows[:, -1]
    caution = 1 + _SHORT_PAST / len(past)
    recent = past[-_RECENT:]
    if np.count_nonzero(recent) < _MIN_NONZERO * len(recent):
        return False
    if recent.min() < 0 or usual <= 0:
        reach = max((highs - windows[:, 0]).max(), _MIN_SPREAD * abs(usual))
        return bool(reach > 0 and value - usual > 2 * min_factor * caution * reach)
    # The fall at the start of training is no noise, so a window is measured against the one before it too.
    strayed = highs[1:] / np.maximum(levels[1:], levels[:-1])
    reach = math.log(strayed[np.isfinite(strayed)].max(initial=1))
    # Noise can grow, and the widest stray of a short past can be small by luck.
    lately = np.log(lower_quantile(recent, _NOISE_QUANTILE) / usual) if len(past) > _NOISE_HISTORY else 0
    if_lucky = min(_SMALL_STRAYS * reach, reach + _SMALL_STRAY_MARGIN)
    bar = max(_STRAYS * reach, _NOISES * lately, if_lucky, math.log(min_factor))
    return bool(np.log(value / usual) > caution * bar)


def _suspects(series: Series, start: int) -> list[int]:
    """Rows from `start` on that are well above the points just before them."""
    highs = series.blocks.high
    if len(series) - start <= _SHORTLIST_BLOCKS * BLOCK:
        return _jumps(series.value, start, len(series))
    first = max(start // BLOCK + 1, *_BLOCKS_BACK)
    before = np.maximum.reduce([highs[first - back : len(highs) - back] for back in _BLOCKS_BACK])
    blocks = first + _shortlist(highs[first:], before, _SHORTLIST_BLOCKS)
    spans = [(start, first * BLOCK), *((block * BLOCK, (block + 1) * BLOCK) for block in blocks.tolist())]
    spans.append((len(highs) * BLOCK, len(series)))
    return [row for span in spans for row in _jumps(series.value, *span)]


def _jumps(values: Floats, start: int, stop: int) -> list[int]:
    """Rows well above the 16 points that end 4 before them, since a spike may take a few to build."""
    highs = values[start - _MIN_HISTORY : stop]
    highs = own = np.where(np.isfinite(highs), highs, -np.inf)
    for shift in (1, 2, 4, 8):
        highs = np.maximum(highs[shift:], highs[:-shift])
    own = own[_MIN_HISTORY:]
    rows: list[int] = (start + _shortlist(own, highs[: len(own)], 2 + len(own) // _ROWS_A_SUSPECT)).tolist()
    return rows


def _shortlist(values: Floats, before: Floats, most: int) -> Ints:
    """The steepest rises, and the first few like them: a spike that was passed over would hide the next."""
    rise = (values - before) / np.abs(before)
    risen = np.flatnonzero(rise > _MIN_JUMP)
    if len(risen) <= most:
        return risen
    rise = rise[risen]
    steepest = np.argsort(-rise)[:most]
    chosen = np.zeros(len(risen), dtype=np.bool_)
    chosen[steepest] = chosen[np.flatnonzero(rise >= rise[steepest[-1]] / _ALIKE_WITHIN)[:_FORGIVEN]] = True
    return risen[chosen]


def _alert(run: Run, series: Series, spike: _Spike) -> Alert:
    key, aftermath = series.key, series.value[spike.row : spike.end]
    peak = float(aftermath[np.isfinite(aftermath)].max(initial=spike.value))
    later = f", then to {humanize.number(peak)}" if peak > _NOTABLE_PEAK * abs(spike.value) else ""
    value, usual = humanize.number(spike.value), humanize.number(spike.usual)
    message = f"{key} spiked to {value} at {place(run, spike.step)}{later} (usually {usual})"
    return Alert(AlertKind.SPIKE, key, int(spike.step), message, f"spike:{key}:{spike.step:.0f}")
