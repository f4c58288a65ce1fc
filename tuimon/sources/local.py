"""A path on this machine."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import cast

from tuimon.sources.agent.prober import Probe
from tuimon.sources.agent.tailer import Tailer
from tuimon.sources.messages import Chunk, Gone, Message, Request

_WATCHED_FOLDERS = 8  # each takes threads, and one of the 128 inotify instances that a user has
_FIRST_WATCH_SECONDS = 0.5  # importing watchdog any sooner would slow the first screen
_REWATCH_SECONDS = 3.0
_BUSY_CHUNKS = 12  # in that time


class LocalHost:
    """What the paths on this machine share, since a shell's `runs/*` may give hundreds of them."""

    def __init__(self, paths: int = 1) -> None:
        self.probes: dict[str, Probe] = {}
        self.watches_a_path = _WATCHED_FOLDERS // max(paths, 1)


class LocalSource:
    """A `Source` whose agent runs in the loader's thread, with a watch on the liveliest folders."""

    host: str | None = None

    def __init__(
        self, path: str, file_names: Sequence[str], wake: Callable[[], None], shared: LocalHost, *, live: bool
    ) -> None:
        self.path = path
        self._wake = wake
        self._tailer = Tailer(path, file_names, shared.probes)
        self._most_watched = shared.watches_a_path if live else 0
        self._changed: set[str] = set()  # filled by watchdog's thread
        self._chunks: Counter[str] = Counter()
        self._watched: set[str] = set()
        self._folder_sets: SimpleQueue[set[str] | None] | None = None
        self._rewatch_due = time.monotonic() + _FIRST_WATCH_SECONDS if self._most_watched else float("inf")

    def send(self, request: Request) -> None:
        self._tailer.send(request)

    def poll(self) -> list[Message]:
        while self._changed:
            self._tailer.hasten(self._changed.pop())
        messages = cast("list[Message]", self._tailer.poll())  # the others only answer a Resume
        # A watch goes silent when its folder is deleted, even if the folder is made again.
        if gone := {os.path.dirname(message.name) for message in messages if isinstance(message, Gone)}:
            self._watch(self._watched - gone)
        self._chunks.update(
            os.path.dirname(message.name) for message in messages if isinstance(message, Chunk)
        )
        if time.monotonic() > self._rewatch_due and self._tailer.rest():
            # Polling keeps up with a busy folder, whose events, one for each row, would only cost time.
            busy = {folder for folder, count in self._chunks.items() if count > _BUSY_CHUNKS}
            self._chunks.clear()
            self._watch(self._tailer.lively_folders(self._most_watched) - busy)
            self._rewatch_due = time.monotonic() + (
                _REWATCH_SECONDS if self._watched or busy else _FIRST_WATCH_SECONDS
            )
        return messages

    def rest(self) -> float:
        return 0.0 if self._changed else self._tailer.rest()

    def close(self) -> None:
        self._tailer.close()
        if self._folder_sets:
            self._folder_sets.put(None)

    def _watch(self, folders: set[str]) -> None:
        if folders == self._watched:
            return
        if self._folder_sets is None:
            self._folder_sets = SimpleQueue()
            threading.Thread(
                target=self._listen, args=(self._folder_sets,), name="tuimon-events", daemon=True
            ).start()
        self._watched = folders
        self._folder_sets.put(folders)

    def _listen(self, folder_sets: SimpleQueue[set[str] | None]) -> None:
        from tuimon.sources.file_events import watch_folders

        watch_folders(folder_sets, self._note_change)

    def _note_change(self, name: str) -> None:
        # A checkpoint being saved raises thousands of events.
        if name not in self._changed and (
            self._tailer.knows(name) or self._tailer.patterns.is_candidate(name)
        ):
            self._changed.add(name)
            self._wake()
