"""Steady growth of memory or of files, and whether it will meet its limit before the run ends."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import RuleContext, place
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.state import State

_PARTS = 5  # of a window, each of which must lie above the one before
_LEAST_SECONDS, _LEAST_READINGS = 30.0, 10  # of a window
_LONGEST_WINDOW, _NEXT_WINDOW = 0.75, 0.7  # shares of the history, and of the window before
_LEAST_RISE = 0.45  # of the mean rise, for each part
_SLOWING = 0.75  # of the first rise: a warm-up's fall one by one to below this
# A growth is trusted to last this many times as long as it has: with an ETA, and with no end in sight.
_HORIZON, _OPEN_HORIZON = 20, 3


class Growth(NamedTuple):
    """A rise that has kept its pace until now."""

    rate: float  # a second
    seconds: float  # for which it has been seen


class Shortage(NamedTuple):
    """When a growth meets its limit."""

    seconds: float
    step: int | None

    def when(self, run: Run) -> str:
        """`in 5m 36s, at step 3,863`."""
        where = "" if self.step is None else f", at {place(run, self.step)}"
        return f"in {humanize.duration(self.seconds)}{where}"


def steady_growth(run: Run, time: Floats, level: Floats) -> Growth | None:
    """The growth over the longest window of the newest readings in which it is steady.

    It goes by the lowest reading of each part, so what is given back again, as by a sawtooth, is no growth.
    """
    known = np.isfinite(level)
    rows = run.attempts[-1].time if run.attempts and not run.relative_clock else None
    if rows is not None and len(rows):
        known &= ~(time < rows[0])  # loading a model is not part of a leak
    time, level = time[known], level[known]
    seconds = _LONGEST_WINDOW * float(time[-1] - time[0]) if len(time) else 0
    while seconds >= _LEAST_SECONDS:
        if rate := _steady_rate(time, level, seconds):
            return Growth(rate, seconds)
        seconds *= _NEXT_WINDOW
    return None


def shortage(context: RuleContext, growth: Growth, free: Floats) -> Shortage | None:
    """When `free` runs out. None if the run or its job ends first, or if that is too far off to tell."""
    run, eta = context.run, context.eta
    if context.state is not State.RUNNING or not np.isfinite(free[-1]):
        return None
    seconds = float(free[-1]) / growth.rate
    job_left = run.job.seconds_left(context.now) if run.job else None
    if job_left is not None and job_left <= seconds:
        return None
    if eta is None:
        is_near = not run.total_steps and seconds < _OPEN_HORIZON * growth.seconds
    else:
        is_near = seconds < min(eta.low, _HORIZON * growth.seconds)
    return Shortage(seconds, context.step_after(seconds)) if is_near else None


def _steady_rate(time: Floats, level: Floats, seconds: float) -> float | None:
    begins = np.searchsorted(time, time[-1] - seconds * np.linspace(1, 0, _PARTS, endpoint=False))
    if len(time) - begins[0] < _LEAST_READINGS or (np.diff(begins) <= 0).any():
        return None
    floors = np.minimum.reduceat(level, begins)
    rises = np.diff(floors)
    rise = float(rises.mean())
    # The newest reading shows a rise that has only just come to rest.
    if rise <= 0 or min(rises.min(), level[-1] - floors[-1]) < _LEAST_RISE * rise:
        return None
    if (np.diff(rises) < 0).all() and rises[-1] < _SLOWING * rises[0]:
        return None
    is_whole_history = seconds >= _LONGEST_WINDOW * (time[-1] - time[0])
    is_another_tooth = not is_whole_history and floors[_PARTS // 2] <= level[: begins[0]].max(initial=-np.inf)
    return None if is_another_tooth else rise / (seconds / _PARTS)
