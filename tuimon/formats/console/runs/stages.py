"""Parts a log into the runs that it holds, and finds how long each is meant to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tuimon.formats.console.points.families import measures, split_of
from tuimon.formats.console.runs.steps import Axis
from tuimon.formats.console.shapes import (
    BRACKETED,
    EPOCH,
    EPOCHS,
    FOLD,
    REMAINING,
    STEPS,
    TOTAL_OF,
    Key,
    Kind,
    Lines,
    all_positions,
    merge,
    of_kind,
)
from tuimon.formats.items import Facts
from tuimon.formats.parsing import values
from tuimon.model.arrays import Floats
from tuimon.schema import TEST, VAL

_MOST_RUNS = 500
_FEWEST_ROWS = 2  # of a run that another follows


@dataclass
class Stage:
    """The rows of a leading family that belong to one run. A restart stays within its stage."""

    axis: Axis
    rows: slice

    @property
    def step(self) -> Floats:
        return self.axis.step[self.rows]

    @cached_property
    def lines(self) -> Lines:
        return self.axis.lines.take(self.rows)

    def last(self, key: Key) -> float | None:
        value = self.lines.columns[key][-1] if key in self.lines.columns else np.nan
        return None if np.isnan(value) else float(value)


def stages_of(axis: Axis, found: Sequence[Lines]) -> list[Stage]:
    """A fall to the first steps begins another run if the one before was complete, and is else a restart."""
    step, position = axis.step, axis.lines.position
    falls = np.flatnonzero(step[1:] < step[:-1]) + 1
    if not len(falls) or len(falls) > _MOST_RUNS:
        return [Stage(axis, slice(0, len(step)))]
    folds = [lines for lines in found if FOLD in lines.columns]
    marks = all_positions(of_kind(found, Kind.CLOSING, Kind.RECAP))
    fold = merge(folds) if folds else None
    last_counts = np.append(step[falls - 1], step[-1])
    cuts = [0]
    for fall in falls.tolist():
        before = Stage(axis, slice(cuts[-1], fall))
        if len(before.step) < _FEWEST_ROWS or step[fall] > max(before.step[:2].max(), 1):
            continue
        between = position[fall - 1 : fall + 1]
        is_closed = np.ptp(marks.searchsorted(between, "right")) > 0
        is_new_fold = fold is not None and np.ptp(fold.columns[FOLD][fold.latest(between)]) > 0
        ends_alike = np.count_nonzero(last_counts == step[fall - 1]) > 1 and step[fall - 1] == step.max()
        if is_closed or is_new_fold or ends_alike or _is_boosting(axis.lines) or _is_complete(before, found):
            cuts.append(fall)
    return [Stage(axis, slice(*rows)) for rows in pairwise([*cuts, len(step)])]


def _is_boosting(lines: Lines) -> bool:
    """Rounds that each validate. A script fits such models in turn, and they may stop early with no word."""
    return BRACKETED in lines.columns and any(split_of(lines, key) in (VAL, TEST) for key in measures(lines))


def _is_complete(stage: Stage, found: Sequence[Lines]) -> bool:
    facts = facts_of(stage, found)
    total = facts.epochs if stage.axis.by_epoch else facts.total_steps
    return total is not None and 2 * stage.step[-1] - stage.step[-2] >= total


def facts_of(stage: Stage, found: Sequence[Lines]) -> Facts:
    """A total on the lines themselves wins over one in prose or a config dump."""
    axis, step = stage.axis, stage.step
    epoch = stage.last(EPOCH)
    epochs = _whole(stage.last(EPOCHS)) or _stated(EPOCHS, stage, found, epoch or 0)
    # "Epoch 0/24" may name the last epoch, or count them. People train for round numbers.
    if epochs and stage.last(EPOCHS) and axis.lines.columns[EPOCH].min() == 0:
        epochs += epoch == epochs or epochs % 5 == 4
    if axis.by_epoch:
        from_zero = bool(step.min() == 0)
        return Facts(total_steps=0, epochs=epochs, steps_are_epochs=True, counts_from_zero=from_zero)
    if axis.counter is None:
        return Facts(epochs=epochs, steps_per_epoch=_epoch_length(stage))
    own_total = _whole(stage.last(TOTAL_OF[axis.counter]))
    stated = _stated(STEPS, stage, found, step[-1])
    if axis.epoch_length is None or axis.epoch_start is None:
        total = own_total if own_total and own_total >= step[-1] else stated
        left = stage.last(REMAINING)
        return Facts(
            total_steps=total,
            epochs=epochs,
            steps_per_epoch=_epoch_length(stage),
            counts_from_zero=axis.draws is None and _counts_from_zero(step) and bool(step[-1] != total),
            remaining_seconds=left if left and left > 0 and (not total or own_total is None) else None,
        )
    length, start = axis.epoch_length[stage.rows][-1], axis.epoch_start[stage.rows][-1]
    all_epochs = axis.lines.columns[EPOCH]
    is_known = own_total is not None or np.ptp(all_epochs) > 0
    total = stated
    if epochs and is_known and epoch is not None and (stated is None or stated != own_total):
        by_epochs = _whole(start + (epochs - epoch + (all_epochs.min() >= 1)) * length)
        total = by_epochs if by_epochs and by_epochs >= step[-1] else None
    from_zero = _counts_from_zero(stage.lines.columns[axis.counter])
    return Facts(total, epochs, _whole(length) if is_known else None, counts_from_zero=from_zero)


def _whole(number: float | None) -> int | None:
    return None if number is None else values.whole(float(number), 1)


def _counts_from_zero(count: Floats) -> bool:
    """As in 19, 39, 59 too."""
    return bool(count[0] == 0 or (len(count) > 1 and count[1] == 2 * count[0] + 1 and count[0] > 1))


def _stated(key: Key, stage: Stage, found: Sequence[Lines], reached: float) -> int | None:
    """The last total stated before training began that has not been passed."""
    settings = [lines for lines in found if lines.shape.kind == Kind.SETTING and key in lines.columns]
    if not settings:
        return None
    said = merge(settings)
    falls = np.flatnonzero(np.diff(stage.step) < 0)
    began = stage.lines.position[falls[-1] + 1 if len(falls) else 0]
    earlier = stage.axis.lines.position[stage.rows.start - 1] if stage.rows.start else -1
    fitting = (said.position < began) & (said.columns[key] >= max(reached, 1))
    own = fitting & (said.position > earlier)
    totals = said.columns[key][own if own.any() or key == STEPS else fitting]
    return _whole(totals[-1]) if len(totals) else None


def _epoch_length(stage: Stage) -> int | None:
    """From a count that runs on through the epochs."""
    column = stage.axis.lines.columns.get(EPOCH)
    if column is None:
        return None
    epoch, step = column[stage.rows], stage.step
    if (epoch % 1 > 0).any():
        return _whole(round(step[-1] / epoch[-1])) if 0.05 <= epoch[-1] < np.inf else None
    rises = np.flatnonzero(np.diff(epoch) > 0) + 1
    if not len(rises):
        return None
    done = epoch[rises[-1]] - min(column.min(), 1)
    # The least length that fits, so that a run which ends has reached its total.
    least = max(step[rises[-1] - 1] / done, step[-1] / (done + 1))
    return _whole(np.ceil(least)) if done > 0 else None
