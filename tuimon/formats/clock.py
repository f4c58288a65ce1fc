"""When each row was written: by a date, by the time since the start, or by adding up the steps' times."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Literal

import numpy as np

from tuimon.formats.dialect import Dialect
from tuimon.formats.items import Floats
from tuimon.formats.limits import EARLIEST_DATE, MAX_TIME
from tuimon.formats.rows import Mask, Rows, fill_forward

Kind = Literal["date", "elapsed", "step_time"]
_DURATION = re.compile(r"(?:(\d{1,5}) days?, )?(?:(\d{1,6}):)?(\d\d?):(\d\d(?:\.\d+)?)", re.ASCII)
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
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
    def __init__(self, key: str, kind: Kind) -> None:
        self.key = key
        self.kind = kind
        self._step = math.nan
        self._elapsed = 0.0

    @staticmethod
    def find(
        dialect: Dialect, rows: Rows, keys: Mapping[str, str], *, steps_are_epochs: bool
    ) -> Clock | None:
        """The best clock in these rows. `keys` gives each key by its canonical spelling."""
        keys = {**{_IN_SECONDS.sub("", name): key for name, key in keys.items()}, **keys}
        stamps = [name for name in dialect.time if name in keys]
        for name in stamps:
            if (seconds(rows, keys[name], date) >= EARLIEST_DATE).any():
                return Clock(keys[name], "date")
        for name in [name for name in dialect.elapsed if name in keys] + stamps:
            times = seconds(rows, keys[name])
            times = times[~np.isnan(times)]
            if steps_are_epochs and _stays_level(times):
                return Clock(keys[name], "step_time")
            # A small `time` may as well be that of one step. Only a steady rise tells.
            if len(times) and (name != "time" or name not in stamps or _rises_steadily(times)):
                return Clock(keys[name], "elapsed")
        step_times = _EPOCH_TIME if steps_are_epochs else dialect.step_time
        return next((Clock(keys[key], "step_time") for key in step_times if key in keys), None)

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


def _stays_level(times: Floats) -> bool:
    """As the times of single epochs do, where the time since the start would climb."""
    return len(times) >= 2 and bool((np.diff(times) <= 0).mean() > 1 / 4 and times.mean() < 1.5 * times[0])


def _rises_steadily(times: Floats) -> bool:
    return len(times) >= 3 and bool((np.diff(times) >= 0).all()) and times[-1] >= 2 * times[0] + 1e-9
