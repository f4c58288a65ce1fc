"""All the points of one file, in columns."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tuimon.formats.items import Batch
from tuimon.model.arrays import Ints, Mask
from tuimon.model.series import Reordering, Series
from tuimon.schema import TRAIN, TRAIN_AVG
from tuimon.store.tables.columns import AXES, RowAxis, SummarisedArray

MAX_METRICS = 20_000
_MOST_GROWTH = 50


class Track:
    """Metrics that have always been logged in the same rows, and so share one axis."""

    def __init__(self, rows: Batch, values: dict[str, SummarisedArray]) -> None:
        self.split = rows.split
        self.own_steps = rows.own_steps
        self.axis = RowAxis(rows)
        self.values = values

    def batch(self) -> Batch:
        values = {name: column.view() for name, column in self.values.items()}
        return self.axis.rows(self.split)._replace(values=values, own_steps=self.own_steps)

    def series(self) -> Iterator[Series]:
        split, step, values, time, epoch, _, own_steps = self.batch()
        reordering = Reordering(step, time, epoch) if self.axis.falls else None
        for name, column in self.values.items():
            yield Series(split, name, step, values[name], time, epoch, column.blocks(), reordering, own_steps)


class PointTable:
    """The points of one file or join, in tracks of metrics that share their rows."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        # For each split, its rows whatever their keys; of neighbours with one step, only the first.
        self.rows_by_split: dict[str, RowAxis] = {}
        self.full = False  # metrics past MAX_METRICS were left out
        self._growth = 2.0
        self._track_of: dict[tuple[str, str], Track] = {}
        self._series: dict[tuple[str, str], Series] = {}
        self._changed: set[Track] = set()
        self._by_split: dict[str, dict[str, Series]] = {}

    @property
    def progress(self) -> RowAxis | None:
        """The rows that tell how far training has come."""
        trained = self.rows_by_split.get(TRAIN) or self.rows_by_split.get(TRAIN_AVG)
        return trained or max(self.rows_by_split.values(), key=len, default=None)

    @property
    def keys(self) -> set[str]:
        return {f"{split}/{name}" for split, name in self._track_of}

    @property
    def last_time(self) -> float | None:
        """Of its newest row, by the writer's clock."""
        times = [float(time[-1]) for track in self.tracks if (time := track.axis.time) is not None]
        return max(filter(math.isfinite, times), default=None)

    def expect(self, times: float) -> None:
        """Make room for about this many times its size, so that few outgrown columns are left in memory."""
        self._growth = min(max(1.1 * times, 2), _MOST_GROWTH)

    def extend(self, batches: Sequence[Batch]) -> None:
        """Add the batches that one stretch of the file gave."""
        timed: dict[str, list[Batch]] = {}
        for batch in batches:
            self.append(batch)
            if not batch.own_steps:
                timed.setdefault(batch.split, []).append(batch)
        for split, of_split in timed.items():
            self._add_rows(split, _interleave(of_split))

    def append(self, batch: Batch) -> None:
        """Add points, and leave `rows_by_split` alone."""
        present: dict[Track | None, list[str]] = {}
        for name in batch.values:
            present.setdefault(self._track_of.get((batch.split, name)), []).append(name)
        for track, names in present.items():
            if track is None:
                room = MAX_METRICS - len(self._track_of)
                self.full |= len(names) > room
                if columns := {name: SummarisedArray(batch.values[name]) for name in names[:room]}:
                    self._add_track(batch, columns)
                continue
            if len(names) < len(track.values):
                self._changed.add(track)
                track = self._add_track(track.batch(), {name: track.values.pop(name) for name in names})
            track.axis.append(batch, self._growth)
            for name in names:
                track.values[name].append(batch.values[name], self._growth)
            self._changed.add(track)

    def series(self) -> dict[str, dict[str, Series]]:
        """By split and name, in the order of first appearance. An unchanged metric keeps its object."""
        if self._changed:
            for track in self._changed:
                self._series.update(((series.split, series.name), series) for series in track.series())
            self._changed.clear()
            self._by_split = {}
            for split, name in self._track_of:
                self._by_split.setdefault(split, {})[name] = self._series[split, name]
        return self._by_split

    def _add_track(self, rows: Batch, values: dict[str, SummarisedArray]) -> Track:
        track = Track(rows, values)
        self.tracks.append(track)
        self._track_of.update(((rows.split, name), track) for name in values)
        self._changed.add(track)
        return track

    def _add_rows(self, split: str, rows: Batch) -> None:
        axis = self.rows_by_split.get(split)
        moved = np.empty(len(rows.step), dtype=np.bool_)
        moved[0] = axis is None or rows.step[0] != axis.step[-1]
        np.not_equal(rows.step[1:], rows.step[:-1], out=moved[1:])
        if not moved.all():
            rows = select(rows, moved)
        if axis is None:
            self.rows_by_split[split] = RowAxis(rows)
        elif len(rows.step):
            axis.append(rows, self._growth)


class TableSlice(NamedTuple):
    """The rows of a table with start <= position < stop."""

    table: PointTable
    start: float = -math.inf
    stop: float = math.inf


def select(batch: Batch, rows: slice | Ints | Mask) -> Batch:
    axes = {name: column[rows] for name in AXES if (column := getattr(batch, name)) is not None}
    return batch._replace(values={name: column[rows] for name, column in batch.values.items()}, **axes)


def concatenate(batches: Sequence[Batch]) -> Batch:
    """The rows of the batches, one after another, without their values."""
    axes: dict[str, Any] = {}
    for name in AXES if len(batches) > 1 else ():
        columns = [(len(batch.step), getattr(batch, name)) for batch in batches]
        if any(column is not None for _, column in columns):
            axes[name] = np.concatenate([np.full(size, np.nan) if c is None else c for size, c in columns])
    return batches[0]._replace(values={}, **axes)


def _interleave(batches: Sequence[Batch]) -> Batch:
    """Put rows that were parted by their keys back in the file's order."""
    rows = concatenate(batches)
    if len(batches) == 1:
        return rows
    if rows.position is not None:
        return select(rows, np.argsort(rows.position, kind="stable"))
    return select(rows, np.lexsort([rows.step] if rows.time is None else [rows.step, rows.time]))
