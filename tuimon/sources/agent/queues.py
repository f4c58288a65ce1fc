"""Work that waits its turn, and messages that wait for work."""

from __future__ import annotations

import heapq
from itertools import count
from typing import Iterable

from tuimon.sources.agent.follow.readers import FileReader
from tuimon.sources.messages import Message


class Backlog:
    """Names by rank, the preferred ones first within a rank, and then in turn."""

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


class HeldMessage:
    """A message that is held back until some files are read up to the size they have at their next look."""

    def __init__(self, message: Message, names: Iterable[str]) -> None:
        self.message = message
        self.owed: dict[str, int | None] = dict.fromkeys(names)

    def note(self, name: str, reader: FileReader | None) -> None:
        """No reader means that there is nothing to wait for."""
        if name in self.owed:
            size = self.owed[name]
            if reader:
                size = self.owed[name] = reader.size if size is None else min(size, reader.size)
            if reader is None or reader.has_read(size or 0):
                del self.owed[name]
