"""A loss or a gradient norm far above all that it did lately."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, place
from tuimon.analysis.alerts.watched_metrics import Cast, rate_was_raised
from tuimon.analysis.metrics import metric_names
from tuimon.analysis.quantiles import middle
from tuimon.model.arrays import Floats, Ints
from tuimon.model.run import Run
from tuimon.model.series import BLOCK, Series

_LEAST_HISTORY = 20
_HISTORY = 4096
_LEVEL = 32  # points whose median is the level
_AFTERMATH = 50  # points after a spike that belong to it
_SHORTLIST = 16  # blocks of a long history that are read point by point
_LEAST_FACTOR = 1.5
_FORGIVEN = 4  # spikes that do not raise the bar for the next; more than that are the metric's nature
_MOST = 3  # alerts for each metric


class _Spike(NamedTuple):
    row: int
    step: float
    value: float
    usual: float


class Spikes:
    """Of one metric. Reads each point once."""

    def __init__(self) -> None:
        self._read = 0
        self._mark = b""
        self._found: list[_Spike] = []

    def alerts(self, run: Run, cast: Cast, series: Series) -> list[Alert]:
        if series.value[: self._read][-4:].tobytes() != self._mark:  # its past has changed
            self._read, self._found = 0, []
        if len(series) > max(self._read, _LEAST_HISTORY):
            for row in _suspects(series, max(self._read, _LEAST_HISTORY)):
                self._examine(run, cast, series, row)
            self._read, self._mark = len(series), series.value[-4:].tobytes()
        return [_alert(run, series.key, spike) for spike in reversed(self._found[-_MOST:])]

    def _examine(self, run: Run, cast: Cast, series: Series, row: int) -> None:
        value = float(series.value[row])
        if self._found and row <= self._found[-1].row + min(_AFTERMATH, self._found[-1].row // 4):
            return
        start = max(row - _HISTORY, 0)
        kept = np.isfinite(series.value[start:row])
        recent = [spike.row - start for spike in self._found if spike.row >= start]
        for offset in recent if len(recent) <= _FORGIVEN else ():
            kept[offset : offset + min(_AFTERMATH, (start + offset) // 4)] = False
        past = series.value[start:row][kept]
        if len(past) < _LEAST_HISTORY:
            return
        usual = max(middle(past[-_LEVEL:]), middle(past[-_LEVEL // 4 :]))  # it may be rising
        if _stands_out(value, past, usual, _least_factor(series, cast)):
            before, step = series.step[row - _LEAST_HISTORY], float(series.step[row])
            if value > 20 * abs(usual) or not rate_was_raised(run, cast, before, step):
                self._found.append(_Spike(row, step, value, usual))


def _least_factor(series: Series, cast: Cast) -> float:
    if cast.moving_target:
        return 100 if metric_names.has_moving_target(series.name) else 20
    if metric_names.is_gradient_norm(series.name):
        return 5
    return _LEAST_FACTOR if series.key in cast.leading and series.key in cast.train_losses else 5


def _stands_out(value: float, past: Floats, usual: float, least_factor: float) -> bool:
    """Against how far the metric has strayed from its level before. A short past earns less trust."""
    size = min(_LEVEL, len(past) // 4)
    pieces = np.sort(past[len(past) % size :].reshape(-1, size), axis=1)
    levels, highs = pieces[:, size // 2], pieces[:, -1]
    caution = 1 + 40 / len(past)
    recent = past[-_LEVEL * 4 :]
    if 4 * np.count_nonzero(recent) < 3 * len(recent):  # a loss that is often switched off has no level
        return False
    if recent.min() < 0 or usual <= 0:
        reach = max((highs - pieces[:, 0]).max(), abs(usual) / 20)
        return bool(reach > 0 and value - usual > 2 * least_factor * caution * reach)
    # The fall at the start of training is no noise, so a piece is measured against the one before it too.
    strayed = highs[1:] / np.maximum(levels[1:], levels[:-1])
    reach = math.log(strayed[np.isfinite(strayed)].max(initial=1))
    # Noise can grow, and the widest stray of a short past can be small by luck.
    lately = np.log(middle(recent, 0.9) / usual) if len(past) > 10 * _LEVEL else 0
    bar = max(1.8 * reach, 4.5 * lately, min(5 * reach, reach + math.log(2.5)), math.log(least_factor))
    return bool(np.log(value / usual) > caution * bar)


def _suspects(series: Series, start: int) -> list[int]:
    """Rows from `start` on that are well above the points just before them."""
    highs = series.blocks.high
    if len(series) - start <= _SHORTLIST * BLOCK:
        return _jumps(series.value, start, len(series))
    first = max(start // BLOCK + 1, 4)
    before = np.maximum.reduce([highs[first - back : len(highs) - back] for back in (2, 3, 4)])
    blocks = first + _shortlist(highs[first:], before, _SHORTLIST)
    spans = [(start, first * BLOCK), *((block * BLOCK, (block + 1) * BLOCK) for block in blocks.tolist())]
    spans.append((len(highs) * BLOCK, len(series)))
    return [row for span in spans for row in _jumps(series.value, *span)]


def _jumps(values: Floats, start: int, stop: int) -> list[int]:
    """A spike may take a few points to build, so each point is compared with the 16 that end 4 before it."""
    highs = values[start - _LEAST_HISTORY : stop]
    highs = own = np.where(np.isfinite(highs), highs, -np.inf)
    for shift in (1, 2, 4, 8):
        highs = np.maximum(highs[shift:], highs[:-shift])
    own = own[_LEAST_HISTORY:]
    rows: list[int] = (start + _shortlist(own, highs[: len(own)], 2 + len(own) // 128)).tolist()
    return rows


def _shortlist(values: Floats, before: Floats, most: int) -> Ints:
    """The steepest rises, and the first few like them: a spike that was passed over would hide the next."""
    rise = (values - before) / np.abs(before)
    risen = np.flatnonzero(rise > 0.3)
    if len(risen) <= most:
        return risen
    rise = rise[risen]
    steepest = np.argsort(-rise)[:most]
    chosen = np.zeros(len(risen), dtype=np.bool_)
    chosen[steepest] = chosen[np.flatnonzero(rise >= rise[steepest[-1]] / 3)[:_FORGIVEN]] = True
    return risen[chosen]


def _alert(run: Run, key: str, spike: _Spike) -> Alert:
    value, usual = humanize.number(spike.value), humanize.number(spike.usual)
    message = f"{key} spiked to {value} at {place(run, spike.step)} (usually {usual})"
    return Alert("spike", key, int(spike.step), message, f"spike:{key}:{spike.step:.0f}")
