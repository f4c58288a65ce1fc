"""Which of a log's keys tells its time. A `time` may be a date, a time since the start, or one step's own."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tuimon.formats.dialects.clock import (
    RESTART_SHARE,
    Clock,
    ClockKind,
    are_day_numbers,
    date,
    lacks_zone,
    seconds,
)
from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.parsing.limits import EARLIEST_DATE
from tuimon.formats.parsing.rows import Rows
from tuimon.model.arrays import Floats

_ROWS_TO_TELL = 8
_EARLY_ROWS = 100
# Shares of the rows at which the time falls: often for single steps' times, and rarely for a clock.
_NOISY_SHARE, _LEVEL_SHARE, _MOST_RESTARTS = 1 / 8, 1 / 4, 1 / 5
_LEVEL_RATIO = 1.5  # of the later half's median to the earlier half's
_LONGEST_BARE_DT = 30  # seconds; a larger `dt` is more likely in milliseconds
_UNITS = {
    **dict.fromkeys(("ms", "msec", "millis"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hours"), 3600.0),
}
_WITH_UNIT = re.compile(rf"(?P<name>.+?)[_(\[]+(?:in_)?(?P<unit>{'|'.join(_UNITS)})[)\]]?")
_BARE_UNITS = ("ms", "sec", "secs", "seconds", "minutes", "hours")
_EPOCH_TIMES = ("epoch_time", "epoch_duration", "time_per_epoch", "sec_per_epoch")
# Only their values tell what these are.
_VAGUE = ("time", "duration", "runtime", "run_time", "time_taken")
# These are a clock only if they rise: the time of one epoch's training leaves out its evaluation.
_RISING = ("train_time", "training_time", "cum_time", "cumulative_time", "time_since_start")


class _TimeKey(NamedTuple):
    key: str
    unit: float | None  # in seconds, if the key names one


class ClockSearch:
    """Looks for a log's best clock, and keeps the early values of the keys that several rows must tell."""

    def __init__(self, dialect: Dialect) -> None:
        self.undecided = False  # more rows may settle it
        self.durations: set[str] = set()  # the keys whose times stay level, and so are worth a chart
        self._dialect = dialect
        self._early: dict[str, dict[int, float]] = {}  # by key and line

    def look(
        self, rows: Rows, keys: Mapping[str, str], step: Floats | None, *, steps_are_epochs: bool
    ) -> Clock | None:
        """`keys` gives each key by its canonical spelling. With no `step`, the rows are counted."""
        dialect, self.undecided = self._dialect, False
        known = _without_units(keys)
        stamps = [name for name in dialect.time if name in known]
        for key, _ in map(known.__getitem__, stamps):
            if (seconds(rows, key, date) >= EARLIEST_DATE).any():
                return Clock(key, "date", lacks_zone=key in rows.texts and lacks_zone(rows.texts[key][1][0]))
        vague = (*_VAGUE, *_RISING) if "time" in dialect.time else ()
        for name in dict.fromkeys((*dialect.elapsed, *stamps, *vague)):
            if name not in known:
                continue
            key, unit = known[name]
            times = self._early_times(rows, key)
            kind: ClockKind | None = None
            if name in stamps and are_day_numbers(times):
                continue
            if _stays_level(times, steps_are_epochs=steps_are_epochs, is_vague=name in vague):
                self.durations.add(key)
                # Between steps that lie apart, it may be the time of one step or of them all.
                is_of_one_step = steps_are_epochs or _has_every_step(step)
                kind = "step_time" if is_of_one_step and name not in _RISING else None
            elif len(times):
                is_young = len(times) < _ROWS_TO_TELL
                in_doubt = name in vague and name not in dialect.elapsed
                in_doubt |= is_young and steps_are_epochs and name.startswith("elapsed")
                kind = "elapsed" if not in_doubt or _rises_steadily(times) else None
                self.undecided |= is_young
            if kind:
                return Clock(key, kind, unit or 1)
        for name in _EPOCH_TIMES if steps_are_epochs else dialect.step_time:
            if name in known and _unit_is_clear(rows, name, known[name]):
                return Clock(known[name].key, "step_time", known[name].unit or 1)
        return None

    def _early_times(self, rows: Rows, key: str) -> Floats:
        times, early = seconds(rows, key), self._early.setdefault(key, {})
        known = np.flatnonzero(~np.isnan(times))[:_EARLY_ROWS]
        early.update(zip(rows.lines[known].tolist(), times[known].tolist(), strict=True))
        return np.array(list(early.values()))


def _without_units(keys: Mapping[str, str]) -> dict[str, _TimeKey]:
    """`elapsed_min` is `elapsed`, `step_ms` is `step_time`, and `seconds` is `time`."""
    found = {}
    for name, key in keys.items():
        if name in _BARE_UNITS:
            found["time"] = _TimeKey(key, _UNITS[name])
        elif match := _WITH_UNIT.fullmatch(name):
            is_of_a_counter = match["name"] in ("step", "iter", "batch", "epoch", "train", "total")
            found[match["name"] + ("_time" if is_of_a_counter else "")] = _TimeKey(key, _UNITS[match["unit"]])
    return found | {name: _TimeKey(key, None) for name, key in keys.items() if name not in _BARE_UNITS}


def _unit_is_clear(rows: Rows, name: str, found: _TimeKey) -> bool:
    if name != "dt" or found.unit:
        return True
    times = seconds(rows, found.key)
    return bool((times < _LONGEST_BARE_DT).sum() > (times >= _LONGEST_BARE_DT).sum())


def _has_every_step(step: Floats | None) -> bool:
    strides = np.ones(1) if step is None else np.diff(step[~np.isnan(step)])
    return bool(2 * (strides == 1).sum() > np.count_nonzero(strides))


def _stays_level(times: Floats, *, steps_are_epochs: bool, is_vague: bool) -> bool:
    """As the times of single steps do, where the time since the start would climb."""
    if len(times) < (2 if steps_are_epochs else 5):
        return False
    changes, half = np.diff(times), len(times) // 2
    # A coarse clock stands still between quick steps, so equal times alone prove little.
    is_constant = is_vague and times[0] > 0 and not changes.any()
    equals_count = steps_are_epochs or is_constant or (changes < 0).mean() > _NOISY_SHARE
    falls = changes <= 0 if equals_count else changes < 0
    return bool(
        falls.mean() > _LEVEL_SHARE and np.median(times[half:]) < _LEVEL_RATIO * np.median(times[:half])
    )


def _rises_steadily(times: Floats) -> bool:
    """It may start again now and then, at a resume."""
    if len(times) < 3:
        return False
    changes = np.diff(times)
    restarts = times[1:] < RESTART_SHARE * times[:-1]
    if restarts.mean() > _MOST_RESTARTS or (changes[~restarts] < 0).any():
        return False
    always_rises = len(times) >= _ROWS_TO_TELL and (changes[~restarts] > 0).all()
    return bool(always_rises or times.max() >= 2 * times[0] + 1e-9)
