"""Sorts the answers to a database's queries into its runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from tuimon.formats.config import settings
from tuimon.formats.config.literals import param_value
from tuimon.formats.dialects.clock import date
from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.items import Facts, Format, Item, Parser, RereadError, Section
from tuimon.formats.parsing.json_objects import load_object, try_object
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import Fields, rows_from_dicts
from tuimon.formats.tool import Head
from tuimon.formats.trackers import axis
from tuimon.formats.trackers.curves import Curves
from tuimon.formats.trackers.database import Database
from tuimon.formats.trackers.logged_rows import LoggedRows
from tuimon.model.ending import Ending
from tuimon.model.state import State

_Columns = list[list[Any]]
_SHORT_KEY = 8
_END_STATES = {state.value: state for state in State if state.has_ended}


def database_format(tool: str, database: Database, head: Head) -> Format:
    keys_ahead: defaultdict[str, set[str]] = defaultdict(set)  # by run; it outlasts a `RereadError`
    plan = Plan(database.dialect, step_key=head.step_key)
    return Format(tool, "database", partial(DatabaseParser, database, plan, keys_ahead), database.queries)


class _StoredRun:
    """One run of a database, and what is remembered of it. Each method takes its columns of one query."""

    def __init__(self, key: str, database: Database, plan: Plan, keys_ahead: set[str]) -> None:
        self.section = Section(key, key)
        self.faults = Faults()
        self.ending: Ending | None = None  # told once the points before it have come
        self._database = database
        self._plan = plan
        self._config: Fields = {}
        self._curves = Curves(plan, self.faults, keys_ahead)
        self._counted: Counter[str] = Counter()  # the points of each metric that has no steps
        self._rows: LoggedRows | None = None
        self._rows_read = 0

    def runs(self, names: list[Any], deleted: list[Any], states: list[Any]) -> list[Item]:
        self.section = Section(self.section.key, names[-1])
        self.ending = Ending(_END_STATES.get(states[-1]))
        return [self._database.facts._replace(deleted=bool(deleted[-1]))]

    def params(self, keys: list[Any], texts: list[Any]) -> list[Item]:
        self._config.update({str(key): param_value(str(text)) for key, text in zip(keys, texts, strict=True)})
        return [settings.facts_of(self._config)]

    def configs(self, texts: list[Any]) -> list[Item]:
        logged = try_object(str(texts[-1]).encode()) or {}
        self._config = {key: value for key, value in logged.items() if not key.startswith("_")}
        return [settings.facts_of(self._config)]

    def points(self, keys: list[Any], *columns: list[Any]) -> list[Item]:
        steps, times, numbers, has_steps = (np.array(column, np.float64) for column in columns)
        if any(self._counted[key] > 1 for key in set(compress(keys, has_steps))):
            raise RereadError  # step 0 was logged many times, and meant it
        for at in np.flatnonzero(has_steps == 0).tolist():
            steps[at] = self._counted[keys[at]]
            self._counted[keys[at]] += 1
        return self._curves.read(keys, steps, times, numbers)

    def rows(self, steps: list[Any], dates: list[Any], texts: list[Any]) -> list[Item]:
        dicts = []
        for step, written, text in zip(steps, dates, texts, strict=True):
            if (row := try_object(str(text).encode())) is None:
                self.faults.add(f"the row of step {step} is not a JSON object")
            else:
                dicts.append({**row, axis.TRACKER_STEP: step, axis.TRACKER_TIME: date(str(written))})
        rows = rows_from_dicts(dicts, self._rows_read + np.arange(len(dicts)))
        self._rows_read += len(rows)
        if self._rows is None:
            key = self._plan.step_key or axis.choose_step(rows)
            plan = self._plan._replace(dialect=axis.with_step(self._plan.dialect, key), step_key=None)
            self._rows = LoggedRows(plan, key, self._database.media, "media", self.faults)
        return self._rows.read(rows, dicts)


class DatabaseParser(Parser):
    """A database that is followed. A line of JSON holds each query's new rows, by column."""

    def __init__(self, database: Database, plan: Plan, keys_ahead: Mapping[str, set[str]]) -> None:
        self._database = database
        self._plan = plan
        self._keys_ahead = keys_ahead
        self._runs: dict[str, _StoredRun] = {}
        self._name_owners: dict[str, str] = {}  # the key of the first run with each name

    def feed(self, data: bytes) -> list[Item]:
        # What comes before any section is no run, even in an empty database.
        items: list[Item] = [] if self._runs else [Facts(deleted=True)]
        for line in data.splitlines():
            for query, (keys, *columns) in load_object(line).items():
                if query == "runs":
                    columns[0] = list(map(self._unique_name, keys, columns[0], columns[1]))
                for key, of_run in _by_run(keys, columns):
                    if key not in self._runs:
                        self._runs[key] = _StoredRun(key, self._database, self._plan, self._keys_ahead[key])
                    run = self._runs[key]
                    found = getattr(run, query)(*of_run)
                    items += [run.section, *found, *run.faults.take()]
        return items

    def finish(self) -> list[Item]:
        items: list[Item] = []
        for run in self._runs.values():
            if run.ending:
                items += [run.section, run.ending]
                run.ending = None
        return items

    def _unique_name(self, key: str, name: str | None, is_deleted: bool) -> str:
        """A script often gives all its runs one name."""
        if name and not is_deleted and self._name_owners.setdefault(name, key) != key:
            return f"{name}-{key[:_SHORT_KEY]}"
        return name or key


def _by_run(keys: Sequence[Any], columns: _Columns) -> Iterator[tuple[str, _Columns]]:
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    for key, at in places.items():
        yield str(key), columns if len(places) == 1 else [[column[row] for row in at] for column in columns]
