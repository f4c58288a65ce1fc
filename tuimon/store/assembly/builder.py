"""Builds a run again when its files have changed."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from tuimon.formats.tools import native
from tuimon.model.run import Run
from tuimon.schema import LIVE_FILE, RUN_FILE, TRAIN
from tuimon.store.assembly.foreign import ForeignAssembler
from tuimon.store.assembly.native import NativeAssembler
from tuimon.store.grouping import RunFiles
from tuimon.store.tables.log_file import LogFile


class RunBuilder:
    """One run's files, its assembler, and the runs that were last built from them."""

    def __init__(self, files: RunFiles) -> None:
        self.files = files
        self.rank: int | None = None  # the one that the user chose
        self.runs: list[Run] = []  # two or more after a double launch
        self.stale = True
        self._assembler = NativeAssembler() if files.format == native.TOOL.name else ForeignAssembler()

    def build(
        self,
        blank: Run,
        read: Mapping[str, LogFile],
        alive: Mapping[str, bool | None],
        unreadable: Mapping[str, str],
    ) -> list[Run]:
        """`unreadable` gives the reason for each file that is."""
        blank = replace(blank, warnings=tuple(unreadable.values()))
        logs = [read[name] for name in self.files.logs if name not in unreadable or read[name].read]
        # With no way to see an end record, a heartbeat that has stopped proves nothing.
        unsure = {name.removesuffix(RUN_FILE) + LIVE_FILE for name in unreadable if name.endswith(RUN_FILE)}
        logs = [log for log in logs if log.name not in unsure]
        try:
            if isinstance(self._assembler, NativeAssembler):
                runs = self._assembler.build(blank, logs, alive, self.rank)
            else:
                runs = self._assembler.build(blank, logs, [read[name] for name in self.files.configs])
        except Exception as error:  # one bad run must not take the others down
            logging.getLogger(__name__).exception("could not build the run in %s", blank.path)
            return [replace(blank, warnings=(f"could not be read ({error!r})",))]
        # Progress that could not be read is not 0%.
        return [
            replace(run, step=None, total_steps=None) if unreadable and TRAIN not in _splits(run) else run
            for run in runs
        ]


def _splits(run: Run) -> set[str]:
    return {series.split for series in run.series.values()}
