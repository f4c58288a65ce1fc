"""Reads rows by a dialect: the one way from every other tool's rows to batches and facts."""

import math
from dataclasses import replace

import numpy as np

from tuimon.formats.dialects.clock import seconds, unread_date
from tuimon.formats.dialects.dialect import Keys, Plan
from tuimon.formats.dialects.roles import KeyRoles
from tuimon.formats.dialects.splits import SplitColumns, SplitSorter
from tuimon.formats.dialects.steps import StepAxis
from tuimon.formats.items import Batch, Facts, Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import ColumnGroup, Rows, fill_forward
from tuimon.model.arrays import Floats, Mask
from tuimon.schema import TRAIN


class Interpreter:
    """Reads one log's rows block by block, and remembers its step axis, clock and facts in between."""

    def __init__(self, plan: Plan, faults: Faults) -> None:
        self._dialect = replace(plan.dialect, step_may_reset=False) if plan.step_key else plan.dialect
        self._faults = faults
        self._roles = KeyRoles(self._dialect, plan.step_key)
        self._axis = StepAxis(self._dialect)
        self.sorter = SplitSorter(self._dialect, plan.split)
        self._head = plan.head
        self._counted = 0
        self._has_read = False
        self._epoch = math.nan
        self._facts = Facts()

    def read(self, rows: Rows) -> list[Item]:
        if not len(rows):
            return []
        roles = self._roles
        if self._head is not None:
            roles.learn(self._head)
            self._head = None
        roles.learn(rows)
        if not self._has_read and not roles.clock and (why := unread_date(self._dialect, rows)):
            self._faults.add(why)
        self._has_read = True
        count, bad = self._count(rows)
        logged_epoch = rows.numbers(roles.epoch) if roles.epoch else None
        epoch = self._carry_epoch(logged_epoch, len(rows))
        if roles.steps_are_epochs:
            logged_epoch = None
        summaries = None if logged_epoch is None else np.isnan(count) & ~np.isnan(logged_epoch)
        facts = self._stated_facts(rows)
        placed = self.sorter.place(rows, roles.hidden, roles.key(self._dialect.split), summaries, bad)
        if facts.total_steps:
            placed += _bare_steps(placed, count)
        trained = np.zeros(len(rows), np.bool_)
        for split, own_steps, group in placed:
            if split == TRAIN and not own_steps:
                trained[group.rows] = True
        if logged_epoch is not None and (rows.step is not None or not self._dialect.step_may_reset):
            # Only a row with an epoch of its own shows how long one is. In an event file the epoch may
            # come after the other events of its step, and Lightning gives none with a learning rate.
            step = self._axis.place(count, logged_epoch, trained | ~np.isnan(logged_epoch))
        else:
            step = self._axis.place(count, None if roles.steps_are_epochs else epoch, trained)
        time = roles.clock.times(rows, step, trained) if roles.clock else rows.time
        axes = time, epoch, rows.lines.astype(np.float64)
        batches = [_batch(part, step, *map(part.group.pick, axes)) for part in placed]
        return [*self._news(facts), *batches]

    def _count(self, rows: Rows) -> tuple[Floats, Mask | None]:
        """Each row's step as it was logged, and the rows where that is no number."""
        if rows.step is not None:
            return rows.step, None
        key = self._roles.step
        if key is None:
            self._counted += len(rows)
            return np.arange(self._counted - len(rows) + 1, self._counted + 1, dtype=np.float64), None
        found = rows.numbers(key)
        count = np.full(len(rows), np.nan) if found is None else found
        bad = np.isnan(count) & rows.has(key)
        if not bad.any():
            return count, None
        self._faults.add(f"line {rows.lines[bad.argmax()]} has no usable {key}", int(bad.sum()))
        return count, bad

    def _carry_epoch(self, epoch: Floats | None, length: int) -> Floats | None:
        if epoch is None:
            return None if math.isnan(self._epoch) else np.full(length, self._epoch)
        epoch = fill_forward(epoch, self._epoch)
        self._epoch = float(epoch[-1])
        return epoch

    def _stated_facts(self, rows: Rows) -> Facts:
        def newest(candidates: Keys) -> float | None:
            key = self._roles.key(candidates)
            column = np.empty(0) if key is None else seconds(rows, key)
            known = column[~np.isnan(column)]
            return float(known[-1]) if len(known) else None

        dialect = self._roles.dialect
        if length := values.whole(newest(dialect.steps_per_epoch), 1):
            self._axis.state_epoch_length(length)
        remaining = newest(dialect.remaining)
        return Facts(
            total_steps=values.whole(newest(dialect.total_steps), 1),
            epochs=values.whole(newest(dialect.epochs), 1),
            remaining_seconds=None if remaining is None else max(remaining, 0.0),
        )

    def _news(self, stated: Facts) -> list[Facts]:
        roles = self._roles
        facts = replace(
            stated,
            total_steps=0 if roles.steps_are_epochs else stated.total_steps,
            steps_per_epoch=self._axis.epoch_length,
            steps_are_epochs=roles.steps_are_epochs or None,
            counts_from_zero=self._axis.counts_from_zero,
            relative_clock=roles.clock.kind != "date" if roles.clock else None,
        )
        known, self._facts = self._facts, facts
        return [] if facts == known else [facts]


def _batch(placed: SplitColumns, step: Floats, *axes: Floats | None) -> Batch:
    time, epoch, position = axes
    split, own_steps, group = placed
    return Batch(split, step.take(group.rows), group.columns, time, epoch, position, own_steps)


def _bare_steps(placed: list[SplitColumns], count: Floats) -> list[SplitColumns]:
    """Rows with a step and no metric, with which some logs say that they have reached their total."""
    bare = ~np.isnan(count)
    for part in placed:
        bare[part.group.rows] = False
    return [SplitColumns(TRAIN, False, ColumnGroup(np.flatnonzero(bare), {}))] if bare.any() else []
