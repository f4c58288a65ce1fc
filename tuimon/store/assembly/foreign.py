"""A run made of another tool's log files."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tuimon.formats.registry import tools
from tuimon.model.ending import Ending
from tuimon.model.run import Run, Vitals
from tuimon.model.state import State
from tuimon.schema import TRAIN
from tuimon.store.assembly.attempts import AttemptJoiner, AttemptRows
from tuimon.store.assembly.common import fill, last_written
from tuimon.store.assembly.restarts import split_attempts
from tuimon.store.tables.log_file import LogFile, overlay


class ForeignAssembler:
    """Builds the runs in another tool's files, and keeps their joined attempts from one build to the next."""

    def __init__(self) -> None:
        self._joiners: defaultdict[str, AttemptJoiner] = defaultdict(AttemptJoiner)  # by section

    def build(self, blank: Run, logs: Sequence[LogFile], configs: Sequence[LogFile]) -> list[Run]:
        """One run, or one for each section of the files that hold many."""
        if tools()[blank.format].layout.cumulative:
            logs = sorted(logs, key=lambda log: clock.top if (clock := log.contents.table.clock) else 0)[-1:]
        names = {key: contents.name for log in logs for key, contents in log.parsing.sections.items() if key}
        runs = []
        if not names or any(log.contents.table.tracks for log in logs):
            runs.append(_run(blank, logs, configs, self._joiners[""]))
        for key, name in names.items():
            named = replace(blank, name=posixpath.join(blank.name, name), id=f"{blank.id}#{key}")
            sections = [log.section(key) for log in logs if key in log.parsing.sections]
            runs.append(_run(named, sections, configs, self._joiners[key]))
        return runs


def _run(blank: Run, logs: Sequence[LogFile], configs: Sequence[LogFile], joiner: AttemptJoiner) -> Run:
    facts = overlay(file.contents.facts for file in (*configs, *_in_run_units(logs)))
    attempts = split_attempts([file.contents.table for file in logs])
    joined = joiner.join([AttemptRows(slices) for slices in attempts])
    written = [last_written(file, relative_clock=bool(facts.relative_clock)) for file in logs]
    newest = max((instant for instant in written if instant is not None), default=None)
    # Only the newest file can say that the run is over.
    end = logs[-1].contents.facts if logs else facts
    ending = logs[-1].contents.ending if logs else None
    ending = ending or Ending(State.FINISHED if end.remaining_seconds == 0 else None)
    vitals = Vitals(last_step_at=newest, last_activity_at=newest).ended(ending)
    return fill(replace(blank, vitals=vitals, remaining_seconds=end.remaining_seconds), joined, facts, logs)


def _in_run_units(logs: Sequence[LogFile]) -> Sequence[LogFile]:
    """A `val.csv` that counts epochs has no say in the total of a `train.csv` that counts steps."""
    by_steps = [file for file in logs if not file.contents.facts.steps_are_epochs]
    return by_steps if any(TRAIN in file.contents.table.clocks for file in by_steps) else logs
