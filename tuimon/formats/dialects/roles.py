"""Which of a log's keys are its step, epoch, clock and other bookkeeping. The rest are metrics."""

import re
from dataclasses import replace

import numpy as np

from tuimon.formats.dialects.clock import Clock, ClockSearch
from tuimon.formats.dialects.dialect import Dialect, Keys
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import RefusedError
from tuimon.formats.parsing.rows import Rows

_OUT_OF = re.compile(r"\s*([0-9]{1,15}) ?/ ?([0-9]{1,15})\s*")
_SO_FAR = "total_steps"  # in reinforcement learning, often the steps taken and not those planned


class KeyRoles:
    """The roles of the keys that one log has shown so far."""

    def __init__(self, dialect: Dialect, step_key: str | None = None) -> None:
        self.step: str | None = None  # None: the rows are counted
        self.clock: Clock | None = None
        self.hidden: set[str] = set()
        self.dialect = dialect
        self._wanted_step = step_key
        self._seen: set[str] = set()
        self._keys: dict[str, str] = {}  # by canonical spelling
        self._settled = False
        self._search = ClockSearch(dialect)

    @property
    def epoch(self) -> str | None:
        return self.key(self.dialect.epoch)

    @property
    def steps_are_epochs(self) -> bool:
        return self.step is not None and self.step == self.epoch

    def key(self, candidates: Keys) -> str | None:
        return next((self._keys[key] for key in candidates if key in self._keys), None)

    def learn(self, rows: Rows) -> None:
        """Look at rows that may have new keys, also in their cells. The first rows settle the step."""
        self._spread(rows)
        self._part_counters(rows)
        new = [key for key in rows.keys if key not in self._seen]
        if not new and (self.clock or not self._search.undecided):
            return
        self._seen.update(new)
        for key in new:
            self._keys.setdefault(canonical(key), key)
        if not self._settled and rows.step is None:
            self._demote_growing_total(rows)
            self.step, self._settled = self._choose_step(rows), True
        dialect = self.dialect
        if self.clock is None and rows.time is None:
            self.clock = self._search.look(rows, self._keys, steps_are_epochs=self.steps_are_epochs)
        totals = (*dialect.total_steps, *dialect.epochs, *dialect.steps_per_epoch, *dialect.remaining)
        stamps = tuple(key for key in dialect.time if key != "time")
        bookkeeping = (*dialect.step, *dialect.hidden, *dialect.elapsed, *stamps, *totals)
        in_use = [
            self.step,
            self.epoch,
            self.clock.key if self.clock and self.clock.kind != "step_time" else None,
        ]
        self.hidden = {self._keys[key] for key in bookkeeping if key in self._keys} | {
            key for key in in_use if key
        }

    def _spread(self, rows: Rows) -> None:
        names = [key for key in rows.texts if canonical(key) in self.dialect.name_keys]
        for key in rows.keys if names else ():
            if canonical(key) == "value":
                rows.spread(names[0], key)

    def _part_counters(self, rows: Rows) -> None:
        """An epoch or step such as "3/20" becomes a count and a total."""
        dialect = self.dialect
        for counters, totals in ((dialect.epoch, dialect.epochs), (dialect.step, dialect.total_steps)):
            for key in [key for key in rows.texts if canonical(key) in counters]:
                rows.part(key, _OUT_OF, totals[0])

    def _demote_growing_total(self, rows: Rows) -> None:
        """A total that grows from row to row is a counter."""
        column = rows.numbers(self._keys[_SO_FAR]) if _SO_FAR in self._keys else None
        changes = np.empty(0) if column is None else np.diff(column[~np.isnan(column)])
        if 2 * (changes > 0).sum() > max(len(changes), 2):
            totals = tuple(key for key in self.dialect.total_steps if key != _SO_FAR)
            self.dialect = replace(
                self.dialect, total_steps=totals, spare_step=(*self.dialect.spare_step, _SO_FAR)
            )

    def _choose_step(self, rows: Rows) -> str | None:
        dialect = self.dialect
        if self._wanted_step is not None:
            key = (
                self._wanted_step
                if self._wanted_step in self._seen
                else self.key((canonical(self._wanted_step),))
            )
            if key is None or rows.numbers(key) is None:
                known = ", ".join([key for key in rows.keys if key not in rows.texts][:12])
                raise RefusedError(
                    f"it has no numbers under the step key {self._wanted_step!r}, only under {known}"
                )
            return key
        if dialect.rewrite or len(dialect.step) == 1:
            return self.key(dialect.step) or dialect.step[0]
        # Beside an epoch, `steps` and its like more often say how many the epoch had.
        spare = [key for key in dialect.spare_step if not (self.epoch and _may_be_amount(key))]
        candidates = (self._keys.get(key) for key in (*dialect.step, *spare, *dialect.epoch))
        return next((key for key in candidates if key and rows.numbers(key) is not None), None)


def _may_be_amount(key: str) -> bool:
    return key.endswith("s") and key not in ("num_updates", _SO_FAR)
