"""Reads rows by a dialect: the one way from every other tool's rows to batches and facts."""

import math
from dataclasses import replace

import numpy as np

from tuimon.formats.dialects.clock import unread_date
from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.dialects.explanation import explanation
from tuimon.formats.dialects.mixed_runs import MixedRuns
from tuimon.formats.dialects.roles import KeyRoles
from tuimon.formats.dialects.splits import SplitColumns, SplitSorter
from tuimon.formats.dialects.steps import StepAxis
from tuimon.formats.dialects.totals import StatedTotals
from tuimon.formats.items import Batch, Facts, Item
from tuimon.formats.parsing.lines import Faults, LineParser
from tuimon.formats.parsing.quantities import looks_measured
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
        if plan.head is not None:
            self._roles.learn(plan.head)
        self._counted = 0
        self._has_read = self._has_axes = False
        self._epoch = math.nan
        self._facts = Facts()
        self._totals = StatedTotals(self._roles, self._axis)
        self._remarked: set[str] = set()
        self._mixed_runs = MixedRuns(self._roles)

    @property
    def choices(self) -> object:
        """Equal for two interpreters that have taken the same keys for the same things."""
        roles = self._roles
        return roles.step, roles.clock and (roles.clock.key, roles.clock.kind), frozenset(roles.hidden)

    def explain(self) -> list[str]:
        return explanation(self._roles, self._axis, self.sorter, has_axes=self._has_axes)

    def read(self, rows: Rows) -> list[Item]:
        if not len(rows):
            return []
        roles = self._roles
        roles.learn(rows)
        if not self._has_read and not roles.clock and (why := unread_date(self._dialect, rows)):
            self._faults.add(why)
        self._has_read, self._has_axes = True, rows.step is not None
        self._remark_on_texts(rows)
        count, bad = self._count(rows)
        if remark := self._mixed_runs.remark(rows, count):
            self._faults.remark(remark)
        logged_epoch = rows.numbers(roles.epoch) if roles.epoch else None
        epoch = self._carry_epoch(logged_epoch, len(rows))
        if roles.steps_are_epochs:
            logged_epoch = None
        summaries = None if logged_epoch is None else np.isnan(count) & ~np.isnan(logged_epoch)
        facts = self._totals.read(rows, count)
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
        items, position = self._news(facts), rows.lines.astype(np.float64)
        for split, own_steps, group in placed:
            axes = group.pick(time), group.pick(epoch), group.pick(position)
            items.append(Batch(split, step.take(group.rows), group.columns, *axes, own_steps))
        return items

    def _remark_on_texts(self, rows: Rows) -> None:
        for key in sorted(rows.texts.keys() - self._remarked - self._roles.hidden):
            self._remarked.add(key)
            if looks_measured(key, text := rows.texts[key][1][0]):
                self._faults.remark(f"{key} has cells such as {text!r}, which are not read as numbers")

    def _count(self, rows: Rows) -> tuple[Floats, Mask | None]:
        """Each row's step as it was logged, and the rows where that is no number."""
        if rows.step is not None:
            return rows.step, None
        key = self._roles.step
        if key is None:
            self._counted += len(rows)
            return np.arange(self._counted - len(rows) + 1, self._counted + 1, dtype=np.float64), None
        count = rows.column(key)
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

    def _news(self, stated: Facts) -> list[Item]:
        roles, axis = self._roles, self._axis
        if stated.epochs:
            axis.note_epochs(stated.epochs)
        facts = stated._replace(
            total_steps=stated.total_steps if roles.counts_steps and not axis.total_is_of_epoch else 0,
            steps_per_epoch=axis.epoch_length,
            steps_are_epochs=roles.steps_are_epochs or None,
            counts_from_zero=axis.counts_from_zero,
            relative_clock=roles.clock.kind != "date" if roles.clock else None,
            clock_lacks_zone=roles.clock.lacks_zone if roles.clock else None,
        )
        known, self._facts = self._facts, facts
        return [] if facts == known else [facts]


class RowParser(LineParser):
    """A parser of lines whose rows go through an interpreter."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.interpreter = Interpreter(plan, self.faults)

    def explain(self) -> list[str]:
        return self.interpreter.explain()


def _bare_steps(placed: list[SplitColumns], count: Floats) -> list[SplitColumns]:
    """Rows with a step and no metric, with which some logs say that they have reached their total."""
    bare = ~np.isnan(count)
    for part in placed:
        bare[part.group.rows] = False
    return [SplitColumns(TRAIN, False, ColumnGroup(np.flatnonzero(bare), {}))] if bare.any() else []
