"""Builds the runs of one group of files."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from tuimon.formats.items import Facts
from tuimon.formats.tool import Precedence
from tuimon.model.run import Run
from tuimon.model.series import Direction, Series
from tuimon.schema import LIVE_FILE, RUN_FILE, TRAIN
from tuimon.store.assembly.native.assembler import NativeAssembler
from tuimon.store.assembly.process import with_process
from tuimon.store.grouping.files import RunFiles
from tuimon.store.probe_answers import Ask
from tuimon.store.tables.log_file import LogFile
from tuimon.text import matches

if TYPE_CHECKING:
    from tuimon.store.assembly.foreign.assembler import ForeignAssembler


class RunBuilder:
    """One run's files, its assembler, and the runs that were last built from them."""

    def __init__(self, id: str, files: RunFiles, directions: Mapping[str, Direction]) -> None:
        self.id = id
        self.files = files
        self.rank: int | None = None  # the one that the user chose
        self.runs: list[Run] = []  # several after a double launch, or from a file of many
        self._directions = directions
        self._directed: WeakKeyDictionary[Series, Series] = WeakKeyDictionary()
        if files.tool.precedence == Precedence.NATIVE:
            self._assembler: NativeAssembler | ForeignAssembler = NativeAssembler()
        else:
            # Imported here, so that a Writer's run opens without it.
            from tuimon.store.assembly.foreign import assembler

            self._assembler = assembler.ForeignAssembler(files.tool)

    def build(
        self, blank: Run, followed: Mapping[str, LogFile], ask: Ask, unreadable: Mapping[str, str]
    ) -> list[Run]:
        """The runs as the files are now. `blank` has only their names, and `unreadable` why a file is so."""
        blank = replace(blank, warnings=tuple(unreadable.values())) if unreadable else blank
        logs = [followed[name] for name in self.files.logs if name not in unreadable or followed[name].read]
        # With no way to see an end record, a heartbeat that has stopped proves nothing.
        unsure = {name.removesuffix(RUN_FILE) + LIVE_FILE for name in unreadable if name.endswith(RUN_FILE)}
        try:
            runs = self._assemble(blank, [log for log in logs if log.name not in unsure], followed, ask)
        except Exception as error:  # one bad run must not take the others down
            logging.getLogger(__name__).exception("could not build the run in %s", blank.path)
            return [replace(blank, warnings=(f"could not be read ({error!r})",))]
        # Progress that could not be read is not 0%.
        return [
            replace(run, step=None, total_steps=None) if unreadable and not _trains(run) else run
            for run in runs
        ]

    def _assemble(
        self, blank: Run, logs: list[LogFile], followed: Mapping[str, LogFile], ask: Ask
    ) -> list[Run]:
        files = self.files
        if isinstance(self._assembler, NativeAssembler):
            built = [(run, Facts()) for run in self._assembler.build(blank, logs, ask, self.rank)]
        else:
            built = self._assembler.build(blank, files, logs, followed)
        is_text = files.tool.precedence == Precedence.CONSOLE
        runs = []
        for place, (run, facts) in enumerate(built, 1):
            # Text with no points is a run only if it is a job's, or is named and shows a process.
            is_sure = not is_text or run.series or facts.is_job or files.command
            has_successor = is_text and place < len(built)  # in its job, so it is not under way
            if (is_sure or files.is_named) and not has_successor:
                run = with_process(run, files, followed, ask)
            has_process = run.vitals.ending or run.vitals.holder
            if is_sure or (files.is_named and has_process):
                runs.append(self._with_directions(run, {**(facts.directions or {}), **self._directions}))
        return runs

    def _with_directions(self, run: Run, directions: Mapping[str, Direction]) -> Run:
        """The last glob that matches wins. An unchanged metric keeps its object, as the analysis expects."""

        def directed(series: Series) -> Series:
            said = [way for glob, way in directions.items() if matches(series.split, series.name, (glob,))]
            if said and (series not in self._directed or self._directed[series].direction != said[-1]):
                self._directed[series] = replace(series, direction=said[-1])
            return self._directed[series] if said else series

        if not directions:
            return run
        return replace(run, series={key: directed(series) for key, series in run.series.items()})


def _trains(run: Run) -> bool:
    return any(series.split == TRAIN for series in run.series.values())
