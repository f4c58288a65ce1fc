"""The connection to a remote host."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from tuimon.sources.agent import wire

# ssh gets a terminal of its own, which opening makes the controlling one. So its questions, a jump host's
# too, can be noticed and put one at a time, and never land on the screen. A ControlMaster that persists
# must outlive that terminal's hang-up.
_ON_TERMINAL = 'trap "" HUP; true <>"$0"; exec "$@"'
_KEPT_BYTES = 16 * 1024


class Link:
    """One ssh process. Threads move its bytes, so that no caller waits for the network."""

    def __init__(self, command: list[str], wake: Callable[[], None]) -> None:
        self.packets: deque[wire.Packet] = deque()
        self.logged_in = False
        self.heard_at = time.time()  # unlike the monotonic clock, this one runs while a laptop sleeps
        self.errors = b""  # the end of its standard error
        self.question = b""  # the end of what it wrote on its terminal
        self.unshown: deque[bytes] = deque(maxlen=256)  # both of these, in order
        self.garbled = False
        self.status: int | None = None
        self._wake = wake
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()
        self._terminal, self._its_terminal = (open(end, "r+b", buffering=0) for end in os.openpty())  # noqa: SIM115
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _ON_TERMINAL, os.ttyname(self._its_terminal.fileno()), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        for job in (self._read, self._write):
            threading.Thread(target=job, name="tuimon-ssh", daemon=True).start()

    @property
    def is_settled(self) -> bool:
        return self.logged_in or self.status is not None

    @property
    def is_asking(self) -> bool:
        """A question leaves the cursor on its own line."""
        return not self.is_settled and bool(self.question.rpartition(b"\n")[2].strip())

    def send(self, data: bytes) -> None:
        self._outgoing.put(data)

    def type(self, keys: bytes) -> None:
        with suppress(OSError, ValueError):  # it has just ended
            self._terminal.write(keys)

    def close(self) -> None:
        """Let it end by itself: as a ControlMaster it may carry the user's other sessions."""
        self._outgoing.put(b"")

    def kill(self) -> None:
        if self.status is None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGTERM)
        self.close()

    def _write(self) -> None:
        stdin = self._process.stdin
        assert stdin
        with suppress(OSError), stdin:
            while data := self._outgoing.get():
                stdin.write(data)
                stdin.flush()

    def _read(self) -> None:
        stdout, stderr = self._process.stdout, self._process.stderr
        assert stdout
        assert stderr
        unpacker = wire.Unpacker()
        with stdout, stderr, self._terminal, self._its_terminal, selectors.DefaultSelector() as selector:
            selector.register(stdout, selectors.EVENT_READ, lambda data: self._take_output(unpacker, data))
            selector.register(stderr, selectors.EVENT_READ, self._take_errors)
            selector.register(self._terminal, selectors.EVENT_READ, self._take_question)
            while stdout in selector.get_map():
                ready = [key for key, _ in selector.select()]
                # A banner comes before a question, but the echo of an answer before what it leads to.
                order: list[object] = [stderr, stdout]
                order.insert(0 if self.is_asking else len(order), self._terminal)
                for key in sorted(ready, key=lambda key: order.index(key.fileobj)):
                    if data := _read_some(key.fd):
                        key.data(data)
                    else:
                        selector.unregister(key.fileobj)
            status = self._process.wait()
            os.set_blocking(stderr.fileno(), False)  # a ControlMaster may hold it open
            self._take_errors(_read_some(stderr.fileno()))
        self.status = status
        self._wake()

    def _take_output(self, unpacker: wire.Unpacker, data: bytes) -> None:
        if self.garbled:
            return
        try:
            packets = unpacker.feed(data)
        except wire.PacketError:
            self.garbled = True
            self._wake()
            return
        if packets or self.logged_in:
            self.heard_at = time.time()
        if packets and not self.logged_in:
            self.logged_in, self.errors = True, b""
        if filled := [packet for packet in packets if packet.messages]:
            self.packets += filled
            self._wake()

    def _take_errors(self, data: bytes) -> None:
        self.errors = (self.errors + data)[-_KEPT_BYTES:]
        self.unshown.append(data[-_KEPT_BYTES:])

    def _take_question(self, data: bytes) -> None:
        self.unshown.append(data)
        self.question = (self.question + data)[-_KEPT_BYTES:]
        self._wake()


def _read_some(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 1024 * 1024)
    except OSError:
        return b""
