"""The remote end: a tailer behind standard input and output."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from io import BufferedReader
from queue import Empty, Queue
from typing import Any, get_args

from tuimon.sources.agent import wire
from tuimon.sources.agent.protocol import AgentRequest
from tuimon.sources.agent.tailer import Tailer

_KINDS = {kind.__name__: kind for kind in (*get_args(AgentRequest), wire.Hello, wire.Ack)}
_SMALLEST_WINDOW = 128 * 1024
_WINDOW_SECONDS = 0.4


class SendWindow:
    """The bytes under way. Only a moment's worth may be, so that new steps never queue behind history."""

    def __init__(self) -> None:
        self.under_way = 0
        self._acks: deque[tuple[float, int]] = deque()

    @property
    def is_open(self) -> bool:
        return self.under_way < max(_SMALLEST_WINDOW, sum(size for _, size in self._acks))

    def acknowledge(self, size: int) -> None:
        now = time.monotonic()
        self.under_way -= size
        self._acks.append((now, size))
        while self._acks[0][0] < now - _WINDOW_SECONDS:
            self._acks.popleft()


class Server:
    """The agent's process on a remote host. It exits when its input closes."""

    def __init__(self, stdin: BufferedReader) -> None:
        self._stdin = stdin
        self._tailer: Tailer | None = None
        # Not a SimpleQueue, whose `get` with a tiny time-out can block for ever on Python 3.8.
        self._requests: Queue[Any] = Queue()
        self._writing = threading.Lock()

    def run(self) -> None:
        # In threads, these go on while a file system hangs.
        for job in (self._listen, self._pulse):
            threading.Thread(target=job, daemon=True).start()
        try:
            self._serve(self._requests.get())
        except Exception as error:
            print(f"the reader failed: {error!r}", file=sys.stderr, flush=True)
            os._exit(1)

    def _serve(self, hello: wire.Hello) -> None:
        os.environ.update(hello.environment)
        tailer = self._tailer = Tailer(hello.path, hello.file_names, probes={})
        window, held = SendWindow(), set(hello.held)
        while True:
            patience = tailer.rest() if window.is_open else None
            with suppress(Empty):
                while True:
                    request, patience = self._requests.get(timeout=patience), 0
                    if isinstance(request, wire.Ack):
                        window.acknowledge(request.size)
                    else:
                        tailer.send(request)
            if window.is_open and (messages := tailer.poll()):
                packet = wire.pack(messages, held)
                window.under_way += len(packet)
                self._write(packet)

    def _listen(self) -> None:
        unpacker = wire.Unpacker()
        try:
            while data := self._stdin.read1():
                for packet in unpacker.feed(data):
                    for packed in packet.messages:
                        self._requests.put(_KINDS[packed.kind](**packed.fields))
        finally:
            if self._tailer:
                self._tailer.close()
            os._exit(0)

    def _pulse(self) -> None:
        while True:
            self._write(wire.pack([]))
            time.sleep(wire.PULSE_SECONDS)

    def _write(self, packet: bytes) -> None:
        with self._writing:
            sys.stdout.buffer.write(packet)
            sys.stdout.buffer.flush()
