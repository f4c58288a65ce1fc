"""The runs behind one PATH: answers its source's messages, and follows the files that its runs need."""

import itertools
import logging
import posixpath
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from typing import Any

from tuimon.formats.items import RefusedError, RereadError
from tuimon.formats.tools.native import read_gpus
from tuimon.model.hardware import GpuHistory, add_reading
from tuimon.model.job import Job
from tuimon.model.problem import Problem
from tuimon.model.run import Run
from tuimon.sources import messages as m
from tuimon.store.assembly.run_set import RunSet
from tuimon.store.found_files import FoundFiles, needs_summary
from tuimon.store.grouping.files import FileSummary, RunFiles, group_runs
from tuimon.store.grouping.run_names import RunNames
from tuimon.store.options import Options
from tuimon.store.probe_answers import ProbeAnswers
from tuimon.store.slurm.linker import JobLinker, job_row
from tuimon.store.slurm.queue import JobQueue

_REGROUP_SHARE = 0.1  # of the time, at most


class Catalog:
    """The conversation with one source, and the runs that have come of it."""

    def __init__(self, source: m.Source, options: Options, queue: JobQueue) -> None:
        self.source = source
        self.gpus: tuple[GpuHistory, ...] = ()
        self.changed = True  # since `runs` was last called
        self.scanned = False  # all that was there at first has been read
        self.filling = False  # the last slice of work was history behind a preview
        self._names = RunNames(source.host)
        self.files = FoundFiles(self._names, options)
        self._answers = ProbeAnswers(self._request)
        self._runs = RunSet(self._names, self._answers, options)
        self._queue = queue
        self._jobs = JobLinker(queue, self._answers, lambda: self._outdate(()), guesses=options.jobs)
        self._shown: list[Run] = []
        self._job_rows: dict[tuple[Job, bool], Run] = {}  # by job, and whether the link is up
        self._regroup = False
        self._regroup_after = 0.0
        self._problems: dict[tuple[str, str], Problem] = {}
        self.awaited: dict[str, Future[Any]] = {}  # fetches and single questions, by their tickets
        self._tickets = itertools.count()
        self._sync_ticket: int | None = None
        self._requested = False  # for more, since that ticket went out
        self.sync()

    @property
    def synced(self) -> bool:
        """With no run to show, what SLURM says is worth waiting for."""
        awaits_queue = self._queue.is_asked and not (self._queue.is_answered or self._shown)
        return self._sync_ticket is None and not (awaits_queue and self._is_connected)

    @property
    def _is_connected(self) -> bool:
        return ("", "disconnected") not in self._problems

    def sync(self, *, rescan: bool = True) -> None:
        """`synced` turns true once all that the files hold now has been read."""
        self._sync_ticket, self._requested = next(self._tickets), False
        self.source.send(m.Sync(self._sync_ticket, rescan))

    def pump(self) -> bool:
        """Do a slice of work, and say whether there was any."""
        self.filling = False
        messages = self.source.poll()
        for message in messages:
            self._take(message)
        # While a sweep is being found, files come in many slices, and grouping them costs by their number.
        if self._regroup and not (messages and time.monotonic() < self._regroup_after):
            began = time.monotonic()
            self._follow_what_is_needed()
            self._regroup_after = began + (time.monotonic() - began) / _REGROUP_SHARE
            return True
        return bool(messages)

    def runs(self) -> list[Run]:
        questions = self._answers.count
        self._build()
        if self._answers.count > questions:  # a local host answers at once, in time for the first screen
            self.pump()
            self._build()
        self.changed = False
        return self._shown

    def problems(self) -> list[Problem]:
        problems = list(self._problems.values())
        if self._job_rows:
            return [problem for problem in problems if problem.kind != "missing"]
        if self.scanned and not self._runs.runs and all(problem.kind == "limit" for problem in problems):
            problems.append(Problem("", "missing", self.files.why_no_run(self.source.path)))
        return problems

    def prefer(self, ids: Iterable[str]) -> None:
        builders = filter(None, map(self._runs.builder_of.get, ids))
        self.source.send(m.Prefer([name for builder in builders for name in builder.files.logs]))

    def choose_rank(self, id: str, rank: int) -> None:
        if builder := self._runs.builder_of.get(id):
            builder.rank = rank
            self._outdate([builder.id])

    def has_run(self, id: str) -> bool:
        return id in self._runs.builder_of

    def fetch(self, id: str, name: str, ranges: list[tuple[int, int]], answer: Future[bytes]) -> None:
        """Read bytes of a file inside a run."""
        files = self._runs.builder_of[id].files
        # A run that was resumed in a new folder has media there too.
        folders = (files.folder, *map(posixpath.dirname, files.logs))
        inside = next((folder for folder in folders if m.is_inside(name, folder)), files.folder)
        self.awaited[str(ticket := next(self._tickets))] = answer
        self.source.send(m.Fetch(ticket, name, inside, ranges))

    def ask(self, probe: str, question: dict[str, Any], answer: Future[Any]) -> None:
        """Put one question to a probe."""
        self.awaited[ticket := str(next(self._tickets))] = answer
        watched = [root.folder for root in self._names.roots.values()]
        self.source.send(m.ProbeRequest(probe, ticket, {**question, "watched": watched}))

    def _take(self, message: m.Message) -> None:
        match message:
            case m.Chunk() | m.Preview():
                self._read(message)
            case m.Root():
                self._names.roots[message.name] = message
                self._regroup = True
            case m.Found():
                self._look_at(message)
            case m.Gone():
                self._forget(message.name)
            case Problem():
                self._note(message)
            case m.ProbeAnswer():
                self._note_answer(message)
            case m.Fetched():
                self._settle(str(message.ticket), message.data, message.error)
            case m.Synced():
                self._note_synced(message.ticket)

    def _look_at(self, found: m.Found) -> None:
        try:
            self._regroup |= self.files.add(found)
        except Exception as error:
            self._refuse(found.name, error)
        self.changed |= found.name in self.files.heads

    def _forget(self, name: str) -> None:
        self._outdate_file(name)
        self.files.forget(name)
        self._answers.forget(name)
        self._problems.pop((name, "refused"), None)
        self._regroup = True

    def _read(self, message: m.Chunk | m.Preview) -> None:
        file = self.files.followed.get(message.name)
        if file is None:
            return
        outline = file.outline
        try:
            if isinstance(message, m.Preview):
                file.take_preview(message)
            else:
                file.take_chunk(message)
                self.filling = file.previewed
        except RereadError:
            self._unfollow(file.name)
        except Exception as error:
            self._unfollow(file.name)
            self._refuse(file.name, error)
        self._regroup |= file.outline != outline and needs_summary(file.format.name)
        self._outdate_file(file.name)

    def _refuse(self, name: str, error: Exception) -> None:
        """Whatever goes wrong with one file must not take the other runs down."""
        self.files.refused.add(name)
        why = str(error)
        if not isinstance(error, RefusedError):
            logging.getLogger(__name__).error("could not read %s", name, exc_info=error)
            why = f"could not be read ({error!r})"
        self._note(Problem(name, "refused", f"{self._names.path(name)}: {why}"))

    def _note_answer(self, answer: m.ProbeAnswer) -> None:
        if answer.key in self.awaited:
            self._settle(answer.key, answer.value, answer.error)
        elif answer.probe == "gpus" and answer.value:
            self.gpus = add_reading(self.gpus, answer.value["host"], read_gpus(answer.value["gpus"]))
            self.changed = True
        elif answer.probe == "slurm":
            self._queue.take(answer.value)
        elif askers := self._answers.take(answer):
            self._outdate(askers)

    def _note_synced(self, ticket: int) -> None:
        self._follow_what_is_needed()
        if ticket != self._sync_ticket:
            return
        if not self._requested:
            self._build()  # which may have questions for the host
        if self._requested:
            self.sync(rescan=False)
            return
        self._sync_ticket = None
        self.changed |= not self.scanned
        self.scanned = True

    def _note(self, problem: Problem) -> None:
        if problem.text:
            self._problems[problem.name, problem.kind] = problem
        else:
            self._problems.pop((problem.name, problem.kind), None)
        self._outdate(self._runs.ids_of_file.get(problem.name, ()) if problem.name else self._runs.builders)

    def _settle(self, ticket: str, value: Any, error: str) -> None:
        answer = self.awaited.pop(ticket, None)
        if answer is None:
            return
        if error:
            answer.set_exception(RefusedError(error))
        else:
            answer.set_result(value)

    def _build(self) -> None:
        self._follow_what_is_needed()
        self._runs.build(self.files.followed, self._problems)
        self._jobs.link(self._runs)
        runs, jobs = self._choose()
        before, host, connected = self._job_rows, self.source.host, self._is_connected
        self._job_rows = {
            (job, connected): before.get((job, connected)) or job_row(job, host, connected=connected)
            for job in jobs
        }
        self._shown = [*runs, *self._job_rows.values()]

    def _choose(self) -> tuple[list[Run], list[Job]]:
        """The runs to show, and the jobs that have none, as when an output is missing or has no points."""
        if self._jobs.runs:
            return self._jobs.runs, []
        missing = [name for name, kind in self._problems if kind == "missing"]
        return [], self._jobs.printing_to([*missing, *self.files.heads.keys() & self._names.roots.keys()])

    def _group(self, formats: Mapping[str, str], known: Mapping[str, FileSummary]) -> list[RunFiles]:
        return group_runs(list(self._names.roots.values()), formats, known)

    def _follow_what_is_needed(self) -> None:
        if not self._regroup:
            return
        formats = self.files.formats()
        known = {name: self.files.summary(name) for name, format in formats.items() if needs_summary(format)}
        self._runs.regroup(self._group(formats, known))
        for name in self.files.followed.keys() - self._runs.ids_of_file.keys():
            self._unfollow(name)
        for name in [name for name in self._runs.ids_of_file if name not in self.files.followed]:
            self._request(self.files.follow(name))
        self._regroup, self.changed = False, True

    def _unfollow(self, name: str) -> None:
        del self.files.followed[name]
        self.source.send(m.Unfollow(name))
        self._regroup = True

    def _request(self, request: m.Request) -> None:
        """Send what must be answered before the catalog is `synced`."""
        self.source.send(request)
        self._requested = True

    def _outdate(self, ids: Iterable[str]) -> None:
        self.changed = True
        self._runs.outdate(ids)

    def _outdate_file(self, name: str) -> None:
        self._outdate(self._runs.ids_of_file.get(name, ()))
