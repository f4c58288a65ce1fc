"""The one loader: drives every source, and publishes versioned snapshots of the runs."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from tuimon.formats.items import RefusedError
from tuimon.model.run import Run
from tuimon.model.snapshot import Snapshot
from tuimon.sources.messages import WatchGpus
from tuimon.sources.paths import open_source, wait_for_logins
from tuimon.store.catalog import Catalog, Options

_SHORTEST_REST = 0.05
_GATHERING = 0.2  # the rows of a fast writer go into fewer, cheaper reads and drawings
_BUSY_PUBLISH_INTERVAL = 0.25
_PUBLISH_SHARE = 0.05  # of the time, at most, goes to building snapshots


class Loader:
    """Works in its own thread after `start`, or in the caller's through `catch_up` and `advance`."""

    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self.snapshot = Snapshot()
        self.on_publish: Callable[[], None] = lambda: None  # called in the loader's thread
        self._wake = threading.Event()
        self._commands: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._catalogs: list[Catalog] = []
        self._thread: threading.Thread | None = None
        self._closed = False
        self._published = time.monotonic()
        self._shown_filling = False
        self._publish_after = 0.0
        self._history_after = 0.0
        try:
            for path in dict.fromkeys(paths):
                source = open_source(path, self._wake.set, ssh=options.ssh, live=options.live)
                self._catalogs.append(Catalog(source, options))
            wait_for_logins([catalog.source for catalog in self._catalogs])
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Loader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        if self._thread:
            self._thread.join(2)
        for catalog in self._catalogs:
            catalog.source.close()

    def catch_up(self) -> Snapshot:
        """Read all that the files hold now."""
        for catalog in self._catalogs:
            catalog.sync()
        while not all(catalog.synced for catalog in self._catalogs):
            if not self._pump():
                self._wake.wait(min(self._rest(), _SHORTEST_REST))
        self._publish()
        return self.snapshot

    def advance(self, seconds: float) -> Snapshot:
        """Follow the files for a while."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._work(left)
        return self.snapshot

    def start(self) -> None:
        for catalog in self._catalogs:
            catalog.source.send(WatchGpus())
        self._thread = threading.Thread(target=self._run, name="tuimon-loader", daemon=True)
        self._thread.start()

    @property
    def failed(self) -> bool:
        return self._thread is not None and not self._thread.is_alive() and not self._closed

    def reads(self, path: Path) -> bool:
        return any(catalog.reads(path) for catalog in self._catalogs)

    def give_way(self, seconds: float) -> None:
        """Put off reading history, which competes with the screen for the interpreter."""
        self._history_after = time.monotonic() + seconds

    def prefer(self, ids: Sequence[str]) -> None:
        """Read these runs first."""
        self._tell_all(lambda catalog: catalog.prefer(ids))

    def choose_rank(self, id: str, rank: int) -> None:
        self._tell_all(lambda catalog: catalog.choose_rank(id, rank))

    def fetch(self, id: str, name: str, ranges: list[tuple[int, int]]) -> Future[bytes]:
        """Bytes of a file inside a run; no ranges means all of it."""
        answer: Future[bytes] = Future()

        def ask() -> None:
            if not any(catalog.fetch(id, name, ranges, answer) for catalog in self._catalogs):
                answer.set_exception(RefusedError("the run is gone"))

        self._later(ask)
        return answer

    def result(self, answer: Future[bytes]) -> bytes:
        """Wait for a fetch, from any thread that may wait."""
        while self._thread is None and not answer.done():
            if not self._pump():
                self._wake.wait(_SHORTEST_REST)
        while not (answer.done() or self._closed):
            time.sleep(0.005)
        if not answer.done():
            raise RefusedError("the viewer has closed")
        return answer.result()

    def _tell_all(self, command: Callable[[Catalog], None]) -> None:
        for catalog in self._catalogs:
            self._later(partial(command, catalog))

    def _later(self, command: Callable[[], object]) -> None:
        self._commands.put(command)
        self._wake.set()

    def _run(self) -> None:
        while not self._closed:
            self._work(60)

    def _work(self, longest_rest: float) -> None:
        busy = self._pump()
        filling = any(catalog.filling for catalog in self._catalogs)
        due = any(catalog.changed for catalog in self._catalogs)
        if due and time.monotonic() >= self._publish_after and self._is_time_to_publish(busy, filling):
            self._publish()
            due = False
        while filling and time.monotonic() < self._history_after and not self._closed:
            time.sleep(0.02)
        if not busy:
            rest = min(longest_rest, self._rest(), self._publish_after - time.monotonic() if due else 60)
            if self.snapshot.scanned:
                time.sleep(_GATHERING)
                rest -= _GATHERING
            self._wake.wait(max(rest, 0.001))

    def _is_time_to_publish(self, busy: bool, filling: bool) -> bool:
        """At once when all is read, or when the first previews are; else now and then."""
        if not busy or (filling and not self._shown_filling):
            self._shown_filling |= filling
            return True
        return time.monotonic() > self._published + _BUSY_PUBLISH_INTERVAL

    def _pump(self) -> bool:
        self._wake.clear()
        while not self._commands.empty():
            self._commands.get()()
        return any([catalog.pump() for catalog in self._catalogs])  # noqa: C419 (each must have its turn)

    def _rest(self) -> float:
        return min(catalog.source.rest() for catalog in self._catalogs)

    def _publish(self) -> None:
        began = time.thread_time()
        runs = {run.id: run for catalog in self._catalogs for run in catalog.runs()}.values()
        names = Counter(run.name for run in runs)
        self.snapshot = Snapshot(
            tuple(run if names[run.name] == 1 else replace(run, name=run.path) for run in runs),
            tuple(problem for catalog in self._catalogs for problem in catalog.problems()),
            all(catalog.scanned for catalog in self._catalogs),
            {catalog.source.host: catalog.gpus for catalog in self._catalogs if catalog.gpus},
        )
        self.on_publish()
        cost = time.thread_time() - began
        self._published = time.monotonic()
        self._publish_after = self._published + min(2, cost / _PUBLISH_SHARE)


def load(paths: Sequence[str]) -> list[Run]:
    """The runs at some paths, read whole."""
    with Loader(paths, Options()) as loader:
        return list(loader.catch_up().runs)
