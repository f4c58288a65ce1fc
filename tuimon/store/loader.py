"""The loader: drives every source, and publishes snapshots of the runs."""

from __future__ import annotations

import math
import posixpath
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from tuimon.formats.items import RefusedError
from tuimon.formats.registry import file_names
from tuimon.model.run import Run
from tuimon.model.snapshot import Snapshot
from tuimon.sources.local import LocalHost
from tuimon.sources.messages import ProbeRequest
from tuimon.sources.paths import open_source, wait_for_logins
from tuimon.store.catalog import Catalog
from tuimon.store.options import Options
from tuimon.store.slurm.queue import JobQueue

_ID_LENGTH = 8
_SHORTEST_REST = 0.05

_Answer = TypeVar("_Answer")


class Loader:
    """Reads the runs at some paths.

    It has no thread and no pace of its own: one thread drives it, through `catch_up` and `advance`, or by
    slices through `pump` and `publish`. Others may call `prefer`, `choose_rank`, `fetch`, `ask` and `close`.
    """

    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self.snapshot = Snapshot()
        self.lists_jobs = options.jobs
        self.driven = False  # a thread keeps pumping, so `fetch` need only wait
        self._woken = threading.Event()  # by a source or a command
        self._commanded = threading.Event()
        self._commands: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._catalogs: list[Catalog] = []
        self._closed: Future[Any] = Future()
        queues: defaultdict[str | None, JobQueue] = defaultdict(JobQueue)  # by host
        local_host = LocalHost(len(set(paths)))
        catalog = Catalog
        if options.jobs:
            from tuimon.store.job_list.catalog import JobsCatalog  # a path's first screen does without it

            catalog = JobsCatalog
        try:
            for path in dict.fromkeys(paths):
                source = open_source(
                    path,
                    self._woken.set,
                    ssh=options.ssh,
                    live=options.live,
                    file_names=file_names(),
                    local_host=local_host,
                )
                self._catalogs.append(catalog(source, options, queues[source.host]))
            wait_for_logins([catalog.source for catalog in self._catalogs])
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Loader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.cancel_fetches()
        for catalog in self._catalogs:
            catalog.source.close()

    def catch_up(self, deadline: float = math.inf) -> Snapshot:
        """Read all that the files hold now, or as much as can be by a time on the monotonic clock."""
        for catalog in self._catalogs:
            catalog.sync()
        self._pump_until(
            lambda: time.monotonic() > deadline or all(catalog.synced for catalog in self._catalogs)
        )
        return self.publish()

    def advance(self, seconds: float) -> Snapshot:
        """Let rows gather for a while, unless some are waiting already, and read for at most as long."""
        if not self.pump():
            self.pause(seconds)
        deadline = time.monotonic() + seconds
        while self.pump() and time.monotonic() < deadline:
            pass
        return self.publish()

    def pump(self) -> bool:
        """Do a slice of work, and say whether there was any."""
        self._woken.clear()
        self._commanded.clear()
        while not self._commands.empty():
            self._commands.get()()
        return any([catalog.pump() for catalog in self._catalogs])  # noqa: C419 (each must have its turn)

    def publish(self) -> Snapshot:
        """The runs as read so far: the same snapshot as before if nothing has changed."""
        if self.changed:
            runs = {run.id: run for catalog in self._catalogs for run in catalog.runs()}.values()
            self.snapshot = Snapshot(
                _with_distinct_names(list(runs)),
                tuple(problem for catalog in self._catalogs for problem in catalog.problems()),
                self.scanned,
                {catalog.source.host: catalog.gpus for catalog in self._catalogs if catalog.gpus},
            )
        return self.snapshot

    def pause(self, seconds: float) -> None:
        """Sleep while the files grow. Only a command ends it early."""
        self._commanded.wait(max(seconds, 0))

    def wait_for_work(self, seconds: float) -> None:
        """Sleep until a source or a command may have something to do."""
        self._woken.wait(max(min(seconds, *(catalog.source.rest() for catalog in self._catalogs)), 0.0001))

    @property
    def changed(self) -> bool:
        return any(catalog.changed for catalog in self._catalogs)

    @property
    def scanned(self) -> bool:
        return all(catalog.scanned for catalog in self._catalogs)

    @property
    def filling(self) -> bool:
        """The last slice of work was history behind a preview."""
        return any(catalog.filling for catalog in self._catalogs)

    @property
    def owes_answers(self) -> bool:
        """A thread waits in `fetch` or `ask`."""
        return any(catalog.awaited for catalog in self._catalogs)

    def reads(self, path: Path) -> bool:
        return any(catalog.source.host is None and catalog.files.includes(path) for catalog in self._catalogs)

    def watch_gpus(self) -> None:
        self._tell_all(lambda catalog: catalog.source.send(ProbeRequest("gpus")))

    def prefer(self, ids: Sequence[str]) -> None:
        """Read these runs first."""
        self._tell_all(lambda catalog: catalog.prefer(ids))

    def choose_rank(self, id: str, rank: int) -> None:
        self._tell_all(lambda catalog: catalog.choose_rank(id, rank))

    def fetch(self, id: str, name: str, ranges: list[tuple[int, int]]) -> bytes:
        """Bytes of a file inside a run; no ranges means all of it. Waits for them."""
        return self._wait_for(id, lambda catalog, answer: catalog.fetch(id, name, ranges, answer))

    def ask(self, id: str, probe: str, question: dict[str, Any]) -> Any:
        """A probe's answer to one question, on a run's host. Waits for it."""
        return self._wait_for(id, lambda catalog, answer: catalog.ask(probe, question, answer))

    def explain(self) -> list[str]:
        """How each log was read."""
        return [line for catalog in self._catalogs for line in catalog.files.explain()]

    def cancel_fetches(self) -> None:
        """Release the threads that wait in `fetch`, now and later, and wake the one that drives."""
        if not self._closed.done():
            self._closed.set_exception(RefusedError("the viewer has closed"))
        self._command(lambda: None)

    def _wait_for(self, id: str, request: Callable[[Catalog, Future[_Answer]], None]) -> _Answer:
        """`request` is given the catalog that has the run."""
        answer: Future[_Answer] = Future()

        def ask() -> None:
            if catalog := next((each for each in self._catalogs if each.has_run(id)), None):
                request(catalog, answer)
            else:
                answer.set_exception(RefusedError("the run is gone"))

        self._command(ask)
        self._pump_until(lambda: self.driven or answer.done() or self._closed.done())
        wait([answer, self._closed], return_when=FIRST_COMPLETED)
        return (answer if answer.done() else self._closed).result()

    def _pump_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            if not self.pump():
                self.wait_for_work(_SHORTEST_REST)

    def _tell_all(self, command: Callable[[Catalog], None]) -> None:
        for catalog in self._catalogs:
            self._command(partial(command, catalog))

    def _command(self, command: Callable[[], object]) -> None:
        self._commands.put(command)
        self._commanded.set()
        self._woken.set()


def _with_distinct_names(runs: list[Run]) -> tuple[Run, ...]:
    """Namesakes go by their paths. A tracker's name stays, with the end of its folder's after it."""
    names = Counter(run.name for run in runs)

    def distinct(run: Run) -> str:
        is_folder_name = posixpath.basename(run.name) in run.id
        return run.path if is_folder_name else f"{run.name} ({run.path[-_ID_LENGTH:]})"

    return tuple(run if names[run.name] == 1 else replace(run, name=distinct(run)) for run in runs)


def load(paths: Sequence[str]) -> list[Run]:
    """The runs at some paths, read whole."""
    with Loader(paths, Options()) as loader:
        return list(loader.catch_up().runs)
