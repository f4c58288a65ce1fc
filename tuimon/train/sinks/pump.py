"""Feeds one sink from a thread of its own, so that it can neither stall nor end the training."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from time import monotonic
from typing import Any

from tuimon.host.signals import tolerate
from tuimon.train.notices import Notices, error_text, say
from tuimon.train.sinks.sink import BuiltInSink, LoggedMedia, Row, RunInfo, Sink

MOST_WAITING_BYTES = 128 * 1024 * 1024
_ROW_BYTES, _VALUE_BYTES, _HISTOGRAM_BYTES = 300, 60, 4000  # roughly, in memory


class Pump:
    """A bounded queue to one sink, and the thread that empties it."""

    def __init__(self, sink: Sink, run: RunInfo) -> None:
        self._sink = sink
        self._built_in = sink if isinstance(sink, BuiltInSink) else None
        self._name = f"the {type(sink).__name__} sink"
        self._notices = Notices()
        self._queue: SimpleQueue[Row | LoggedMedia | None] = SimpleQueue()
        # Two counters, each with one thread that writes it.
        self._bytes_put = self._bytes_taken = 0
        self._thread = threading.Thread(target=self._run, args=(run,), name="tuimon-sink", daemon=True)
        self._started = threading.Event()
        with tolerate(RuntimeError):  # no thread can start while Python exits
            self._thread.start()
            if self._built_in:
                # Python waits for this before any exit handler, so a library that the sink is still
                # starting cannot shut itself down first.
                limit = [self._built_in.closing_seconds]
                threading.Thread(target=self._started.wait, args=limit, daemon=False).start()

    def put(self, item: Row | LoggedMedia) -> None:
        if self._bytes_put - self._bytes_taken > MOST_WAITING_BYTES:
            self._notices.once("slow", f"{self._name} is too slow and misses rows; the run's files have all")
        else:
            self._bytes_put += _size(item)
            self._queue.put(item)

    def stop(self) -> None:
        self._queue.put(None)

    def wait(self, since: float) -> None:
        seconds = (self._built_in or BuiltInSink).closing_seconds
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(max(0.0, since + seconds - monotonic()))
            if self._thread.is_alive():
                say(f"{self._name} has not finished after {seconds:g} s; going on without it")

    def _run(self, run: RunInfo) -> None:
        works = self._built_in is None or self._attempt(self._built_in.start, run)
        self._started.set()
        while (item := self._queue.get()) is not None:
            if works:
                self._hand_over(item)
            self._bytes_taken += _size(item)
        if works:
            self._attempt(self._sink.close)

    def _hand_over(self, item: Row | LoggedMedia) -> None:
        if isinstance(item, Row):
            self._attempt(self._sink.write, item)
        elif self._built_in:
            self._attempt(self._built_in.write_media, item)
        if self._built_in and self._queue.empty():
            self._attempt(self._built_in.flush)

    def _attempt(self, method: Callable[..., None], *arguments: Any) -> bool:
        try:
            method(*arguments)
        except (Exception, SystemExit) as error:
            self._notices.once("broken", f"{self._name} failed, and training goes on: {error_text(error)}")
            return False
        return True


def _size(item: Row | LoggedMedia) -> int:
    if isinstance(item, Row):
        return _ROW_BYTES + _VALUE_BYTES * len(item.values)
    return _HISTOGRAM_BYTES if item.kind == "histogram" else len(item.content)
