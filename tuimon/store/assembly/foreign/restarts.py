"""Finds the restarts in other tools' logs, which have no folder for each attempt.

A restart is a lasting fall in the step. One that soon leaps back comes from a second writer or a stray row.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tuimon.formats.parsing.limits import EARLIEST_DATE
from tuimon.model.arrays import Floats, Ints, Mask
from tuimon.schema import TRAIN, TRAIN_AVG
from tuimon.store.tables.columns import RowAxis
from tuimon.store.tables.table import PointTable, TableSlice

_SOON = 20  # rows
_LEAP = 1.5  # strides
_SHALLOW = 4  # strides
_MOST_RESTARTS = 1000  # a step that falls more often than this counts something else
_STRIDE_ROWS = 200


@dataclass
class _Stretch:
    """Rows with no restart among them. Dates are NaN where the log has none."""

    slices: list[TableSlice]
    first_step: float
    last_step: float
    began: float
    ended: float


def split_attempts(tables: Sequence[PointTable], pacer: PointTable | None = None) -> list[list[TableSlice]]:
    """The attempts in a run's files, oldest first. With a `pacer`, the others grow beside that one."""
    with_rows = [table for table in tables if table.progress]
    leaders = [
        table for table in with_rows if TRAIN in table.rows_by_split or TRAIN_AVG in table.rows_by_split
    ] or with_rows
    leaders = [pacer] if pacer else leaders
    attempts: list[_Stretch] = []
    for table in leaders:
        for index, stretch in enumerate(_stretches(table)):
            if index or not attempts or _starts_anew(stretch, attempts[-1]):
                attempts.append(stretch)
            else:
                _extend(attempts[-1], stretch)
    if not attempts:
        return [[TableSlice(table) for table in tables]]
    for table in tables:
        if table not in leaders:
            _share_out(table, attempts)
    return [attempt.slices for attempt in attempts]


def _stretches(table: PointTable, least_rows: int = 2) -> Iterator[_Stretch]:
    """A fall lasts only with `least_rows` from it on: one row alone may be a stray."""
    progress = table.progress
    if progress is None:
        times = [track.axis.time for track in table.tracks]
        date = max((_date(time, -1) for time in times), default=math.nan)
        yield _Stretch([TableSlice(table)], math.nan, math.nan, date, date)
        return
    restarts = _restarts(table, progress, least_rows)
    cuts = [-math.inf, *(_cut(table, progress, row) for row in restarts), math.inf]
    for (start, stop), (first, end) in zip(
        pairwise(cuts), pairwise([0, *restarts, len(progress)]), strict=True
    ):
        dates = _date(progress.time, first), _date(progress.time, end - 1)
        yield _Stretch([TableSlice(table, start, stop)], progress.step[first], progress.step[end - 1], *dates)


def _date(time: Floats | None, row: int) -> float:
    return float(time[row]) if time is not None and time[row] >= EARLIEST_DATE else math.nan


def _restarts(table: PointTable, progress: RowAxis, least_rows: int) -> list[int]:
    """The rows with which an attempt begins, but for the first."""
    step, time, position = progress.step, progress.time, progress.position
    falls = np.array(progress.falls, np.intp)
    falls = falls[falls <= len(step) - least_rows]
    if not len(falls) or position is None:
        return []
    gaps = np.sort(np.diff(np.unique(step[:_STRIDE_ROWS])))
    stride = gaps[len(gaps) // 5]  # a low one, because after its head a preview's rows lie far apart
    passing = _leap_back(step, falls, stride)
    if time is not None:  # writers that buffer their rows put older ones after newer ones
        passing |= (time[falls] >= EARLIEST_DATE) & (time[falls] < time[falls - 1])
    shallow = ~passing & (step[falls - 1] - step[falls] <= _SHALLOW * stride)
    if shallow.any():
        passing[shallow] = _steps_came_twice(table, position[falls[shallow]])
    others = falls[~passing]
    lasting = others[~_resemble(step, others, falls[passing])]
    restarts: list[int] = lasting[_metrics_go_on(table, position[lasting])].tolist()
    return restarts if len(restarts) <= _MOST_RESTARTS else []


def _steps_came_twice(table: PointTable, positions: Floats) -> Mask:
    """Whether the busiest metric repeated a step shortly before, as it does when two writers keep pace."""
    axis = max((track.axis for track in table.tracks), key=len, default=None)
    if axis is None or axis.position is None:
        return np.zeros(len(positions), np.bool_)
    repeats = np.flatnonzero(axis.step[1:] == axis.step[:-1]) + 1
    rows = axis.position.searchsorted(positions)
    return repeats.searchsorted(rows) - repeats.searchsorted(rows - 2 * _SOON) > 1


def _metrics_go_on(table: PointTable, positions: Floats) -> Mask:
    """Whether some metric has points on both sides. If none has, other metrics have begun their own count."""
    go_on = np.zeros(len(positions), np.bool_)
    for track in table.tracks:
        if track.axis.position is not None and not go_on.all():
            go_on |= (track.axis.position[0] < positions) & (positions <= track.axis.position[-1])
    return go_on


def _leap_back(step: Floats, falls: Ints, stride: float) -> Mask:
    """Whether the step soon jumps to where it was, where a restart would have to climb there."""
    leaps = np.zeros(len(falls), np.bool_)
    below = np.arange(len(falls))
    for ahead in range(1, _SOON):
        below = below[falls[below] + ahead < len(step)]
        rows = falls[below] + ahead
        back = step[rows] >= step[falls[below] - 1]
        leaps[below[back]] = (step[rows] - step[rows - 1])[back] > _LEAP * stride
        below = below[~back]
    return leaps


def _resemble(step: Floats, falls: Ints, passing: Ints) -> Mask:
    """Whether a fall of about the same depth close by was one that passed."""
    alike = np.zeros(len(falls), np.bool_)
    if len(passing):
        after = passing.searchsorted(falls)
        for near in (passing[(after - 1).clip(min=0)], passing[after.clip(max=len(passing) - 1)]):
            ratio = (step[falls - 1] - step[falls]) / (step[near - 1] - step[near])
            alike |= (np.abs(falls - near) <= 2 * _SOON) & (ratio >= 1 / 3) & (ratio <= 3)
    return alike


def _cut(table: PointTable, progress: RowAxis, row: int) -> float:
    """Where an attempt begins: at its first train row, or at an evaluation that it ran before that."""
    assert progress.position is not None
    after, cut = progress.position[row - 1 : row + 1].tolist()
    for other in table.rows_by_split.values():
        if other.position is not None:
            between = slice(*other.position.searchsorted([after, cut], "right"))
            early = other.position[between][other.step[between] <= progress.step[row]]
            cut = min([cut, *early[:1].tolist()])
    return float(cut)


def _starts_anew(stretch: _Stretch, attempt: _Stretch) -> bool:
    """Not so a file that goes on from the last, was written at the same time, or holds other metrics."""
    if stretch.first_step > attempt.last_step or stretch.began < attempt.ended:
        return False
    return not _metrics(stretch).isdisjoint(_metrics(attempt))


def _metrics(stretch: _Stretch) -> set[str]:
    return {key for part in stretch.slices for key in part.table.keys}


def _extend(attempt: _Stretch, stretch: _Stretch) -> None:
    attempt.slices += stretch.slices
    attempt.last_step = max(attempt.last_step, stretch.last_step)
    attempt.ended = float(np.fmax(attempt.ended, stretch.ended))


def _share_out(table: PointTable, attempts: list[_Stretch]) -> None:
    """Give each stretch of a file with no train rows to the attempt that was under way when it ended."""
    latest = len(attempts) - 1
    for stretch in reversed(list(_stretches(table, least_rows=1))):
        if math.isnan(stretch.ended + attempts[latest].began):
            # Its steps may run a little past the last train row, but an attempt that is far behind is not it.
            fitting = (n for n in range(latest, -1, -1) if 2 * attempts[n].last_step >= stretch.last_step)
            number = next(fitting, latest)
        else:
            number = next((n for n in range(latest, 0, -1) if attempts[n].began <= stretch.ended), 0)
        attempts[number].slices += stretch.slices
        latest = max(number - 1, 0)
