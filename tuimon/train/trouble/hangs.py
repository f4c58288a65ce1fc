"""Notices that a run has fallen silent, and has its stacks recorded before a viewer calls it stalled."""

import _thread
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Protocol

from tuimon.host.signals import tolerate

# Each limit stays below its counterpart in analysis/health/silence.py.
LEAST_SILENCE_SECONDS = 30.0
STARTING_SILENCE_SECONDS = 300.0
_STARTING_ROWS = 3
_USUAL_FACTOR = 2  # times a pause that recurs
_ONE_OFF_FACTOR, _ONE_OFF_LIMIT = 1.5, 1500.0

_LOOK_SECONDS = 1.0
_CHECKS_IN_LEAST_SILENCE = 4  # how often a silence is judged again, and its stacks are renewed


class Watched(Protocol):
    """A writer, as the watch sees it."""

    def is_abandoned(self) -> bool:
        """Whether the script has dropped it without ever writing."""

    def activity(self) -> tuple[object, int]:
        """A value that changes with each row and batch, and the number of train rows."""

    def leader_is_silent(self) -> bool | None:
        """What the rank that writes the run says. None if that is this one, or if it says nothing."""

    def show_stacks(self) -> None: ...

    def withdraw_stacks(self) -> None: ...


class SilenceLimit:
    """How long a run may be silent, from its two longest pauses so far."""

    def __init__(self) -> None:
        self._rows = 0
        self._early: list[float] = []  # they may be compiling, so they count only until there are others
        self._later: list[float] = []

    def note_activity(self, pause: float, rows: int) -> None:
        if self._rows:
            pauses = self._early if self._rows < _STARTING_ROWS else self._later
            pauses[:] = sorted([*pauses, pause])[-2:]
        self._rows = rows

    @property
    def seconds(self) -> float:
        early = self._early if self._rows <= _STARTING_ROWS + 1 else []
        second, longest = sorted([0.0, 0.0, *early, *self._later])[-2:]
        least = STARTING_SILENCE_SECONDS if self._rows < _STARTING_ROWS else LEAST_SILENCE_SECONDS
        return max(least, min(_ONE_OFF_FACTOR * longest, _ONE_OFF_LIMIT), _USUAL_FACTOR * second)


class HangWatch:
    """The thread that watches one writer, from before its first row."""

    def __init__(self, watched: Watched) -> None:
        self._watched = watched
        self._running: tuple[int, SimpleQueue[None]] | None = None  # in which process, and how to stop it

    def start(self) -> None:
        if self._running and self._running[0] == os.getpid():
            return
        stop: SimpleQueue[None] = SimpleQueue()
        thread = threading.Thread(target=self._run, args=(stop,), name="tuimon-hangs", daemon=True)
        self._running = os.getpid(), stop
        with tolerate(RuntimeError):  # no thread can start while Python exits
            # `Thread.start` waits on an Event, which a signal handler's exception can leave locked.
            _thread.start_new_thread(_quietly, (thread.start,))

    def stop(self) -> None:
        if self._running and self._running[0] == os.getpid():
            self._running[1].put(None)
        self._running = None

    def _run(self, stop: SimpleQueue[None]) -> None:
        watched, limit = self._watched, SilenceLimit()
        seen, active_at, due = None, monotonic(), LEAST_SILENCE_SECONDS
        while _rests(stop) and not watched.is_abandoned():
            (activity, rows), silence = watched.activity(), monotonic() - active_at
            if activity != seen:
                limit.note_activity(silence, rows)
                seen, active_at, due = activity, monotonic(), LEAST_SILENCE_SECONDS
                watched.withdraw_stacks()
            elif silence >= due:
                # A rank that never logs cannot tell a hang by itself.
                is_hung = watched.leader_is_silent()
                if is_hung or (is_hung is None and silence >= limit.seconds):
                    _quietly(watched.show_stacks)
                else:
                    watched.withdraw_stacks()
                due = silence + LEAST_SILENCE_SECONDS / _CHECKS_IN_LEAST_SILENCE


def _rests(stop: SimpleQueue[None]) -> bool:
    """Wait for the next look. False once the watch is over."""
    try:
        stop.get(timeout=_LOOK_SECONDS)
    except Empty:
        return True
    return False


def _quietly(action: Callable[[], None]) -> None:
    with suppress(Exception):  # a traceback of ours must not land in the script's output
        action()
