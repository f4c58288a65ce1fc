"""When each row was written: by a date, by the time since the start, or by adding up the steps' times."""

import math
import re
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Literal

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.parsing.limits import EARLIEST_DATE, MAX_TIME
from tuimon.formats.parsing.rows import Rows, fill_forward
from tuimon.model.arrays import Floats, Mask

ClockKind = Literal["date", "elapsed", "step_time"]
_DURATION = re.compile(r"(?:(\d{1,5}) days?, )?(?:(\d{1,6}):)?(\d\d?):(\d\d(?:\.\d+)?)", re.ASCII)
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
_ROWS_TO_TELL = 8
_EARLY_ROWS = 100
_IN_SECONDS = re.compile(r"[_(\[]+(s|secs?|seconds)[)\]]?$")
_EPOCH_TIME = ("epoch_time", "epoch_seconds", "epoch_duration")


def date(text: str) -> float:
    """Without a zone, it is taken for the viewer's local time."""
    text = text.strip().replace("/", "-")  # 2024/05/01
    if sys.version_info < (3, 11):  # its fromisoformat takes no "Z", and only three or six decimals
        text = _FRACTION.sub(lambda match: "." + match[1][:6].ljust(6, "0"), text.replace("Z", "+00:00"))
    try:
        return datetime.fromisoformat(text).timestamp() if ":" in text else math.nan
    except (ValueError, OverflowError, OSError):
        return math.nan


def duration(text: str) -> float:
    """Seconds in "1 day, 0:08:23"."""
    match = _DURATION.fullmatch(text.strip())
    if match is None:
        return math.nan
    return sum(
        float(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True)
    )


def seconds(rows: Rows, key: str, parse: Callable[[str], float] = duration) -> Floats:
    """A column of times, in numbers or text, with NaN where there is none."""
    found = rows.numbers(key, MAX_TIME * 1e9)
    column = np.full(len(rows), np.nan) if found is None else found
    while (too_large := np.abs(column) > MAX_TIME).any():  # milliseconds or finer
        column = np.where(too_large, column / 1000, column)
    if key in rows.texts:
        at, texts = rows.texts[key]
        column = column.copy()
        column[at] = [time if abs(time := parse(text)) <= MAX_TIME else math.nan for text in texts]
    return column


class Clock:
    """The key that tells a log's time, and the sum so far if it holds each step's own duration."""

    def __init__(self, key: str, kind: ClockKind) -> None:
        self.key = key
        self.kind = kind
        self._step = math.nan
        self._elapsed = 0.0

    def times(self, rows: Rows, step: Floats, trained: Mask) -> Floats:
        if self.kind != "step_time":
            return seconds(rows, self.key, date if self.kind == "date" else duration)
        pace = seconds(rows, self.key)
        timed = trained & (pace >= 0)
        column = np.full(len(rows), np.nan)
        before = self._elapsed
        if timed.any():
            advance = np.nan_to_num(np.diff(step[timed], prepend=self._step)).clip(0)
            column[timed] = np.cumsum(np.append(before, advance * pace[timed]))[1:].clip(max=MAX_TIME)
            self._step, self._elapsed = step[timed][-1], column[timed][-1]
        return fill_forward(column, before)


class ClockSearch:
    """Looks for the best clock. A `time` may be since the start or of one row, and only several rows tell."""

    def __init__(self, dialect: Dialect) -> None:
        self.undecided = False  # more rows may settle it
        self._dialect = dialect
        self._early: dict[str, dict[int, float]] = {}  # by key and line

    def look(self, rows: Rows, keys: Mapping[str, str], *, steps_are_epochs: bool) -> Clock | None:
        """`keys` gives each key by its canonical spelling."""
        dialect, self.undecided = self._dialect, False
        keys = {**{_IN_SECONDS.sub("", name): key for name, key in keys.items()}, **keys}
        stamps = [name for name in dialect.time if name in keys]
        for name in stamps:
            if (seconds(rows, keys[name], date) >= EARLIEST_DATE).any():
                return Clock(keys[name], "date")
        for name in [name for name in dialect.elapsed if name in keys] + stamps:
            times = self._early_times(rows, keys[name])
            if steps_are_epochs and _stays_level(times):
                return Clock(keys[name], "step_time")
            is_young, is_vague = len(times) < _ROWS_TO_TELL, name == "time" and name in stamps
            in_doubt = is_vague or (is_young and steps_are_epochs and name.startswith("elapsed"))
            if len(times) and (not in_doubt or _rises_steadily(times)):
                return Clock(keys[name], "elapsed")
            self.undecided |= is_young and len(times) > 0
        step_times = _EPOCH_TIME if steps_are_epochs else dialect.step_time
        return next((Clock(keys[key], "step_time") for key in step_times if key in keys), None)

    def _early_times(self, rows: Rows, key: str) -> Floats:
        times, early = seconds(rows, key), self._early.setdefault(key, {})
        known = np.flatnonzero(~np.isnan(times))[:_EARLY_ROWS]
        early.update(zip(rows.lines[known].tolist(), times[known].tolist(), strict=True))
        return np.array(list(early.values()))


def unread_date(dialect: Dialect, rows: Rows) -> str | None:
    """Why a log with dates has no clock. In 01/05/2024, nothing tells the day from the month."""
    for key, (at, texts) in rows.texts.items():
        if canonical(key) in dialect.time and ":" in texts[0] and math.isnan(duration(texts[0])):
            return f"line {rows.lines[at[0]]} has {texts[0][:40]!r} for {key}, which is no ISO 8601 date"
    return None


def _stays_level(times: Floats) -> bool:
    """As the times of single epochs do, where the time since the start would climb."""
    return len(times) >= 2 and bool((np.diff(times) <= 0).mean() > 1 / 4 and times.mean() < 1.5 * times[0])


def _rises_steadily(times: Floats) -> bool:
    return len(times) >= 3 and bool((np.diff(times) >= 0).all()) and times[-1] >= 2 * times[0] + 1e-9
