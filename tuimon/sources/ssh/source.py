"""A path on another machine."""

import math
import os
import shutil
import time
from collections.abc import Callable, Sequence
from typing import cast, get_args

import msgspec

from tuimon.model.problem import ProblemKind
from tuimon.sources import messages as m
from tuimon.sources.agent import wire
from tuimon.sources.agent.protocol import AgentMessage
from tuimon.sources.ssh import failures
from tuimon.sources.ssh.cache import Cache, HeadCache
from tuimon.sources.ssh.failures import LinkFailure
from tuimon.sources.ssh.link import Link
from tuimon.sources.ssh.program import command, opening
from tuimon.sources.ssh.session import Session

SILENT_SECONDS = 3 * wire.PULSE_SECONDS  # then it shows as disconnected, though the link may yet come back
GIVE_UP_SECONDS = 15.0  # more of that silence, before the link is replaced
_RETRY_SECONDS = (0.5, 10.0)  # at first and at most
_RETRY_LOGIN_SECONDS = 120.0
_ACK_BYTES = 32 * 1024
_PASSED_ON = ("TUIMON_GPUS",)  # of the environment

_KINDS = {kind.__name__: kind for kind in get_args(AgentMessage)}


class RemoteSource:
    """A `Source` that keeps a link to an agent up, and says so when there is none."""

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
        self._ssh = ssh
        self._wake = wake
        self.live = live
        cache = Cache(host)
        self._session = Session(host, cache)
        self._outbox = self._session.to_loader
        self._head_cache = HeadCache(cache, remote_path)
        settings = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self._hello = wire.Hello(remote_path, list(file_names), list(self._head_cache.held), settings)
        self._link: Link | None = None
        self._unacknowledged = 0
        self._has_worked = False
        self._failure: LinkFailure | None = None  # of the last link
        self._retry_at = 0.0
        self._retry_wait = _RETRY_SECONDS[0]
        self._silent_since: float | None = None
        self._doubt_until = 0.0

    def connect(self) -> Link:
        # A ControlMaster goes on holding a connection that has died in silence.
        shared = self._failure is not failures.SILENT
        link = self._link = Link(command(self._ssh, self._destination, shared=shared), self._wake)
        link.send(opening() + wire.pack([self._hello]))
        self._unacknowledged, self._silent_since = 0, None
        self._send_requests()
        return link

    def send(self, request: m.Request) -> None:
        self._session.ask(request)

    def poll(self) -> list[m.Message]:
        if self._link is None and time.monotonic() >= self._retry_at:
            self.connect()
        self._send_requests()
        if self._link and (failure := self._receive(self._link) or self._check(self._link)):
            self._lose(self._link, failure)
        self._session.replay()
        self._send_requests()
        return cast("list[m.Message]", self._outbox.take())  # the session keeps the others to itself

    def rest(self) -> float:
        session, link = self._session, self._link
        if self._outbox.size or session.replaying or (link and (link.packets or session.to_agent)):
            return 0.0
        return 1.0 if link else min(1.0, max(0.0, self._retry_at - time.monotonic()))

    def close(self) -> None:
        link, self._link, self._retry_at = self._link, None, math.inf
        if link and link.logged_in and self._silent_since is None:
            link.close()
        elif link:
            link.kill()
        self._session.close()
        self._head_cache.save()

    def _send_requests(self) -> None:
        if self._link and self._session.to_agent:
            self._link.send(wire.pack(self._session.to_agent))
            self._session.to_agent = []

    def _receive(self, link: Link) -> LinkFailure | None:
        before = self._outbox.size
        while link.packets and self._outbox.size == before:
            packet = link.packets.popleft()
            try:
                for packed in packet.messages:
                    self._take(packed)
            except wire.PacketError:
                return failures.GARBLED
            self._unacknowledged += packet.size
        if self._unacknowledged >= _ACK_BYTES:
            link.send(wire.pack([wire.Ack(self._unacknowledged)]))
            self._unacknowledged = 0
        return None

    def _take(self, packed: wire.PackedMessage) -> None:
        try:
            compressed = self._head_cache.held[packed.body] if isinstance(packed.body, str) else packed.body
            kind, fields = _KINDS[packed.kind], {**packed.fields, "data": wire.expand(compressed)}
            message = cast("AgentMessage", msgspec.convert([fields[name] for name in kind._fields], kind))
        except (KeyError, msgspec.ValidationError) as error:
            raise wire.PacketError from error
        self._session.take(message, compressed)
        if isinstance(message, m.Found | m.Chunk):
            file = self._session.files.get(message.name)
            if isinstance(message, m.Found) or (file and file.is_whole):
                self._head_cache.keep(packed.kind, message.name, message.data, compressed)

    def _check(self, link: Link) -> LinkFailure | None:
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
            self._silent_since, self._doubt_until = None, (now + wire.PULSE_SECONDS if self.live else now)
        if self._outbox.problems and link.logged_in and self._session.is_current and now >= self._doubt_until:
            self._outbox.withdraw("")
            self._failure, self._retry_wait = None, _RETRY_SECONDS[0]
        return None

    def _bear_silence(self, link: Link, now: float) -> LinkFailure | None:
        if self._silent_since is None:
            self._silent_since = now
            if self.live and not self._outbox.problems:
                self._report_problem("disconnected", f"{failures.SILENT.text}; waiting")
                if not link.logged_in:
                    # The other paths need not wait for this one.
                    self._session.lose_link(failures.SILENT.text)
        # A link that has worked gets its time from now, since this machine may just have woken up.
        borne = now - self._silent_since if link.logged_in else time.time() - link.heard_at - SILENT_SECONDS
        return failures.SILENT if borne > GIVE_UP_SECONDS else None

    def _explain(self, link: Link, status: int) -> LinkFailure:
        if not shutil.which(self._ssh[0]):
            return LinkFailure(f"cannot run {self._ssh[0]}: no such program on this machine")
        return failures.ended(link.errors, status, logged_in=link.logged_in)

    def _lose(self, link: Link, failure: LinkFailure) -> None:
        link.kill()
        self._link, self._failure = None, failure
        if failure.lasting and not self._has_worked:
            self._report_problem("refused", failure.text)
            self._retry_at = math.inf
        elif self.live:
            self._report_problem("disconnected", f"{failure.text}; trying again")
            self._retry_at = time.monotonic() + (
                _RETRY_LOGIN_SECONDS if failure.at_login else self._retry_wait
            )
            self._retry_wait = min(2 * self._retry_wait, _RETRY_SECONDS[1])
        else:
            self._report_problem("disconnected", failure.text)
            self._retry_at = math.inf
        self._session.lose_link(f"{self.path}: {failure.text}")

    def _report_problem(self, kind: ProblemKind, text: str) -> None:
        state = "disconnected: " if self._has_worked else ""
        self._outbox.report_problem("", kind, f"{self.path}: {state}{text}")
