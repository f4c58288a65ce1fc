"""When each line was printed: by its stamp, by the time so far, or by adding up durations."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from tuimon.formats.console.shapes import (
    DATE,
    DATE_PLACE,
    DAYTIME,
    ELAPSED,
    EPOCH,
    Key,
    Lines,
    changes,
    share,
)
from tuimon.formats.console.steps import Axis
from tuimon.formats.console.vocabulary import DIALECT, may_be_time_so_far
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.parsing.limits import MAX_TIME
from tuimon.formats.parsing.rows import fill_forward
from tuimon.model.arrays import Floats

_DAY = 86400
_LEAP_YEAR = 2024  # stands in where a stamp has none, so that every day exists
_FEWEST_TO_TELL = 3
_STEP_TIMES = {
    **dict.fromkeys((*DIALECT.step_time, "dt", "time", "s/it", "sec/step", "s/step", "sec/batch"), 1.0),
    **dict.fromkeys(("ms/batch", "ms/step", "elapsed_time_per_iteration_(ms)"), 1e-3),
}


class Times(NamedTuple):
    """A time for each row of a leading family."""

    seconds: Floats
    is_relative: bool  # not Unix time
    key: Key | None = None  # the column that has been used up


def times_of(axis: Axis) -> Times | None:
    lines = axis.lines
    if DAYTIME in lines.columns and (stamped := stamps(lines)):
        return stamped
    if ELAPSED in lines.columns:
        return Times(time_so_far(lines.columns[ELAPSED]), is_relative=True)
    named = [key for key in lines.metrics if may_be_time_so_far(key.name)]
    for key in named:
        if _climbs(lines.columns[key]):
            return Times(time_so_far(lines.columns[key]), True, key)
    if axis.counter in (EPOCH, None):  # each row gives its own duration
        own = named or [key for key in lines.metrics if canonical(key.name) in ("epoch_time", "duration")]
        return Times(_sum(lines.columns[own[0]]), is_relative=True) if own else None
    return _by_step_times(axis)


def _climbs(seconds: Floats) -> bool:
    """The time so far may start again with each epoch or run, but a duration falls as often as it rises."""
    known = seconds[~np.isnan(seconds)]
    moves = np.diff(known)
    return (len(known) >= _FEWEST_TO_TELL and share(moves < 0) < 1 / 5 and known.max() > 1.5 * known[0]) or (
        len(known) >= 4 * _FEWEST_TO_TELL and bool((moves > 0).all())
    )


def time_so_far(elapsed: Floats) -> Floats:
    """Goes on where a bar's or an epoch's own clock starts again."""
    elapsed = fill_forward(np.where((elapsed >= 0) & (elapsed <= MAX_TIME), elapsed, np.nan), 0.0)
    falls = np.flatnonzero(elapsed[1:] < elapsed[:-1])
    carried = np.zeros(len(elapsed))
    carried[falls + 1] = elapsed[falls]
    return elapsed + carried.cumsum() if len(falls) else elapsed


def _sum(durations: Floats) -> Floats:
    return np.where((durations >= 0) & (durations <= MAX_TIME), durations, 0).cumsum().clip(max=MAX_TIME)


def _by_step_times(axis: Axis) -> Times | None:
    """A step's time may be of that step alone, evaluation included, or a mean since the line before."""
    for key in axis.lines.metrics:
        if unit := _STEP_TIMES.get(canonical(key.name)):
            pace = axis.lines.columns.get(key._replace(is_mean=True), axis.lines.columns[key]) * unit
            advance = np.diff(axis.step, prepend=axis.step[0] - 1).clip(0)
            is_bare = canonical(key.name) == "time" and key._replace(is_mean=True) not in axis.lines.columns
            if is_bare and advance.max() > 1 and not np.nanmin(pace, initial=np.inf) < 1:
                return None  # it may as well be the time of all steps since the line before
            usual = np.fmin(pace, np.append(pace[0], pace[:-1]))
            return Times(_sum(np.where(advance > 0, pace + (advance - 1) * usual, 0)), is_relative=True)
    return None


def stamps(lines: Lines) -> Times | None:
    daytime = fill_forward(lines.columns[DAYTIME], np.nan)
    if DATE in lines.columns:
        dates = fill_forward(lines.columns[DATE], np.nan)
        starts = changes(dates) | changes(daytime // 3600)
        if hours := _hours(dates[starts], daytime[starts] // 3600):
            seconds = hours.seconds[starts.cumsum() - 1] + daytime % 3600
            return Times(seconds - np.nanmin(seconds) if hours.is_relative else seconds, hours.is_relative)
    midnights = np.append(0, np.diff(daytime) < -_DAY / 24).cumsum()
    return Times(daytime + _DAY * midnights - np.nanmin(daytime[:1], initial=_DAY), is_relative=True)


def _hours(dates: Floats, hours: Floats) -> Times | None:
    """The start of each hour, in that order of day, month and year which makes the log shortest."""
    if np.isnan(dates).any():
        return None
    packed = dates < 0  # 20240501 or 0501
    whole = np.abs(dates)
    place = np.where(packed, 100, DATE_PLACE)
    first, second, third = whole // place**2, whole // place % place, whole % place
    orders = [(first, second, third)]
    has_year = bool(first.all())
    if not has_year:
        orders.append((first, third, second))
    elif first[0] < 100 and not packed.any():
        orders = [(third, first, second), (third, second, first), *orders]
    readings = [times for order in orders if (times := _unix_times(*order, hours)) is not None]
    if not readings:
        return None
    best = min(readings, key=lambda times: np.abs(np.diff(times)).sum())
    # While the log is of one day, nothing tells 01/05 from 05/01.
    is_sure = has_year and sum(np.ptp(times) == np.ptp(best) for times in readings) == 1
    return Times(best, not is_sure)


def _unix_times(years: Floats, months: Floats, days: Floats, hours: Floats) -> Floats | None:
    if not years.any():
        years = _LEAP_YEAR + np.append(0, np.diff(months) < -6).cumsum()
    fields = np.array([np.where(years < 100, years + 2000, years), months, days, hours]).T
    try:
        return np.array([datetime(*map(int, row)).timestamp() for row in fields.tolist()])  # type: ignore[arg-type]
    except (ValueError, OverflowError, OSError):
        return None
