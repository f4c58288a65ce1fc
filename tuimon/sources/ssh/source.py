"""A remote path as a source: keeps a link up, and says so when there is none."""

from __future__ import annotations

import math
import shutil
import time
from collections.abc import Callable, Sequence
from typing import Literal, cast, get_args

import msgspec

from tuimon.model.problem import Problem
from tuimon.sources import messages as m
from tuimon.sources.agent import wire
from tuimon.sources.agent.outbox import Report
from tuimon.sources.ssh import failures
from tuimon.sources.ssh.cache import Cache
from tuimon.sources.ssh.failures import Failure
from tuimon.sources.ssh.head_cache import Pieces
from tuimon.sources.ssh.link import Link
from tuimon.sources.ssh.program import command, opening
from tuimon.sources.ssh.session import Mirror

SILENT_SECONDS = 3 * wire.PULSE_SECONDS  # then it shows as disconnected, though the link may yet come back
GIVE_UP_SECONDS = 15.0  # more of that silence, before the link is replaced
_RETRY_SECONDS = (0.5, 10.0)  # at first and at most
_RETRY_LOGIN_SECONDS = 120.0
_ACK_BYTES = 32 * 1024

_KINDS = {kind.__name__: kind for kind in get_args(Report)}


class RemoteSource:
    def __init__(
        self,
        path: str,
        host: str,
        remote_path: str,
        file_names: Sequence[str],
        ssh: list[str],
        wake: Callable[[], None],
        *,
        live: bool,
    ) -> None:
        self.path = path
        self.host: str | None = host
        self._destination = host
        self._remote_path = remote_path
        self._file_names = list(file_names)
        self._ssh = ssh
        self._wake = wake
        self.live = live
        cache = Cache(host)
        self._mirror = Mirror(host, cache)
        self._pieces = Pieces(cache, remote_path)
        self._link: Link | None = None
        self._unacknowledged = 0
        self._has_worked = False
        self._failure: Failure | None = None  # of the last link
        self._problem: Problem | None = None
        self._retry_at = 0.0
        self._retry_wait = _RETRY_SECONDS[0]
        self._silent_since: float | None = None
        self._doubt_until = 0.0

    def connect(self) -> Link:
        # A ControlMaster goes on holding a connection that has died in silence.
        shared = self._failure is not failures.SILENT
        link = self._link = Link(command(self._ssh, self._destination, shared=shared), self._wake)
        link.send(
            opening() + wire.pack([wire.Hello(self._remote_path, self._file_names, list(self._pieces.held))])
        )
        self._unacknowledged, self._silent_since = 0, None
        self._send_orders()
        return link

    def send(self, request: m.Request) -> None:
        self._mirror.ask(request)

    def poll(self) -> list[m.Message]:
        if self._link is None and time.monotonic() >= self._retry_at:
            self.connect()
        self._send_orders()
        if self._link and (failure := self._receive(self._link) or self._check(self._link)):
            self._lose(self._link, failure)
        self._mirror.replay()
        self._send_orders()
        news, self._mirror.news = self._mirror.news, []
        return m.with_old_answers(news)

    def rest(self) -> float:
        mirror, link = self._mirror, self._link
        if mirror.news or mirror.replaying or (link and (link.packets or mirror.orders)):
            return 0.0
        return 1.0 if link else min(1.0, max(0.0, self._retry_at - time.monotonic()))

    def close(self) -> None:
        link, self._link, self._retry_at = self._link, None, math.inf
        if link and link.logged_in and self._silent_since is None:
            link.close()
        elif link:
            link.kill()
        self._mirror.close()
        self._pieces.save()

    def _send_orders(self) -> None:
        if self._link and self._mirror.orders:
            self._link.send(wire.pack(self._mirror.orders))
            self._mirror.orders = []

    def _receive(self, link: Link) -> Failure | None:
        before = len(self._mirror.news)
        while link.packets and len(self._mirror.news) == before:
            packet = link.packets.popleft()
            try:
                for entry in packet.entries:
                    self._take(entry)
            except wire.WireError:
                return failures.GARBLED
            self._unacknowledged += packet.size
        if self._unacknowledged >= _ACK_BYTES:
            link.send(wire.pack([wire.Ack(self._unacknowledged)]))
            self._unacknowledged = 0
        return None

    def _take(self, entry: wire.Entry) -> None:
        try:
            compressed = self._pieces.held[entry.body] if isinstance(entry.body, str) else entry.body
            kind, fields = _KINDS[entry.kind], {**entry.fields, "data": wire.expand(compressed)}
            report = cast("Report", msgspec.convert([fields[name] for name in kind._fields], kind))
        except (KeyError, msgspec.ValidationError) as error:
            raise wire.WireError from error
        self._mirror.take(report, compressed)
        if isinstance(report, m.Found | m.Chunk):
            stream = self._mirror.streams.get(report.name)
            if isinstance(report, m.Found) or (stream and stream.is_whole):
                self._pieces.keep(entry.kind, report.name, report.data, compressed)

    def _check(self, link: Link) -> Failure | None:
        ended = link.status  # read first: once it is set, no more packets come
        self._has_worked |= link.logged_in
        if link.garbled:
            return failures.GARBLED
        if ended is not None:
            return None if link.packets else self._explain(link, ended)
        if link.is_asking:
            return failures.unanswered(link.question)
        now = time.monotonic()
        if time.time() - link.heard_at > SILENT_SECONDS:
            return self._bear_silence(link, now)
        if self._silent_since is not None:
            # What was held up on the way needs a moment to arrive.
            self._silent_since, self._doubt_until = None, now + wire.PULSE_SECONDS * self.live
        if self._problem and link.logged_in and self._mirror.is_current and now >= self._doubt_until:
            self._mirror.news.append(self._problem._replace(text=""))
            self._problem, self._failure, self._retry_wait = None, None, _RETRY_SECONDS[0]
        return None

    def _bear_silence(self, link: Link, now: float) -> Failure | None:
        if self._silent_since is None:
            self._silent_since = now
            if self.live and not self._problem:
                self._complain("disconnected", f"{failures.SILENT.text}; waiting")
                if not link.logged_in:
                    self._mirror.lose_link(failures.SILENT.text)  # the other paths need not wait for this one
        # A link that has worked gets its time from now, since this machine may just have woken up.
        borne = now - self._silent_since if link.logged_in else time.time() - link.heard_at - SILENT_SECONDS
        return failures.SILENT if borne > GIVE_UP_SECONDS else None

    def _explain(self, link: Link, status: int) -> Failure:
        if not shutil.which(self._ssh[0]):
            return Failure(f"cannot run {self._ssh[0]}: no such program on this machine", lasting=True)
        return failures.ended(link.errors, status, logged_in=link.logged_in)

    def _lose(self, link: Link, failure: Failure) -> None:
        link.kill()
        self._link, self._failure = None, failure
        if failure.lasting and not self._has_worked:
            self._complain("refused", failure.text)
            self._retry_at = math.inf
        elif self.live:
            self._complain("disconnected", f"{failure.text}; trying again")
            self._retry_at = time.monotonic() + (
                _RETRY_LOGIN_SECONDS if failure.at_login else self._retry_wait
            )
            self._retry_wait = min(2 * self._retry_wait, _RETRY_SECONDS[1])
        else:
            self._complain("disconnected", failure.text)
            self._retry_at = math.inf
        self._mirror.lose_link(f"{self.path}: {failure.text}")

    def _complain(self, kind: Literal["refused", "disconnected"], text: str) -> None:
        state = "disconnected: " if self._has_worked else ""
        problem, told = Problem("", kind, f"{self.path}: {state}{text}"), self._problem
        if told and told.kind != kind:
            self._mirror.news.append(told._replace(text=""))
        if problem != told:
            self._mirror.news.append(problem)
        self._problem = problem
