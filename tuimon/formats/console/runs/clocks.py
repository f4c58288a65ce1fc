"""When each line was printed: by its stamp, by the time so far, or by adding up durations."""

import re
from datetime import datetime
from typing import NamedTuple

import numpy as np

from tuimon.formats.console.grammar.amounts import SECONDS_IN
from tuimon.formats.console.runs.stages import Stage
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
from tuimon.formats.console.vocabulary import names_time, words_of
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.parsing.limits import MAX_TIME
from tuimon.formats.parsing.rows import fill_forward
from tuimon.model.arrays import Floats

_DAY = 86400
_LEAP_YEAR = 2024  # stands in where a stamp has none, so that every day exists
_FEWEST_TO_TELL = 3
_OF_A_STEP = re.compile(
    r"(dt|time|(step|step_avg|iter|batch)_?time|(elapsed_)?time[/_](per_)?(step|iter|iteration|batch)"
    r"|(s|sec|ms)/(it|iter|step|batch)|timing_s/step)([_(]+(ms|s|sec)\)?)?"
)
_OF_AN_EPOCH = re.compile(r"((epoch|elapsed|total|train|cost)_)?(time|duration|elapsed)(_\w+)?(_?\(\w+\))?")


class Times(NamedTuple):
    """A time for each row of a leading family."""

    seconds: Floats
    is_relative: bool = True  # not Unix time


def times_of(stage: Stage) -> Times | None:
    lines = stage.lines
    if DAYTIME in lines.columns:
        return stamps(lines)
    if ELAPSED in lines.columns:
        return Times(_carried_on(lines.columns[ELAPSED]))
    for key in times_so_far(lines):
        return Times(_carried_on(_seconds(lines, key)))
    if stage.axis.counter not in (EPOCH, None):
        return _by_step_times(stage)
    own = [key for key in lines.metrics if _OF_AN_EPOCH.fullmatch(canonical(key.name))]
    return Times(_sum(_seconds(lines, own[0]))) if own else None


def times_so_far(lines: Lines) -> list[Key]:
    """The columns that are clocks, and so no metrics."""
    timed = (key for key in lines.metrics if names_time(key.name.removeprefix("time/")))  # not time/episodes
    return [key for key in timed if _climbs(lines.columns[key])]


def _seconds(lines: Lines, key: Key) -> Floats:
    """A name may give the unit, as "Time (mins)" does."""
    unit = next((SECONDS_IN[word] for word in words_of(key.name) if word in SECONDS_IN), 1.0)
    return lines.columns.get(key._replace(is_mean=True), lines.columns[key]) * unit


def _climbs(seconds: Floats) -> bool:
    """The time so far may start again with each epoch or run, but a duration falls as often as it rises."""
    known = seconds[~np.isnan(seconds)]
    if len(known) < _FEWEST_TO_TELL:
        return False
    moves = np.diff(known)
    has_grown = known.max() > 1.5 * known[0] or len(known) >= 4 * _FEWEST_TO_TELL
    rises, falls = share(moves > 0), share(moves < 0)
    return bool(has_grown and falls < 1 / 5 and rises > (1 / 3 if falls else 1 / 8))


def _carried_on(elapsed: Floats) -> Floats:
    """Goes on where a bar's or an epoch's own clock starts again."""
    elapsed = fill_forward(np.where((elapsed >= 0) & (elapsed <= MAX_TIME), elapsed, np.nan), 0.0)
    carried: Floats = np.append(0, np.where(elapsed[1:] < elapsed[:-1], elapsed[:-1], 0)).cumsum()
    return elapsed + carried


def _sum(durations: Floats) -> Floats:
    return np.where((durations >= 0) & (durations <= MAX_TIME), durations, 0).cumsum().clip(max=MAX_TIME)


def _by_step_times(stage: Stage) -> Times | None:
    """A step's time may be of that step alone, evaluation included, or a mean since the line before."""
    lines = stage.lines
    key = next((key for key in lines.metrics if _OF_A_STEP.fullmatch(canonical(key.name))), None)
    if key is None:
        return None
    pace = _seconds(lines, key)
    advance = np.diff(stage.step, prepend=stage.step[0] - 1).clip(0)
    is_bare = canonical(key.name) == "time" and key._replace(is_mean=True) not in lines.columns
    if is_bare and advance.max() > 1 and not (pace < 1).any():
        return None  # it may as well be the time of all steps since the line before
    usual = np.fmin(pace, np.append(pace[0], pace[:-1]))
    return Times(_sum(np.where(advance > 0, pace + (advance - 1) * usual, 0)))


def stamps(lines: Lines) -> Times:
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
