"""The runs of `tuimon jobs` on one host."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import PurePosixPath

from tuimon.formats.items import CONFIG
from tuimon.model.job import Job
from tuimon.model.problem import Problem
from tuimon.model.run import Run
from tuimon.sources.messages import Root, Source
from tuimon.store.catalog import Catalog
from tuimon.store.grouping.copies import BuiltRun
from tuimon.store.grouping.files import FileSummary, RunFiles, group_runs
from tuimon.store.job_list.roster import Roster
from tuimon.store.options import Options
from tuimon.store.slurm.queue import JobQueue


class JobsCatalog(Catalog):
    """A catalog that chooses among generously found runs, and adds the jobs that have none."""

    def __init__(self, source: Source, options: Options, queue: JobQueue) -> None:
        super().__init__(source, options, queue)
        self._roster = Roster()
        queue.listeners.append(self._note_queue)

    def problems(self) -> list[Problem]:
        """With no path named, a search that was cut short or a stray file that cannot be read is no news."""
        problems = [
            problem for problem in self._problems.values() if not problem.name and problem.kind != "limit"
        ]
        where = self.source.host or "this machine"
        if self._queue.error:
            problems.append(
                Problem("", "unreadable", f"SLURM does not answer on {where}: {self._queue.error}")
            )
        elif self.scanned and not (problems or self._shown):
            slurm = "you have no SLURM job" if self._queue.has_slurm else "it has no squeue"
            nothing = (
                f"nothing is training on {where}: {slurm}, and no process of yours writes a training log"
            )
            problems.append(
                Problem("", "missing", f"{nothing}. To open a log by its path: tuimon watch PATH")
            )
        return problems

    def _choose(self) -> tuple[list[Run], list[Job]]:
        self._jobs.ask_for_queue()
        built = [BuiltRun(self._runs.builder_of[run.id].files, run) for run in self._jobs.runs]
        rows = self._roster.rows(built, self._queue.jobs, partial(self._answers.ask, "roster"))
        shown = {run.job.number for run in rows if run.job}
        # Until all is read, a job may only seem to have no log.
        return rows, [job for job in self._queue.jobs if self.scanned and job.number not in shown]

    def _group(self, formats: Mapping[str, str], known: Mapping[str, FileSummary]) -> list[RunFiles]:
        """Each root by itself, and each job's output: neighbours in a project need not be one training."""
        outputs = {output for job in self._queue.jobs for output in job.outputs if output in formats}
        roots = {**self._names.roots, **{output: Root(output, output, True) for output in outputs}}
        inside: defaultdict[str, dict[str, str]] = defaultdict(dict)
        configs: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name, format in formats.items():
            if format == CONFIG:
                configs[posixpath.dirname(name)][name] = format
            if root := next(
                (path for path in (name, *map(str, PurePosixPath(name).parents)) if path in roots), None
            ):
                inside[root][name] = format
        groups = []
        for name, files in inside.items():
            beside = configs[posixpath.dirname(name)] if roots[name].is_file else {}
            groups += group_runs([roots[name]], {**beside, **files}, known)
        return groups

    def _note_queue(self) -> None:
        self._regroup = True
