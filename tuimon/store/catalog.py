"""The runs behind one PATH: answers its source's messages, and rebuilds the runs whose files changed."""

import itertools
import logging
import os
import posixpath
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

from tuimon.formats.items import Format, RefusedError, RereadError
from tuimon.formats.registry import LOOKED_FOR, detect, why_not
from tuimon.formats.tools.native import read_gpus
from tuimon.model.hardware import GpuHistory, add_reading
from tuimon.model.problem import Problem
from tuimon.model.run import Run
from tuimon.schema import RUN_FILE
from tuimon.sources import messages as m
from tuimon.store.assembly.builder import RunBuilder
from tuimon.store.grouping import group_runs
from tuimon.store.run_names import RunNames
from tuimon.store.tables.log_file import LogFile

_REGROUP_SHARE = 0.1  # of the time, at most


@dataclass(frozen=True)
class Options:
    """How the user asked for the paths to be read."""

    step_key: str | None = None
    total_steps: int | None = None
    ssh: str | None = None
    metrics: tuple[str, ...] = ()  # globs; none means all
    live: bool = False  # keep watching, rather than take one look
    preview: bool = False


class Catalog:
    """The files and runs that one source has told of."""

    def __init__(self, source: m.Source, options: Options) -> None:
        self.source = source
        self.gpus: tuple[GpuHistory, ...] = ()
        self.changed = True  # since `runs` was last called
        self.scanned = False  # all that was there at first has been read
        self.filling = False  # the last slice of work was history behind a preview
        self._options = options
        self._names = RunNames(source.host)
        self._found: dict[str, tuple[Format, int]] = {}
        self._refused: set[str] = set()
        self._files: dict[str, LogFile] = {}
        self._groups: dict[str, RunBuilder] = {}
        self._groups_of: dict[str, list[RunBuilder]] = {}
        self._regroup = False
        self._regroup_after = 0.0
        self._problems: dict[tuple[str, str], Problem] = {}
        self._no_logs: dict[str, str] = {}  # why a file that the user named is none
        self._alive: dict[str, bool | None] = {}
        self._fetches: dict[int, Future[bytes]] = {}
        self._tickets = itertools.count()
        self._sync_ticket: int | None = None
        self._asked = False  # for more, since that ticket went out
        self.sync()

    @property
    def synced(self) -> bool:
        return self._sync_ticket is None

    def sync(self) -> None:
        """`synced` turns true once all that the files hold now has been read."""
        self._sync_ticket, self._asked = next(self._tickets), False
        self.source.send(m.Sync(self._sync_ticket))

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
        self._follow_what_is_needed()
        for key, group in self._groups.items():
            if group.stale:
                group.stale = False
                group.runs = self._build(key, group)
        self.changed = False
        return [run for group in self._groups.values() for run in group.runs]

    def problems(self) -> list[Problem]:
        problems = list(self._problems.values())
        if self.scanned and not self._groups and all(problem.kind == "limit" for problem in problems):
            why = next(iter(self._no_logs.values()), f"no training logs here; looked for {LOOKED_FOR}")
            problems.append(Problem("", "missing", f"{self.source.path}: {why}"))
        return problems

    def reads(self, path: Path) -> bool:
        local = self._found if self.source.host is None and path.exists() else ()
        return any(os.path.exists(name) and path.samefile(name) for name in local)

    def watch_gpus(self) -> None:
        self.source.send(m.ProbeRequest("gpus"))

    def prefer(self, ids: Iterable[str]) -> None:
        groups = [group for id in ids if (group := self._group_of_run(id))]
        self.source.send(m.Prefer([name for group in groups for name in group.files.logs]))

    def choose_rank(self, id: str, rank: int) -> None:
        if group := self._group_of_run(id):
            group.rank = rank
            self._touch([group])

    def fetch(self, id: str, name: str, ranges: list[tuple[int, int]], answer: Future[bytes]) -> bool:
        """False if the run is not one of ours."""
        group = self._group_of_run(id)
        if group:
            self._fetches[ticket := next(self._tickets)] = answer
            self.source.send(m.Fetch(ticket, name, group.files.folder, ranges))
        return group is not None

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
                self._answer(message)
            case m.Synced():
                self._note_synced(message.ticket)

    def _look_at(self, found: m.Found) -> None:
        try:
            format = detect(found.name, found.data, self._options.step_key)
        except Exception as error:
            self._refuse(found.name, error)
            return
        if format:
            self._found[found.name] = format, found.size
            self._regroup = True
        elif found.name in self._names.roots:
            self._no_logs[found.name] = why_not(found.name, found.data)
            self.changed = True

    def _forget(self, name: str) -> None:
        self._touch(self._groups_of.get(name, ()))
        for known in (self._found, self._files, self._alive):
            known.pop(name, None)
        self._refused.discard(name)
        self._problems.pop((name, "refused"), None)
        self._regroup = True

    def _read(self, message: m.Chunk | m.Preview) -> None:
        file = self._files.get(message.name)
        if file is None:
            return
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
        else:
            self._watch_process(file)
        self._touch(self._groups_of.get(file.name, ()))

    def _refuse(self, name: str, error: Exception) -> None:
        """Whatever goes wrong with one file must not take the other runs down."""
        self._refused.add(name)
        why = str(error)
        if not isinstance(error, RefusedError):
            logging.getLogger(__name__).error("could not read %s", name, exc_info=error)
            why = f"could not be read ({error!r})"
        self._note(Problem(name, "refused", f"{self._names.path(name)}: {why}"))

    def _watch_process(self, file: LogFile) -> None:
        facts = file.contents.facts
        if facts.process and not file.contents.ending and file.name not in self._alive:
            self._alive[file.name] = None
            self._ask(m.ProbeRequest("process", file.name, dict(facts.process)))

    def _note_answer(self, answer: m.ProbeAnswer) -> None:
        if answer.probe == "gpus" and answer.value:
            self.gpus = add_reading(self.gpus, answer.value["host"], read_gpus(answer.value["gpus"]))
            self.changed = True
        elif answer.probe == "process" and answer.key in self._alive:
            self._alive[answer.key] = answer.value
            self._touch(self._groups_of.get(answer.key, ()))

    def _note_synced(self, ticket: int) -> None:
        self._follow_what_is_needed()
        if ticket != self._sync_ticket:
            return
        if self._asked:
            self.sync()
            return
        self._sync_ticket = None
        self.changed |= not self.scanned
        self.scanned = True

    def _note(self, problem: Problem) -> None:
        if problem.text:
            self._problems[problem.name, problem.kind] = problem
        else:
            self._problems.pop((problem.name, problem.kind), None)
        self._touch(self._groups_of.get(problem.name, ()) if problem.name else self._groups.values())

    def _answer(self, fetched: m.Fetched) -> None:
        answer = self._fetches.pop(fetched.ticket, None)
        if answer is None or answer.cancelled():
            return
        if fetched.error:
            answer.set_exception(RefusedError(fetched.error))
        else:
            answer.set_result(fetched.data)

    def _follow_what_is_needed(self) -> None:
        if not self._regroup:
            return
        # Without its start record, nothing says how a writer's other files are to be read.
        formats = {
            name: format.name
            for name, (format, _) in self._found.items()
            if name not in self._refused and f"{name.rpartition('/')[0]}/{RUN_FILE}" not in self._refused
        }
        groups = {}
        for files in group_runs(list(self._names.roots.values()), formats):
            key = f"{self.source.host or ''}:{posixpath.join(files.folder, files.label)}"
            group = self._groups.get(key)
            if group is None or group.files.format != files.format:
                group = RunBuilder(files)
            group.stale |= group.files != files
            group.files, groups[key] = files, group
        self._groups, self._groups_of, self.changed = groups, {}, True
        for group in groups.values():
            for name in (*group.files.configs, *group.files.logs):
                self._groups_of.setdefault(name, []).append(group)
        for name in self._files.keys() - self._groups_of.keys():
            self._unfollow(name)
        for name in self._groups_of:
            if name not in self._files:
                format, size = self._found[name]
                self._files[name] = LogFile(name, format, size)
                self._ask(m.Follow(name, format.framing, self._options.preview))
        self._regroup = False

    def _unfollow(self, name: str) -> None:
        del self._files[name]
        self.source.send(m.Unfollow(name))
        self._regroup = True

    def _ask(self, request: m.Request) -> None:
        self.source.send(request)
        self._asked = True

    def _touch(self, groups: Iterable[RunBuilder]) -> None:
        self.changed = True
        for group in groups:
            group.stale = True

    def _group_of_run(self, id: str) -> RunBuilder | None:
        return self._groups.get(id) or self._groups.get(id.rpartition("#")[0])

    def _build(self, key: str, group: RunBuilder) -> list[Run]:
        files, options = group.files, self._options
        names = self._names.run_name(files), self._names.path(files.folder)
        blank = Run(*names, key, files.format, ssh_host=self.source.host, globs=options.metrics)
        unreadable = {
            name: problem.text for name in files.logs if (problem := self._problems.get((name, "unreadable")))
        }
        connected = ("", "disconnected") not in self._problems
        return [
            replace(
                run,
                total_steps=options.total_steps or run.total_steps,
                vitals=replace(run.vitals, connected=connected),
            )
            for run in group.build(blank, self._files, self._alive, unreadable)
        ]
