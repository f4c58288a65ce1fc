"""Passes the job's output on from its file, so that a reader who is slow or gone holds up nobody."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tuimon.launcher.signals import take_pending

_LOOK_SECONDS = 0.05
_BLOCK_BYTES = 16 * 1024
_PATIENCE_SECONDS = 10.0  # with a reader who takes nothing, once the job has ended


class Echo:
    """A thread that copies a growing file to standard output, from an offset on."""

    def __init__(self, output: Path, offset: int, caught_up: Callable[[], None] = lambda: None) -> None:
        self._caught_up = caught_up  # is called once, when what was there at first has been passed on
        self._output = output
        self._offset = offset
        self._is_complete = threading.Event()
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Wait for the rest to be passed on, unless the reader has stopped or a signal comes."""
        self._is_complete.set()
        offset, moved_at = self._offset, time.monotonic()
        while self._thread.is_alive() and time.monotonic() < moved_at + _PATIENCE_SECONDS:
            self._thread.join(_LOOK_SECONDS)
            if {signal.SIGINT, signal.SIGTERM} & set(take_pending()):
                return
            if offset != self._offset:
                offset, moved_at = self._offset, time.monotonic()

    def _copy(self) -> None:
        # After `stty tostop`, a write from the background would stop the whole group, and the job with it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        with suppress(OSError), open(self._output, "rb") as file:
            if os.path.sameopenfile(file.fileno(), 1):
                return
            self._copy_present(file.fileno())
            self._caught_up()
            is_last_look = False
            while not is_last_look:
                is_last_look = self._is_complete.wait(_LOOK_SECONDS)
                self._copy_present(file.fileno())

    def _copy_present(self, descriptor: int) -> None:
        size = os.fstat(descriptor).st_size
        if size < self._offset:  # someone has emptied the file
            self._offset = 0
        while self._offset < size and (data := os.pread(descriptor, _BLOCK_BYTES, self._offset)):
            try:
                self._offset += os.write(1, data)
            except BlockingIOError:
                select.select([], [1], [])
