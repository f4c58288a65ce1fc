"""Which file or folder to look at next."""

from __future__ import annotations

import heapq
import math
import time
from itertools import count
from typing import Iterable

_TICK = 1 / 32
_SOONEST = 2 * _TICK
_LATEST = 1.0
_BACKOFF = 8  # a name waits for the time that it has been quiet, divided by this
# With many names both bounds stretch, which holds the looks a second near 2,000 when busy and 125 when idle.
_SOONEST_EACH = 0.0005
_LATEST_EACH = 0.008
_STRAY_EACH = 0.02
_LATEST_EVER = 60.0
_FEW_STRAYS = 200


class Schedule:
    """When each name is due for a look: soon after a change, then ever more rarely."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, str]] = []
        self._due: dict[str, float] = {}
        self._looked: dict[str, float] = {}
        self._strays: set[str] = set()
        self.changed: dict[str, float] = {}

    def looked(
        self, name: str, quiet_for: float | None, *, urgent: bool, stray: bool, cost: float = 0.0
    ) -> None:
        """`quiet_for` is the time since it changed, if this look showed that.

        An `urgent` name is looked at as often as if it were alone, but none sooner than after `cost` seconds.
        A `stray` one lies far from any log. Those share a budget of their own, so a dataset slows no run.
        """
        now = self._looked[name] = time.monotonic()
        if quiet_for is not None or name not in self.changed:
            self.changed[name] = now - (quiet_for or 0.0)
        (self._strays.add if stray else self._strays.discard)(name)
        if self.is_put_off(name):
            cost = max(cost, len(self._strays) * _STRAY_EACH)
        sharing = 0 if urgent else len(self.changed) - len(self._strays)
        latest = min(max(_LATEST, sharing * _LATEST_EACH), _LATEST_EVER)
        wait = max(
            min((now - self.changed[name]) / _BACKOFF, latest), _SOONEST, sharing * _SOONEST_EACH, cost
        )
        # Times on a shared grid let one waking serve many names.
        grid = min(2.0 ** math.floor(math.log2(wait)), _LATEST)
        self._set(name, math.floor((now + wait) / grid) * grid)

    def expect(self, name: str, *, after: str) -> None:
        """Another name has changed, so this one may too: look about once a second, then ever more rarely."""
        since = self.changed[after] - _BACKOFF * _LATEST
        if since > self.changed.get(name, math.inf):
            self.changed[name], now = since, time.monotonic()
            due = math.floor(now + (now - since) / _BACKOFF)
            if due < self._due.get(name, -math.inf):
                self._set(name, due)

    def is_put_off(self, name: str) -> bool:
        return name in self._strays and len(self._strays) > _FEW_STRAYS

    def hasten(self, name: str) -> None:
        """Look as soon as one tick has passed since the last look, so that a burst of writes is one chunk."""
        if name in self._due:
            due = self._looked[name] + _TICK
            if due < self._due[name]:
                self._set(name, due)

    def forget(self, name: str) -> None:
        self._strays.discard(name)
        for table in (self._due, self._looked, self.changed):
            table.pop(name, None)

    def pop_due(self, now: float) -> str | None:
        if self.next_due() > now:
            return None
        name = heapq.heappop(self._heap)[1]
        del self._due[name]
        return name

    def next_due(self) -> float:
        while self._heap and self._due.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def _set(self, name: str, due: float) -> None:
        if self._due.get(name) != due:
            self._due[name] = due
            heapq.heappush(self._heap, (due, name))


class Backlog:
    """A queue of names: by rank, the preferred ones first within a rank, and then in turn."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, bool, int, str]] = []
        self._names: set[str] = set()
        self._turns = count()
        self.preferred: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._heap)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def add(self, name: str, rank: int) -> None:
        if name not in self._names:
            self._names.add(name)
            heapq.heappush(self._heap, (rank, name not in self.preferred, next(self._turns), name))

    def pop(self) -> str:
        name = heapq.heappop(self._heap)[-1]
        self._names.remove(name)
        return name

    def prefer(self, names: Iterable[str]) -> None:
        self.preferred = set(names)
        self._heap = sorted(
            (rank, name not in self.preferred, turn, name) for rank, _, turn, name in self._heap
        )
