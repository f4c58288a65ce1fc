"""Joins the attempts of a run into one forward line for each metric."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tuimon.formats.items import Batch
from tuimon.model.arrays import Mask
from tuimon.model.ending import Ending
from tuimon.model.run import Attempt
from tuimon.model.series import Series
from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL
from tuimon.store.tables.table import MAX_METRICS, PointTable, TableSlice, concatenate, select
from tuimon.text import in_natural_order


@dataclass
class AttemptRows:
    """What one start of the training logged."""

    slices: list[TableSlice]
    evaluations: list[TableSlice] = field(default_factory=list)  # added by evaluators
    config: Mapping[str, Any] = field(default_factory=dict)
    slurm: Mapping[str, Any] | None = None
    ending: Ending | None = None
    failures: tuple[Ending, ...] = ()
    pacer: PointTable | None = None  # of files that grow side by side, the one that tells the progress

    @property
    def parts(self) -> list[TableSlice]:
        return self.slices + self.evaluations


class Joined(NamedTuple):
    """A run's forward lines, its attempts, and the epoch of its newest row."""

    series: Mapping[str, Series]
    attempts: tuple[Attempt, ...]
    epoch: float | None
    full: bool  # metrics past the limit were left out


class _Piece(NamedTuple):
    """The rows of a slice that no later attempt has superseded."""

    part: TableSlice
    below: float = math.inf  # only steps below this count
    since: float | None = None  # and the rows of an evaluator that were logged from this instant on


class AttemptJoiner:
    """Joins one run's attempts. It keeps its joins, so that new rows cost only by their number."""

    def __init__(self, *, files_apart: bool = False) -> None:
        """With `files_apart`, two files never hold one metric, even if their keys come to one name."""
        self._files_apart = files_apart
        self._joins: dict[tuple[int, str], _Join] = {}
        self._last: tuple[object, Joined] | None = None

    def join(self, starts: Sequence[AttemptRows]) -> Joined:
        tables = [part.table for start in starts for part in start.parts]
        state = starts, [(table.series(), len(table.progress or ())) for table in tables]
        if self._last is None or self._last[0] != state:
            self._last = state, self._join(starts)
        return self._last[1]

    def _join(self, starts: Sequence[AttemptRows]) -> Joined:
        progresses = list(map(progress_rows, starts))
        firsts = [math.inf if progress is None else float(progress.step[0]) for progress in progresses]
        cuts = [min(firsts[index + 1 :], default=math.inf) for index in range(len(starts))]
        kept: list[_Piece] = []
        for start, cut, later in zip(starts, cuts, [*progresses[1:], None], strict=False):
            # An evaluator that lives on after a restart judges the new attempt's checkpoints.
            since = float(later.time[0]) if later and later.time is not None else None
            kept += [_Piece(part, cut) for part in start.slices]
            kept += [
                _Piece(part) if since is None else _Piece(part, cut, since) for part in start.evaluations
            ]
        series = self._series(0, kept)
        # Where the trainer and an evaluator log one metric, its latest value is that of the latest step.
        evaluated = {
            split for start in starts for part in start.evaluations for split in part.table.rows_by_split
        }
        trained = {split for start in starts for part in start.slices for split in part.table.rows_by_split}
        series.update(
            {key: line.by_step for key, line in series.items() if line.split in evaluated & trained}
        )
        attempts = []
        for number, (start, progress, cut) in enumerate(zip(starts, progresses, cuts, strict=True), 1):
            whole = [_Piece(part) for part in start.parts]
            logged = series if whole == kept else self._series(number, whole)
            step, time = (np.empty(0), None) if progress is None else (progress.step, progress.time)
            said = start.config, start.ending, start.failures
            attempts.append(Attempt(number, step, time, logged, cut, *said, slurm=start.slurm))
        full = len(series) > MAX_METRICS or any(piece.part.table.full for piece in kept)
        if full:
            series = dict(list(series.items())[:MAX_METRICS])
        epochs = progresses[-1].epoch if progresses and progresses[-1] else None
        epoch = None if epochs is None or np.isnan(epochs[-1]) else float(epochs[-1])
        return Joined(series, tuple(attempts), epoch, full)

    def _series(self, line: int, pieces: Sequence[_Piece]) -> dict[str, Series]:
        by_split: dict[str, list[_Piece]] = {}
        for piece in pieces:
            for split in piece.part.table.series():
                by_split.setdefault(split, []).append(piece)
        return {
            f"{split}/{name}": series
            for split in sorted(by_split, key=_split_order)
            for name, series in self._table(line, split, by_split[split]).series().get(split, {}).items()
        }

    def _table(self, line: int, split: str, pieces: list[_Piece]) -> PointTable:
        """One whole table needs no copy."""
        if pieces == [_Piece(TableSlice(table := pieces[0].part.table))]:
            return table
        join = self._joins.get((line, split))
        if not (join and join.pieces == pieces and join.take()):
            join = self._joins[line, split] = _Join(split, pieces, self._files_apart)
            join.take()
        return join.table


class _Join:
    """One split's points from several pieces, copied into one table."""

    def __init__(self, split: str, pieces: list[_Piece], files_apart: bool) -> None:
        self.pieces = pieces
        self.table = PointTable()
        self._split = split
        self._files_apart = files_apart
        self._taken: dict[tuple[int, str], int] = {}
        self._owners: dict[str, PointTable] = {}  # of each name
        self._newest = 0

    def take(self) -> bool:
        """Copy the new rows; false if one of them belongs before a row that is already here."""
        for index, piece in enumerate(self.pieces):
            for track in piece.part.table.tracks:
                taken = self._taken.get((index, next(iter(track.values))), 0)
                if track.split != self._split or taken == len(track.axis):
                    continue
                self._taken.update(((index, name), len(track.axis)) for name in track.values)
                rows = _within(select(track.batch(), slice(taken, None)), piece.part)
                if piece.since is not None:
                    rows = select(rows, _outlives_restart(rows, piece.below, piece.since))
                elif piece.below < math.inf and not track.own_steps:
                    end = int(np.searchsorted(rows.step, piece.below))
                    rows = select(rows, rows.step < piece.below if track.axis.falls else slice(end))
                if len(rows.step):
                    if index < self._newest:
                        return False
                    self._newest = index
                    self.table.append(self._apart(rows, piece.part.table) if self._files_apart else rows)
        return True

    def _apart(self, rows: Batch, table: PointTable) -> Batch:
        """Of the files `loss` and `train_loss`, the second gets a prime after its name."""
        values = {}
        for name, column in rows.values.items():
            while self._owners.setdefault(name, table) is not table:
                name += "′"
            values[name] = column
        return rows._replace(values=values)


def _outlives_restart(rows: Batch, cut: float, restarted_at: float) -> Mask:
    """An evaluator's rows that are not of a discarded model. A validation at step 0 is a baseline."""
    is_baseline = (rows.step == 0) & (rows.split != TEST)
    kept: Mask = (rows.step < cut) | is_baseline | (rows.time is None or rows.time >= restarted_at)
    return kept


def _split_order(split: str) -> tuple[int, list[float | str], str]:
    known = (TRAIN, TRAIN_AVG, VAL, TEST)
    return known.index(split) if split in known else len(known), in_natural_order(split), split


def _within(rows: Batch, part: TableSlice) -> Batch:
    if rows.position is None or part == TableSlice(part.table):
        return rows
    return select(rows, slice(*np.searchsorted(rows.position, [part.start, part.stop])))


def progress_rows(start: AttemptRows) -> Batch | None:
    """The rows that tell how far one attempt has come."""
    slices = [part for part in start.slices if start.pacer in (None, part.table)]
    splits = {split for part in slices for split in part.table.rows_by_split}
    for split in sorted(splits, key=_split_order):
        parts = [
            _within(progress.rows(split), part)
            for part in slices
            if (progress := part.table.rows_by_split.get(split))
        ]
        if parts := [rows for rows in parts if len(rows.step)]:
            return concatenate(parts)
    return None
