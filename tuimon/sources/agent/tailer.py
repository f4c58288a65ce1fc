"""The agent's main loop."""

from __future__ import annotations

import os
import time
from typing import Callable, Sequence

from tuimon import schema
from tuimon.sources import messages as m
from tuimon.sources.agent import limits
from tuimon.sources.agent.follow.files import age, fetch
from tuimon.sources.agent.follow.follower import Follower
from tuimon.sources.agent.follow.readers import FileReader
from tuimon.sources.agent.outbox import Outbox
from tuimon.sources.agent.prober import Probe, Prober
from tuimon.sources.agent.protocol import AgentMessage, AgentRequest, Proceed, Resume, Started
from tuimon.sources.agent.schedule import Backlog, Schedule
from tuimon.sources.agent.search import names
from tuimon.sources.agent.search.tree import TOP, FileTree

_SLICE_SECONDS = 0.005
_SECONDS_AN_ENTRY = 0.003  # so that listing a folder over and over takes about a thousandth of a core
_HEARTBEAT_SECONDS = 0.5
_URGENT_FILES = 32
_FILES_OF_A_RUN = 32  # a folder with more holds many runs
_FIRST_LOOK, _SMALL, _HISTORY = range(3)


class HeldMessage:
    """A message that is held back until some files are read up to the size they have at their next look."""

    def __init__(self, message: m.Message, names: list[str]) -> None:
        self.message = message
        self.owed: dict[str, int | None] = dict.fromkeys(names)

    def note(self, name: str, reader: FileReader | None) -> None:
        """No reader means that there is nothing to wait for."""
        if name in self.owed:
            size = self.owed[name]
            if reader:
                size = self.owed[name] = reader.size if size is None else min(size, reader.size)
            if reader is None or reader.has_read(size or 0):
                del self.owed[name]


class Tailer:
    """Answers the loader's requests for one path, in short slices and with the most wanted work first."""

    def __init__(self, path: str, file_names: Sequence[str], probes: dict[str, Probe]) -> None:
        self.patterns = names.FilePatterns(file_names)
        self._outbox = Outbox()
        self._tree = FileTree(path, self.patterns, self._outbox, self._added, self._removed)
        self._follower = Follower(self._outbox, self._tree.shown)
        self._similar_names = names.SimilarNames()
        self._prober = Prober(self._hold, probes)
        self._schedule = Schedule()
        self._search = Backlog()  # folders to list and files to announce, the promising first, then by depth
        self._reading = Backlog()  # followed files that have more to give
        self._held: list[HeldMessage] = []
        self._search.add(TOP, 0)

    def send(self, request: AgentRequest) -> None:
        if isinstance(request, (m.Follow, m.Unfollow, Resume, Proceed)):
            self._steer(request)
        elif isinstance(request, m.Prefer):
            self._reading.prefer(request.names)
            for name in request.names:
                self._schedule.hasten(name)
        elif isinstance(request, m.ProbeRequest):
            self._prober.ask(request)
        elif isinstance(request, m.Fetch):
            self._outbox.add(fetch(request))
        else:
            self._sync(request)
        self._release_messages()

    def poll(self) -> list[AgentMessage]:
        now = time.monotonic()
        if now >= self._prober.due:
            self._prober.ask_again()
        # Each kind of work gets a slice, so that none can starve another.
        self._work(lambda: self._next_due(now))
        self._work(lambda: self._search.pop() if self._search else None)
        self._work(lambda: self._reading.pop() if self._reading else None)
        self._release_messages()
        messages = self._outbox.take()
        for message in messages:
            if isinstance(message, m.Gone):
                self._prober.forget(message.name)
        return messages

    def rest(self) -> float:
        if self._outbox.size or self._search or self._reading:
            return 0.0
        return min(max(0.0, min(self._schedule.next_due(), self._prober.due) - time.monotonic()), 1.0)

    def hasten(self, name: str) -> None:
        """Something says that this file or folder has changed. A new one shows in its folder."""
        self._schedule.hasten(name if self.knows(name) else os.path.dirname(name))

    def knows(self, name: str) -> bool:
        return name in self._follower.readers or name in self._tree.folders

    def lively_folders(self, count: int) -> set[str]:
        """Where a write is most likely to be waited for: by the files in view, then by the newest."""
        changed, preferred = self._schedule.changed, self._reading.preferred
        followed = filter(self._follower.is_followed, changed)
        folders: set[str] = set()
        for name in sorted(followed, key=lambda name: (name not in preferred, -changed[name])):
            folders.add(os.path.dirname(name))
            if len(folders) == count:
                break
        return folders

    def close(self) -> None:
        self._prober.close()

    def _steer(self, request: m.Follow | m.Unfollow | Resume | Proceed) -> None:
        name = request.name
        if isinstance(request, m.Unfollow):
            self._follower.unfollow(name)
            self._note(name, None)
            return
        if isinstance(request, Proceed):
            self._follower.proceed(name)
        elif isinstance(request, Resume):
            self._outbox.add(Started(request.ticket, name))
            self._follower.follow(request)
        elif not self._follower.is_followed(name):
            self._follower.follow(Resume(0, name, request.framing, request.preview, 0, 0, 0, request.queries))
        self._tree.note_followed(name)
        for similar in self._similar_names.prove(name):
            if parent := self._tree.files.get(similar):
                self._added(similar, parent.depth + 1)
        self._reading.add(name, _FIRST_LOOK)

    def _sync(self, request: m.Sync) -> None:
        self._prober.ask_again()
        if request.rescan:
            self._search_again()
        owed = [
            name
            for name, reader in self._follower.readers.items()
            if request.rescan or name in self._reading or not reader.has_read(reader.size)
        ]
        self._hold(m.Synced(request.ticket), owed)

    def _search_again(self) -> None:
        for name, folder in self._tree.folders.items():
            if folder.depth <= 0 or not (folder.is_data or self._schedule.is_put_off(name)):
                self._search.add(name, folder.depth + 1)
        for name, parent in self._tree.files.items():
            if not (self._follower.is_followed(name) or self._schedule.is_put_off(name)):
                self._search.add(name, parent.depth + 2)

    def _hold(self, message: m.Message, read_first: list[str]) -> None:
        owed = list(filter(self._follower.is_followed, read_first))
        self._held.append(HeldMessage(message, owed))
        for name in owed:
            self._reading.add(name, self._rank(name))

    def _release_messages(self) -> None:
        waiting: list[HeldMessage] = []
        for held in self._held:
            if held.owed or (isinstance(held.message, m.Synced) and (waiting or self._search)):
                waiting.append(held)
            else:
                self._outbox.add(held.message)
        self._held = waiting

    def _next_due(self, now: float) -> str | None:
        """A file that waits in the backlog does not jump it, except to bring its preview up to date."""
        while (name := self._schedule.pop_due(now)) is not None and name in self._reading:
            if self._follower.refresh_preview(name):
                self._schedule.looked(name, self._follower.readers[name].age, urgent=False, stray=False)
                if self._outbox.size >= m.CHUNK_BYTES:
                    return None
        return name

    def _work(self, next_name: Callable[[], str | None]) -> None:
        deadline = time.monotonic() + _SLICE_SECONDS
        full = self._outbox.size + m.CHUNK_BYTES
        while self._outbox.size < full and (name := next_name()) is not None:
            if name in self._tree.folders:
                self._look_at_folder(name)
            elif name in self._follower.readers:
                self._look_at_file(name)
            if time.monotonic() > deadline:
                break

    def _look_at_folder(self, name: str) -> None:
        folder = self._tree.folders[name]
        first = name not in self._schedule.changed
        changed = self._tree.look(name)
        if name not in self._tree.folders or (folder.is_data and folder.entries >= limits.MAX_ENTRIES):
            return
        quiet_for = _quiet_for(name) if first else 0.0 if changed else None
        urgent = folder.depth < 0 or (folder.depth == 0 and len(self._tree.roots) == 1)
        cost = folder.entries * _SECONDS_AN_ENTRY
        self._schedule.looked(name, quiet_for, urgent=urgent, stray=self._tree.is_stray(name), cost=cost)

    def _look_at_file(self, name: str) -> None:
        before = self._outbox.size
        try:
            reader = self._follower.look(name)
        except FileNotFoundError:
            self._tree.remove(name)
            self._schedule.hasten(os.path.dirname(name))
            return
        self._note(name, reader)
        preferred = self._reading.preferred
        changed = self._outbox.size > before or name not in self._schedule.changed
        urgent = name in preferred and len(preferred) <= _URGENT_FILES
        # A heartbeat changes once a second, so one change is no sign that another is near.
        least = _HEARTBEAT_SECONDS if name.endswith(schema.LIVE_FILE) else 0.0
        quiet_for = reader.age if reader and changed else None
        self._schedule.looked(name, quiet_for, urgent=urgent, stray=self._tree.is_stray(name), cost=least)
        if changed and self._follower.is_followed(name):
            self._expect_neighbours(name)
        if reader and reader.busy:
            self._reading.add(name, self._rank(name))

    def _expect_neighbours(self, name: str) -> None:
        """A live run's evaluations and its end record come in files that have long been quiet."""
        folder = self._tree.files.get(name)
        if folder and len(folder.children) <= _FILES_OF_A_RUN:
            for neighbour in (os.path.dirname(name), *folder.children):
                self._schedule.expect(neighbour, after=name)

    def _rank(self, name: str) -> int:
        return _HISTORY if self._follower.readers[name].size > limits.PREVIEW_ABOVE_BYTES else _SMALL

    def _note(self, name: str, reader: FileReader | None) -> None:
        for held in self._held:
            held.note(name, reader)

    def _added(self, name: str, depth: int) -> None:
        if name in self._tree.files:
            doubtful = self._tree.is_stray(name) and not names.is_config(os.path.basename(name))
            if doubtful and not self._similar_names.admits(name):
                return
            self._follower.add(name)
        self._search.add(name, 0 if self.patterns.is_promising(name) else depth + 1)

    def _removed(self, name: str) -> None:
        self._follower.remove(name)
        self._schedule.forget(name)
        self._note(name, None)


def _quiet_for(folder: str) -> float:
    try:
        return age(os.stat(folder))
    except OSError:
        return 0.0
