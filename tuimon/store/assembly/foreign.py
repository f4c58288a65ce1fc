"""A run made of another tool's log files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tuimon.model.run import Run, Vitals
from tuimon.model.state import State
from tuimon.schema import TRAIN
from tuimon.store.assembly.attempts import AttemptJoiner, AttemptRows
from tuimon.store.assembly.common import fill, last_written
from tuimon.store.assembly.restarts import split_attempts
from tuimon.store.tables.log_file import LogFile, overlay


class ForeignAssembler:
    def __init__(self) -> None:
        self._joiner = AttemptJoiner()

    def build(self, blank: Run, logs: Sequence[LogFile], configs: Sequence[LogFile]) -> list[Run]:
        if blank.format == "transformers":  # each state holds the whole history, so only the furthest counts
            logs = sorted(logs, key=lambda log: clock.top if (clock := log.contents.table.clock) else 0)[-1:]
        facts = overlay(file.contents.facts for file in (*configs, *_in_run_units(logs)))
        attempts = split_attempts([file.contents.table for file in logs])
        joined = self._joiner.join([AttemptRows(slices) for slices in attempts])
        written = [last_written(file, relative_clock=bool(facts.relative_clock)) for file in logs]
        newest = max((instant for instant in written if instant is not None), default=None)
        # Only the newest file can say that the run is over.
        end = logs[-1].contents.facts if logs else facts
        state = end.end_state or (State.FINISHED if end.remaining_seconds == 0 else None)
        vitals = Vitals(state, end.error, last_step_at=newest, last_activity_at=newest)
        blank = replace(blank, vitals=vitals, remaining_seconds=end.remaining_seconds)
        return [fill(blank, joined, facts, logs)]


def _in_run_units(logs: Sequence[LogFile]) -> Sequence[LogFile]:
    """A `val.csv` that counts epochs has no say in the total of a `train.csv` that counts steps."""
    by_steps = [file for file in logs if not file.contents.facts.steps_are_epochs]
    return by_steps if any(TRAIN in file.contents.table.clocks for file in by_steps) else logs
