"""What a log's rows say of its total and of the time left, as far as that can be believed."""

import math

import numpy as np

from tuimon.formats.dialects.clock import seconds
from tuimon.formats.dialects.dialect import Keys
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.dialects.roles import SO_FAR, KeyRoles
from tuimon.formats.dialects.steps import StepAxis
from tuimon.formats.items import Facts
from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import Rows, without_nan
from tuimon.model.arrays import Floats

_MOST_FLEETING = 2  # totals that held for one row only


class StatedTotals:
    """The evidence for one log's totals so far. A known tool's need none."""

    def __init__(self, roles: KeyRoles, axis: StepAxis) -> None:
        self._roles = roles
        self._axis = axis
        self._total_was_ahead = self._has_counted_down = bool(roles.dialect.marks)
        self._last_totals = np.empty(0)
        self._fleeting = 0
        self._has_run_out = self._has_run_out_early = False  # the time left

    def read(self, rows: Rows, count: Floats) -> Facts:
        """`count` is each row's step as logged. The step axis is told what it needs to know."""
        dialect = self._roles.dialect
        if length := values.whole(_newest(self._column(rows, dialect.steps_per_epoch)), 1):
            self._axis.state_epoch_length(length)
        total = self._total(self._column(rows, dialect.total_steps), count)
        self._axis.stated_total = self._axis.stated_total if total is None else total
        return Facts(
            total_steps=total,
            epochs=values.whole(_newest(self._column(rows, dialect.epochs)), 1),
            remaining_seconds=self._time_left(self._column(rows, dialect.remaining)),
        )

    def _column(self, rows: Rows, candidates: Keys) -> Floats:
        key = self._roles.key(candidates)
        return np.empty(0) if key is None else seconds(rows, key)

    def _total(self, totals: Floats, count: Floats) -> int | None:
        """0 withdraws a total that has begun to change from row to row."""
        if not len(totals):
            return None
        if not self._total_was_ahead:  # a `total_steps` that only keeps up with the step counts those so far
            is_vague = canonical(self._roles.key(self._roles.dialect.total_steps) or "") == SO_FAR
            self._total_was_ahead = not is_vague or bool((totals > np.nan_to_num(count)).any())
        recent = np.append(self._last_totals, without_nan(totals))
        changes = np.diff(recent) != 0
        self._fleeting += int((changes[1:] & changes[:-1]).sum())
        self._last_totals = recent[-2:]
        if self._fleeting > _MOST_FLEETING and not self._roles.dialect.marks:
            return 0
        return values.whole(_newest(totals), 1) if self._total_was_ahead else None

    def _time_left(self, remaining: Floats) -> float | None:
        """It is 0 in the last row, but also in the first ones, before there is an estimate.

        One that rises again from 0 is that of an epoch, and is withdrawn.
        """
        counted_down = np.logical_or.accumulate(np.append(self._has_counted_down, remaining > 0))
        run_out = np.logical_or.accumulate(np.append(self._has_run_out, counted_down[1:] & (remaining <= 0)))
        self._has_counted_down, self._has_run_out = bool(counted_down[-1]), bool(run_out[-1])
        self._has_run_out_early |= bool((run_out[1:] & (remaining > 0)).any())
        if self._has_run_out_early and not self._roles.dialect.marks:
            return math.inf
        left = _newest(remaining) if self._has_counted_down else None
        return None if left is None else max(left, 0.0)


def _newest(column: Floats) -> float | None:
    known = without_nan(column)
    return float(known[-1]) if len(known) else None
