"""What the loader has asked and been told, so that a new link takes over with nothing lost or doubled."""

import zlib
from itertools import count

from tuimon.model.problem import Problem
from tuimon.sources import messages as m
from tuimon.sources.agent.outbox import Outbox
from tuimon.sources.agent.protocol import AgentMessage, AgentRequest, Proceed, Started, Verified
from tuimon.sources.ssh.cache import Cache
from tuimon.sources.ssh.remote_file import RemoteFile

_RESCAN = -1  # the ticket of our own Sync, which a new link gets before any file is followed


class Session:
    """The viewer's end of the protocol. It fills `to_agent` and `to_loader`, and moves no bytes itself."""

    def __init__(self, host: str, cache: Cache) -> None:
        self.to_agent: list[AgentRequest] = []
        self.to_loader = Outbox()
        self.files: dict[str, RemoteFile] = {}
        self.replaying: dict[str, RemoteFile] = {}
        self._host = host
        self._cache = cache
        self._tickets = count()
        self._heads: dict[str, tuple[int, int]] = {}  # the length and the CRC of each that was announced
        self._problems: dict[tuple[str, str], Problem] = {}
        self._standing: dict[str, dict[str, m.ProbeRequest]] = {}  # by key and probe
        self._preferred: set[str] = set()
        self._unanswered: dict[int, m.Sync | m.Fetch] = {}  # by ticket
        self._lost = ""  # why, until a new link has caught up
        self._rescanned = False
        self._unseen: set[str] = set()  # not yet announced on the new link
        self._stale: set[str] = set()  # followed, but not yet heard of on the new link
        self._old_problems: dict[tuple[str, str], Problem] = {}

    @property
    def is_current(self) -> bool:
        return not self._lost

    def ask(self, request: m.Request) -> None:
        if isinstance(request, m.Follow):
            self._follow(request)
            return
        if isinstance(request, m.Unfollow):
            if file := self._drop(request.name):
                file.cached.flush()
        elif isinstance(request, m.Prefer):
            self._preferred = set(request.names)
        elif isinstance(request, m.ProbeRequest):
            self._standing.setdefault(request.key, {})[request.probe] = request
        else:
            self._unanswered[request.ticket] = request
            if self._lost:
                self._give_up_on_answers()
                return
        self.to_agent.append(request)

    def take(self, message: AgentMessage, compressed: bytes) -> None:
        match message:
            case m.Chunk() | m.Preview() | Verified():
                if (file := self.files.get(message.name)) and file.started:
                    self._feed(file, message, compressed)
            case Started():
                self._note_start(message)
            case m.Found():
                self._announce(message)
            case m.Gone():
                self._forget(message.name)
            case Problem():
                self._note_problem(message)
            case m.Synced(ticket) if ticket == _RESCAN:
                self._finish_rescan()
            case m.Synced() | m.Fetched() | m.ProbeAnswer():
                self._answer(message)
            case _:
                self.to_loader.add(message)
        if self._lost and self._rescanned and not self._stale:
            self._recover()

    def replay(self) -> None:
        """About one chunk from the cache: of the files in view first, and of those the smallest."""
        room = m.CHUNK_BYTES
        waiting = self.replaying
        for name in sorted(
            waiting, key=lambda name: (name not in self._preferred, waiting[name].cached_left)
        ):
            file = waiting[name]
            while file.cached_left and (chunk := file.replay()):
                self.to_loader.add(chunk)
                room -= len(chunk.data)
                if room <= 0 and file.cached_left:
                    return
            del waiting[name]
            self.to_agent.append(Proceed(name) if file.cached.length else file.resume(next(self._tickets)))
            if room <= 0:
                return

    def lose_link(self, why: str) -> None:
        self._lost, self._rescanned = why, False
        self._unseen, self._stale = set(self._heads), set(self.files)
        self._old_problems.update(self._problems)
        self.replaying.clear()
        self.to_agent = [m.Sync(_RESCAN)]
        self._give_up_on_answers()

    def close(self) -> None:
        for file in self.files.values():
            file.cached.flush()

    def _follow(self, request: m.Follow) -> None:
        if request.name in self._heads and request.name not in self.files:
            file = RemoteFile(request, self._cache.file(request.framing, request.name))
            self.files[request.name] = file
            if request.name not in self._unseen:
                self.to_agent.append(file.resume(next(self._tickets)))

    def _drop(self, name: str) -> RemoteFile | None:
        self._stale.discard(name)
        self.replaying.pop(name, None)
        return self.files.pop(name, None)

    def _note_start(self, answer: Started) -> None:
        if file := self.files.get(answer.name):
            file.started = file.ticket == answer.ticket
        else:
            self.to_agent.append(m.Unfollow(answer.name))  # our request crossed the news that it was replaced

    def _feed(self, file: RemoteFile, message: m.Chunk | m.Preview | Verified, compressed: bytes) -> None:
        if isinstance(message, m.Chunk):
            file.take_chunk(message, compressed)
            self.to_loader.add(message)
            self._stale.discard(message.name)
        elif isinstance(message, m.Preview):
            if file.take_preview(message):
                self.to_loader.add(message)
        elif message.same:
            file.note_size(message.size, message.age)
            if file.cached_left:
                self.replaying[message.name] = file
            else:
                self.to_agent.append(Proceed(message.name))
            if file.cached_left or not file.left:
                self._stale.discard(message.name)

    def _announce(self, found: m.Found) -> None:
        name, told = found.name, self._heads.get(found.name)
        if name in self._unseen and told and (file := self.files.get(name)):
            self._unseen.remove(name)
            if file.is_whole or zlib.crc32(found.data[: told[0]]) == told[1]:
                self.to_agent.append(file.resume(next(self._tickets)))
                return
            self._forget(name)
        self._unseen.discard(name)
        head = len(found.data), zlib.crc32(found.data)
        if name not in self.files and head != self._heads.get(name):
            self._heads[name] = head
            self.to_loader.add(found)

    def _forget(self, name: str) -> None:
        self._unseen.discard(name)
        self._standing.pop(name, None)
        if file := self._drop(name):
            file.cached.discard()
        if self._heads.pop(name, None):
            self.to_loader.add(m.Gone(name))

    def _note_problem(self, problem: Problem) -> None:
        key = problem.name, problem.kind
        self._old_problems.pop(key, None)
        self._problems.pop(key, None)
        if problem.text:
            problem = self._problems[key] = problem._replace(text=f"{self._host}:{problem.text}")
            self._stale.discard(problem.name)
        self.to_loader.add(problem)

    def _answer(self, answer: m.Synced | m.Fetched | m.ProbeAnswer) -> None:
        if not isinstance(answer, m.ProbeAnswer):
            self._unanswered.pop(answer.ticket, None)
        elif answer.final:
            self._standing.get(answer.key, {}).pop(answer.probe, None)
        self.to_loader.add(answer)

    def _finish_rescan(self) -> None:
        """A followed file that the search passed over is asked for by name; if it is gone, that is told."""
        self._rescanned = True
        while self._unseen:
            if file := self.files.get(name := self._unseen.pop()):
                self.to_agent.append(file.resume(next(self._tickets)))
            else:
                self._forget(name)

    def _give_up_on_answers(self) -> None:
        for ticket, request in self._unanswered.items():
            failed = m.Fetched(ticket, self._lost, b"")
            self.to_loader.add(failed if isinstance(request, m.Fetch) else m.Synced(ticket))
        self._unanswered.clear()

    def _recover(self) -> None:
        """Only now are heartbeats and end records up to date. Any sooner, a live run could seem dead."""
        self._lost = ""
        self.to_agent.append(m.Prefer(list(self._preferred)))
        self.to_agent += [request for requests in self._standing.values() for request in requests.values()]
        for problem in list(self._old_problems.values()):
            self._note_problem(problem._replace(text=""))
