"""Puts every row on the run's one step axis, and learns from the steps how long an epoch is."""

import math
from itertools import pairwise

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.parsing.limits import MAX_STEP
from tuimon.formats.parsing.rows import fill_forward
from tuimon.model.arrays import Floats, Mask

_NEARLY = 0.75


class StepAxis:
    """One log's step counter, counted on where it starts again each epoch."""

    def __init__(self, dialect: Dialect) -> None:
        self.counts_from_zero = dialect.counts_from_zero
        self.epoch_length: int | None = None
        self._first_epoch = dialect.first_epoch
        # Whether the log's counter starts again each epoch. The first new epoch settles it.
        self.resets = None if dialect.step_may_reset else False
        self.total_is_of_epoch = False  # as in "epoch 2, step 100/469"
        self.stated_total: int | None = None
        self._length_is_stated = False
        self._epochs_are_lone = True
        self._length_by_ends: int | None = None  # as the epochs that have ended suggest
        self._opening: list[float] = []  # the first two train steps
        self._offsets: dict[float, float] = {}  # the steps before each epoch, where the counter resets
        self._last_epoch = self._last_count = math.nan  # of the newest train row, as logged
        self._latest = 0.0
        self._opens_without_count = False  # such rows stand at 0, which does not make it a log from 0

    def state_epoch_length(self, length: int) -> None:
        self.epoch_length, self._length_is_stated = length, True

    def note_epochs(self, epochs: int) -> None:
        """A total that the first of several epochs has nearly reached is the length of an epoch."""
        total = self.stated_total
        if total and self.resets is None and epochs > 1 and self._last_count > _NEARLY * total:
            self.total_is_of_epoch = True
            self.state_epoch_length(total)

    def place(self, count: Floats, epoch: Floats | None, trained: Mask) -> Floats:
        """Steps for a block of rows. One with no count of its own stands at the latest train step."""
        missing = np.isnan(count)
        paced = trained & ~missing
        if not self._opening and trained.any():
            self._opens_without_count |= bool(missing[trained.argmax()])
        if len(self._opening) < 2:
            self._note_opening(count[paced])
        step = count
        if epoch is not None and (dated := paced & ~np.isnan(epoch)).any():
            step = self._follow_epochs(count, epoch, dated)
        if self.resets or missing.any():
            latest = fill_forward(np.where(paced, step, np.nan), self._latest)
            stands_at_latest = ~paced if self.resets else missing
            step = np.where(stands_at_latest, np.fmax(step, latest), step)
        if paced.any():
            self._latest = float(step[len(step) - 1 - paced[::-1].argmax()])
        return step

    def _note_opening(self, counts: Floats) -> None:
        for count in counts[np.diff(counts, prepend=np.nan) != 0][:3].tolist():
            if count not in self._opening and len(self._opening) < 2:
                self._opening.append(count)
        # 19, 39, 59: every twentieth step, counted from 0.
        if self.counts_from_zero is None and len(self._opening) == 2:
            first, second = self._opening
            if second == 2 * first + 1:
                self.counts_from_zero = True
            elif self._opens_without_count and first:
                self.counts_from_zero = False

    @property
    def _from_zero(self) -> bool:
        return self._opening[:1] == [0] if self.counts_from_zero is None else self.counts_from_zero

    def _follow_epochs(self, count: Floats, epoch: Floats, dated: Mask) -> Floats:
        counts, epochs = count[dated], np.floor(epoch[dated])
        if self._first_epoch is None:
            self._first_epoch = 0 if epochs[0] < 1 or epochs[0] != epoch[dated][0] else 1
        counts_before = np.append(self._last_count, counts[:-1])
        epochs_before = np.append(self._last_epoch, epochs[:-1])
        rises = np.flatnonzero(epochs > epochs_before)
        if self.resets is None and len(rises):
            now, before = counts[rises[0]], counts_before[rises[0]]
            self.resets = bool(now < before or now == before == self._opening[0])
            if self.resets:
                self._lengthen(before)
        if self.resets is False:
            self._estimate_length(counts, epoch[dated], counts_before[rises], epochs_before[rises])
            self._measure_lone_epochs(counts - counts_before, epoch[dated] - epochs_before)
        else:
            count = count + self._offsets_of(counts_before, epochs, epochs_before, dated)
        self._last_count, self._last_epoch = counts[-1], epochs[-1]
        return count.clip(-MAX_STEP, MAX_STEP)

    def _offsets_of(
        self, counts_before: Floats, epochs: Floats, epochs_before: Floats, dated: Mask
    ) -> Floats:
        before = self._offsets.get(self._last_epoch, 0.0)
        offsets = np.full(len(epochs), before)
        for start, stop in pairwise([*np.flatnonzero(epochs != epochs_before).tolist(), len(epochs)]):
            if epochs[start] > epochs_before[start]:
                self._lengthen(counts_before[start])
            epochs_done = max(epochs[start] - (self._first_epoch or 0), 0)
            offsets[start:stop] = self._offsets.setdefault(
                epochs[start], epochs_done * (self.epoch_length or 0)
            )
        column = np.full(len(dated), np.nan)
        column[dated] = offsets
        return fill_forward(column, before)

    def _lengthen(self, last_count: float) -> None:
        """Where the log does not say how long an epoch is, it ends at its last logged step."""
        if self.stated_total and self.stated_total / 2 < last_count <= self.stated_total:
            self.total_is_of_epoch = True
            self.state_epoch_length(self.stated_total)
        elif not self._length_is_stated:
            self.epoch_length = max(self.epoch_length or 1, int(last_count) + self._from_zero)

    def _estimate_length(self, counts: Floats, epochs: Floats, end_counts: Floats, ended: Floats) -> None:
        """From a counter that runs on through the epochs."""
        if self._length_is_stated:
            return
        fractional = np.flatnonzero(epochs != np.floor(epochs))
        if len(ended):
            self._length_by_ends = self._least_length(end_counts[-1], ended[-1])
        if len(fractional) and epochs[fractional[-1]] > 1e-9:
            length, self._length_by_ends = round(counts[fractional[-1]] / epochs[fractional[-1]]), None
        elif self._length_by_ends:  # so that the last epoch's steps never pass the total
            length = max(self._length_by_ends, self._least_length(counts[-1], epochs[-1]))
        else:
            return
        self.epoch_length = length if 0 < length <= MAX_STEP else None

    def _measure_lone_epochs(self, steps_apart: Floats, epochs_apart: Floats) -> None:
        """Where each epoch is named once, at its start or at its end, only their distance tells."""
        self._epochs_are_lone &= bool((epochs_apart[~np.isnan(epochs_apart)] == 1).all())
        if self._epochs_are_lone and not self._length_is_stated and 0 < steps_apart[-1] <= MAX_STEP:
            self.epoch_length = max(round(steps_apart[-1]), self.epoch_length or 0)

    def _least_length(self, count: float, epoch: float) -> int:
        begun = epoch - (self._first_epoch or 0) + 1
        return math.ceil((count + self._from_zero) / begun) if begun > 0 else 0
