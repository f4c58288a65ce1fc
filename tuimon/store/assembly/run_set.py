"""The runs of one source, each built again only when its files or its host's answers change."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from tuimon.model.problem import Problem
from tuimon.model.run import Run
from tuimon.store.assembly.builder import RunBuilder
from tuimon.store.grouping.copies import BuiltRun, without_copies, without_last_resorts
from tuimon.store.grouping.files import RunFiles
from tuimon.store.grouping.run_names import RunNames
from tuimon.store.options import Options
from tuimon.store.probe_answers import ProbeAnswers
from tuimon.store.tables.log_file import LogFile


class RunSet:
    """A builder for each group of files, by its id."""

    def __init__(self, names: RunNames, answers: ProbeAnswers, options: Options) -> None:
        self.builders: dict[str, RunBuilder] = {}
        self.runs: list[Run] = []
        self.builder_of: dict[str, RunBuilder] = {}  # by the id of each run, of which a builder may have many
        self.ids_of_file: Mapping[str, list[str]] = {}  # of each file that is to be followed
        self._names = names
        self._answers = answers
        self._options = options
        self._stale: set[str] = set()
        self._regrouped = False

    def regroup(self, groups: Iterable[RunFiles]) -> None:
        before, self.builders, self.ids_of_file = self.builders, {}, defaultdict(list)
        for files in groups:
            id = f"{self._names.host or ''}:{posixpath.join(files.folder, files.label)}"
            if id in self.builders:  # printed text beside an empty log
                id += f":{files.format}"
            builder = before.get(id)
            if builder is None or builder.files != files:
                self._stale.add(id)
            if builder is None or builder.files.format != files.format:
                builder = RunBuilder(id, files, self._options.directions)
            builder.files, self.builders[id] = files, builder
            for name in files.followed:
                self.ids_of_file[name].append(id)
        self._regrouped = True

    def outdate(self, ids: Iterable[str]) -> None:
        self._stale.update(ids)

    def build(self, files: Mapping[str, LogFile], problems: Mapping[tuple[str, str], Problem]) -> None:
        if not (self._stale or self._regrouped):
            return
        for id in self._stale & self.builders.keys():
            self._build(self.builders[id], files, problems)
        self._stale, self._regrouped = set(), False
        self.builder_of = {run.id: builder for builder in self.builders.values() for run in builder.runs}
        built = [BuiltRun(builder.files, run) for builder in self.builders.values() for run in builder.runs]
        built = without_last_resorts(built)
        # Jobs that run side by side are no copies of each other, however alike they are.
        self.runs = [run for _, run in built] if self._options.jobs else without_copies(built)

    def _build(
        self,
        builder: RunBuilder,
        followed: Mapping[str, LogFile],
        problems: Mapping[tuple[str, str], Problem],
    ) -> None:
        id, files, tool = builder.id, builder.files, builder.files.tool
        names = self._names.run_name(files), self._names.path(files.folder)
        blank = Run(
            *names, id, tool.family or tool.name, ssh_host=self._names.host, globs=self._options.metrics
        )
        unreadable = {
            name: found.text for name in files.logs if (found := problems.get((name, "unreadable")))
        }
        runs = builder.build(blank, followed, partial(self._answers.ask, id), unreadable)
        if ("", "disconnected") in problems:
            runs = [replace(run, vitals=replace(run.vitals, connected=False)) for run in runs]
        builder.runs = [self._options.applied(run, tool) for run in runs]
