"""When each row was written: by a date, by the time since the start, or by adding up the steps' times."""

import math
import re
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Literal

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.parsing.limits import MAX_TIME
from tuimon.formats.parsing.rows import Rows, fill_forward, without_nan
from tuimon.model.arrays import Floats, Mask

ClockKind = Literal["date", "elapsed", "step_time"]
RESTART_SHARE = 0.75  # an elapsed time that falls below this share of the last one has started again
_RECENT_DAYS = 40_000, 55_000  # 2009 to 2050
_DURATION = re.compile(r"(?:(\d{1,5}) days?, )?(?:(\d{1,6}):)?(\d\d?):(\d\d(?:\.\d+)?)", re.ASCII)
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
_AS_IN_FILE_NAMES = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)[_T -](\d\d)-?(\d\d)-?(\d\d)")
_ZONE = re.compile(r":\d\d([.,]\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)\s*$")


def date(text: str) -> float:
    """Without a zone, it is taken for the viewer's local time."""
    text = text.strip().replace("/", "-").replace(" UTC", "Z")  # 2024/05/01
    if ":" not in text and (match := _AS_IN_FILE_NAMES.fullmatch(text)):
        text = match.expand(r"\1-\2-\3 \4:\5:\6")
    if sys.version_info < (3, 11):  # its fromisoformat takes no "Z", and only three or six decimals
        text = _FRACTION.sub(lambda match: "." + match[1][:6].ljust(6, "0"), text.replace("Z", "+00:00"))
    try:
        return datetime.fromisoformat(text).timestamp() if ":" in text else math.nan
    except (ValueError, OverflowError, OSError):
        return math.nan


def lacks_zone(text: str) -> bool:
    return not _ZONE.search(text)


def duration(text: str) -> float:
    """Seconds in "1 day, 0:08:23"."""
    match = _DURATION.fullmatch(text.strip())
    parts = zip(match.groups(), (86400, 3600, 60, 1), strict=True) if match else None
    return sum(float(part or 0) * unit for part, unit in parts) if parts else math.nan


def seconds(rows: Rows, key: str, parse: Callable[[str], float] = duration) -> Floats:
    """A column of times, in numbers or text, with NaN where there is none."""
    column = rows.column(key, MAX_TIME * 1e9)
    while (too_large := np.abs(column) > MAX_TIME).any():  # milliseconds or finer
        column = np.where(too_large, column / 1000, column)
    if key in rows.texts:
        at, texts = rows.texts[key]
        column = column.copy()
        column[at] = [time if abs(time := parse(text)) <= MAX_TIME else math.nan for text in texts]
    return column


class Clock:
    """The key that tells a log's time, and what has been added up so far if it does not hold dates."""

    def __init__(self, key: str, kind: ClockKind, unit: float = 1, *, lacks_zone: bool = False) -> None:
        self.key = key
        self.kind = kind
        self.unit = unit  # in seconds
        self.lacks_zone = lacks_zone
        self._step = math.nan  # of the newest timed train row
        self._logged = math.nan  # that row's elapsed time, as logged
        self._carried = 0.0  # the seconds to add: of the steps so far, or of the earlier starts

    def times(self, rows: Rows, step: Floats, trained: Mask) -> Floats:
        if self.kind == "date":
            return seconds(rows, self.key, date)
        logged = seconds(rows, self.key) * self.unit
        add_up = self._over_starts if self.kind == "elapsed" else self._over_steps
        return add_up(logged, step, trained & (logged >= 0)).clip(-MAX_TIME, MAX_TIME)

    def _over_steps(self, pace: Floats, step: Floats, timed: Mask) -> Floats:
        advance = np.nan_to_num(np.diff(step[timed], prepend=self._step)).clip(0)
        self._step = step[timed][-1] if timed.any() else self._step
        return self._carry(advance * pace[timed], timed)

    def _over_starts(self, elapsed: Floats, step: Floats, timed: Mask) -> Floats:
        """An elapsed time that starts again while the step goes on. A step that falls begins an attempt."""
        if not timed.any():
            return elapsed + self._carried
        advance = np.diff(step[timed], prepend=self._step)
        firsts = timed.copy()
        firsts[timed] = advance != 0  # a later row of the same step may have timed something else
        logged = np.append(self._logged, elapsed[firsts])
        starts_again = (logged[1:] < RESTART_SHARE * logged[:-1]) & (advance[advance != 0] > 0)
        self._step, self._logged = step[timed][-1], logged[-1]
        if not starts_again.any():
            return elapsed + self._carried
        return elapsed + self._carry(np.where(starts_again, logged[:-1], 0), firsts)

    def _carry(self, added: Floats, rows: Mask) -> Floats:
        """The running sum of what these rows add, for every row."""
        sums = np.cumsum(np.append(self._carried, added)).clip(max=MAX_TIME)
        column = np.full(len(rows), np.nan)
        column[rows], self._carried = sums[1:], sums[-1]
        return fill_forward(column, sums[0])


def are_day_numbers(times: Floats) -> bool:
    """Whether these look like dates that a spreadsheet has turned into days since 1900."""
    times = without_nan(times)
    return bool(
        len(times) and _RECENT_DAYS[0] < times[0] < _RECENT_DAYS[1] and np.ptp(times) < len(times) / 4
    )


def unread_date(dialect: Dialect, rows: Rows) -> str | None:
    """Why a log with dates has no clock. In 01/05/2024, nothing tells the day from the month."""
    for key, (at, texts) in rows.texts.items():
        if canonical(key) in dialect.time and ":" in texts[0] and math.isnan(duration(texts[0])):
            return f"line {rows.lines[at[0]]} has {texts[0][:40]!r} for {key}, which is no ISO 8601 date"
    for key in rows.keys:
        if canonical(key) in dialect.time and are_day_numbers(seconds(rows, key)):
            return f"line {rows.lines[0]} has a spreadsheet's number of days for {key}, and no ISO 8601 date"
    return None
