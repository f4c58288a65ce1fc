"""What the loader has asked and been told, so that a new link takes over with nothing lost or doubled."""

from __future__ import annotations

import zlib
from itertools import count

from tuimon.model.problem import Problem
from tuimon.sources import messages as m
from tuimon.sources.agent.follow.resuming import Proceed, Started, Verified
from tuimon.sources.agent.outbox import Report
from tuimon.sources.agent.tailer import Order
from tuimon.sources.ssh.cache import Cache
from tuimon.sources.ssh.stream import Stream

_RESCAN = -1  # the ticket of our own Sync, which a new link gets before any file is followed

_Answer = m.Synced | m.Fetched | m.ProbeAnswer


class Mirror:
    """Turns the loader's requests into `orders`, and the tailer's reports into `news`."""

    def __init__(self, host: str, cache: Cache) -> None:
        self.orders: list[Order] = []
        self.news: list[m.Message] = []
        self.streams: dict[str, Stream] = {}
        self.replaying: dict[str, Stream] = {}
        self._host = host
        self._cache = cache
        self._tickets = count()
        self._heads: dict[str, tuple[int, int]] = {}  # the length and the CRC of each that was announced
        self._problems: dict[tuple[str, str], Problem] = {}
        self._standing: dict[str, dict[str, m.ProbeRequest]] = {}  # by key and probe
        self._preferred: set[str] = set()
        self._unanswered: dict[tuple[object, ...], _Answer] = {}  # blanks, for when the link is lost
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
            if stream := self._drop(request.name):
                stream.copy.flush()
        elif isinstance(request, m.Prefer):
            self._preferred = set(request.names)
        elif isinstance(request, m.ProbeRequest) and request.standing:
            self._standing.setdefault(request.key, {})[request.probe] = request
        else:
            blank = _blank_answer(request)
            self._unanswered[_subject(blank)] = blank
            if self._lost:
                self._give_up_on_answers()
                return
        self.orders.append(request)

    def take(self, report: Report, compressed: bytes) -> None:
        match report:
            case m.Chunk() | m.Preview() | Verified():
                if (stream := self.streams.get(report.name)) and stream.started:
                    self._feed(stream, report, compressed)
            case Started():
                self._note_start(report)
            case m.Found():
                self._announce(report)
            case m.Gone():
                self._forget(report.name)
            case Problem():
                self._note_problem(report)
            case m.Synced() | m.Fetched() | m.ProbeAnswer():
                self._answer(report)
            case _:
                self.news.append(report)
        if self._lost and self._rescanned and not self._stale:
            self._recover()

    def replay(self) -> None:
        """About one chunk from the cache: of the files in view first, and of those the smallest."""
        room = m.CHUNK_BYTES
        waiting = self.replaying
        for name in sorted(
            waiting, key=lambda name: (name not in self._preferred, waiting[name].cached_left)
        ):
            stream = waiting[name]
            while stream.cached_left and (chunk := stream.replay()):
                self.news.append(chunk)
                room -= len(chunk.data)
                if room <= 0 and stream.cached_left:
                    return
            del waiting[name]
            self.orders.append(Proceed(name) if stream.copy.length else stream.resume(next(self._tickets)))
            if room <= 0:
                return

    def lose_link(self, why: str) -> None:
        self._lost, self._rescanned = why, False
        self._unseen, self._stale = set(self._heads), set(self.streams)
        self._old_problems.update(self._problems)
        self.replaying.clear()
        self.orders = [m.Sync(_RESCAN)]
        self._give_up_on_answers()

    def close(self) -> None:
        for stream in self.streams.values():
            stream.copy.flush()

    def _follow(self, request: m.Follow) -> None:
        if request.name in self._heads and request.name not in self.streams:
            stream = Stream(request, self._cache.copy(request.framing, request.name))
            self.streams[request.name] = stream
            if request.name not in self._unseen:
                self.orders.append(stream.resume(next(self._tickets)))

    def _drop(self, name: str) -> Stream | None:
        self._stale.discard(name)
        self.replaying.pop(name, None)
        return self.streams.pop(name, None)

    def _note_start(self, answer: Started) -> None:
        if stream := self.streams.get(answer.name):
            stream.started = stream.ticket == answer.ticket
        else:
            self.orders.append(m.Unfollow(answer.name))  # our request crossed the news that it was replaced

    def _feed(self, stream: Stream, report: m.Chunk | m.Preview | Verified, compressed: bytes) -> None:
        if isinstance(report, m.Chunk):
            stream.take_chunk(report, compressed)
            self.news.append(report)
            self._stale.discard(report.name)
        elif isinstance(report, m.Preview):
            if stream.take_preview(report):
                self.news.append(report)
        elif report.same:
            stream.take_verdict(report)
            if stream.cached_left:
                self.replaying[report.name] = stream
            else:
                self.orders.append(Proceed(report.name))
            if stream.cached_left or not stream.left:
                self._stale.discard(report.name)

    def _announce(self, found: m.Found) -> None:
        name, told = found.name, self._heads.get(found.name)
        if name in self._unseen and told and (stream := self.streams.get(name)):
            self._unseen.remove(name)
            if stream.is_whole or zlib.crc32(found.data[: told[0]]) == told[1]:
                self.orders.append(stream.resume(next(self._tickets)))
                return
            self._forget(name)
        self._unseen.discard(name)
        head = len(found.data), zlib.crc32(found.data)
        if name not in self.streams and head != self._heads.get(name):
            self._heads[name] = head
            self.news.append(found)

    def _forget(self, name: str) -> None:
        self._unseen.discard(name)
        self._standing.pop(name, None)
        if stream := self._drop(name):
            stream.copy.discard()
        if self._heads.pop(name, None):
            self.news.append(m.Gone(name))

    def _note_problem(self, problem: Problem) -> None:
        key = problem.name, problem.kind
        self._old_problems.pop(key, None)
        self._problems.pop(key, None)
        if problem.text:
            problem = self._problems[key] = problem._replace(text=f"{self._host}:{problem.text}")
            self._stale.discard(problem.name)
        self.news.append(problem)

    def _answer(self, answer: _Answer) -> None:
        if isinstance(answer, m.Synced) and answer.ticket == _RESCAN:
            self._finish_rescan()
        else:
            self._unanswered.pop(_subject(answer), None)
            self.news.append(answer)

    def _finish_rescan(self) -> None:
        """A followed file that the search passed over is asked for by name; if it is gone, that is told."""
        self._rescanned = True
        while self._unseen:
            if stream := self.streams.get(name := self._unseen.pop()):
                self.orders.append(stream.resume(next(self._tickets)))
            else:
                self._forget(name)

    def _give_up_on_answers(self) -> None:
        for blank in self._unanswered.values():
            self.news.append(blank if isinstance(blank, m.Synced) else blank._replace(error=self._lost))
        self._unanswered.clear()

    def _recover(self) -> None:
        """Only now are heartbeats and end records up to date. Any sooner, a live run could seem dead."""
        self._lost = ""
        self.orders.append(m.Prefer(list(self._preferred)))
        self.orders += [request for requests in self._standing.values() for request in requests.values()]
        for problem in list(self._old_problems.values()):
            self._note_problem(problem._replace(text=""))


def _blank_answer(request: m.Sync | m.Fetch | m.ProbeRequest) -> _Answer:
    if isinstance(request, m.ProbeRequest):
        return m.ProbeAnswer(request.probe, request.key, None)
    return m.Synced(request.ticket) if isinstance(request, m.Sync) else m.Fetched(request.ticket, "", b"")


def _subject(answer: _Answer) -> tuple[object, ...]:
    """What tells the answers to different requests apart."""
    return (answer.probe, answer.key) if isinstance(answer, m.ProbeAnswer) else (type(answer), answer.ticket)
