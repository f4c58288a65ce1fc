"""Which of a log's keys are its step, epoch, clock and other bookkeeping. The rest are metrics."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from tuimon.formats.dialects.clock import Clock
from tuimon.formats.dialects.clock_search import ClockSearch
from tuimon.formats.dialects.dialect import Dialect, Keys
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import RefusedError
from tuimon.formats.parsing.limits import MAX_LIST_LENGTH
from tuimon.formats.parsing.rows import Rows, without_nan

_OUT_OF = re.compile(r"\s*([0-9]{1,15}) ?/ ?([0-9]{1,15})\s*")
SO_FAR = "total_steps"  # in reinforcement learning, often the steps taken and not those planned
_ROUNDS = ("episode", "round", "generation")  # each is many steps long, so no total of steps applies
_RISES_A_FALL = 4  # a counter may start again, but mostly rises
_MOST_CHANGES = 1 / 8  # the share of the rows at which a total may change
_FAR_MORE = 4  # times as many rows, with which a lesser counter or the epoch takes the place of a step key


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
        self._list_lengths: defaultdict[str, set[int]] = defaultdict(set)

    @property
    def epoch(self) -> str | None:
        return self.key(self.dialect.epoch)

    @property
    def steps_are_epochs(self) -> bool:
        return self.step is not None and self.step == self.epoch

    @property
    def counts_steps(self) -> bool:
        """Whether a total of steps, in the log or in its config, is in the unit of its step."""
        return not self.steps_are_epochs and canonical(self.step or "") not in _ROUNDS

    @property
    def raw_lists(self) -> list[str]:
        """The keys of lists whose length changes. Those hold samples, and their places are no metrics."""
        return [key for key, lengths in self._list_lengths.items() if len(lengths) > 1]

    def key(self, candidates: Keys) -> str | None:
        return next((self._keys[key] for key in candidates if key in self._keys), None)

    def learn(self, rows: Rows) -> None:
        """Look at rows that may have new keys, also in their cells. The first rows settle the step."""
        self._spread(rows)
        self._part_counters(rows)
        raw_lists = self.raw_lists
        for key, lengths in rows.list_lengths.items():
            self._list_lengths[key] |= lengths
        new = [key for key in rows.keys if key not in self._seen]
        if not new and raw_lists == self.raw_lists and (self.clock or not self._search.undecided):
            return
        self._seen.update(new)
        for key in new:
            self._keys.setdefault(canonical(key), key)
        if not self._settled and rows.step is None:
            self._demote_unsteady_totals(rows)
            self.step, self._settled = self._choose_step(rows), True
            if self.step is None or canonical(self.step) in _ROUNDS:
                self.dialect = replace(self.dialect, total_steps=())
        if self.clock is None and rows.time is None:
            step = rows.numbers(self.step) if self.step else rows.step
            self.clock = self._search.look(rows, self._keys, step, steps_are_epochs=self.steps_are_epochs)
        self.hidden = self._bookkeeping()

    def _bookkeeping(self) -> set[str]:
        dialect = self.dialect
        totals = (*dialect.total_steps, *dialect.epochs, *dialect.steps_per_epoch, *dialect.remaining)
        stamps = tuple(key for key in dialect.time if key != "time")
        names = (*dialect.step, *dialect.hidden, *dialect.elapsed, *stamps, *totals)
        keys = {*map(self._keys.get, names), self.step, self.epoch} - self._search.durations
        if self.clock and self.clock.kind != "step_time":
            keys.add(self.clock.key)
        keys.update(f"{key}/{place}" for key in self.raw_lists for place in range(MAX_LIST_LENGTH))
        return {key for key in keys if key}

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
                rows.part(key, _OUT_OF, totals[0] if totals else f"{key}_total")

    def _demote_unsteady_totals(self, rows: Rows) -> None:
        """A column that is named like a total and keeps changing is a metric, or a counter if it grows."""
        dialect = self.dialect
        for name in self._keys.keys() & {*dialect.total_steps, *dialect.epochs}:
            changes = np.diff(without_nan(rows.column(self._keys[name])))
            if np.count_nonzero(changes) <= max(
                _MOST_CHANGES * len(changes), 1
            ):  # a resume may bring a new total
                continue
            grows = name == SO_FAR and (changes > 0).sum() > _RISES_A_FALL * (changes < 0).sum()
            dialect = replace(
                dialect,
                total_steps=tuple(key for key in dialect.total_steps if key != name),
                epochs=tuple(key for key in dialect.epochs if key != name),
                spare_step=(*dialect.spare_step, name) if grows else dialect.spare_step,
            )
        self.dialect = dialect

    def _choose_step(self, rows: Rows) -> str | None:
        dialect = self.dialect
        if (wanted := self._wanted_step) is not None:
            key = wanted if wanted in self._seen else self.key((canonical(wanted),))
            if key is None or rows.numbers(key) is None:
                known = ", ".join([key for key in rows.keys if key not in rows.texts][:12])
                raise RefusedError(f"it has no numbers under the step key {wanted!r}, only under {known}")
            return key
        if dialect.rewrite or len(dialect.step) == 1:
            return self.key(dialect.step) or dialect.step[0]
        spare = [name for name in dialect.spare_step if not self._is_amount(rows, name)]
        step, most = None, 0
        for names in (dialect.step, tuple(spare), dialect.epoch):
            key, count = self._in_most_rows(rows, names)
            if count and count >= _FAR_MORE * most:
                step, most = key, count
        return step

    def _is_amount(self, rows: Rows, name: str) -> bool:
        """Beside an epoch, or where it does not count up, `steps` and its like say how many a row had."""
        column = rows.numbers(self._keys[name]) if name in self._keys else None
        if column is None or not name.endswith("s") or name in ("num_updates", SO_FAR):
            return False
        counts = without_nan(column)
        changes = np.diff(counts)
        rises = _RISES_A_FALL * (changes < 0).sum() <= (changes > 0).sum()
        return bool(self.epoch) or not (rises and (counts == counts.round()).all())

    def _in_most_rows(self, rows: Rows, names: Keys) -> tuple[str | None, int]:
        """The first of these keys that is not far rarer than another, and how many rows have it."""
        keys = [self._keys[name] for name in names if name in self._keys]
        counts = {key: int(rows.has(key).sum()) for key in keys if rows.numbers(key) is not None}
        most = max(counts.values(), default=0)
        return next(((key, count) for key, count in counts.items() if 2 * count > most), (None, 0))
