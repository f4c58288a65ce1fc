"""Notices that a growing file was rewritten."""

from __future__ import annotations

import os
import zlib
from collections import deque

from tuimon.sources.agent.follow.files import ReplacedError
from tuimon.sources.agent.limits import MIB

_MARK_BYTES = 1024
_MOST_HOLES = 8  # the newest stretches of zeros, which NFS may yet fill
_CHECK_BYTES = 4 * MIB


class ReadPrefix:
    """What has been read of a file. Marks are compared at every look, and its checksum when in doubt."""

    def __init__(self, length: int = 0, crc: int = 0) -> None:
        self.length = length
        self._crc = crc
        self._first = self._last = b""
        self._holes: deque[tuple[int, bytes]] = deque(maxlen=_MOST_HOLES)
        self._checked: tuple[int, int] | None = None  # how far a full check has come, and its CRC so far
        self.doubt()

    @property
    def in_doubt(self) -> bool:
        return self._checked is not None

    def doubt(self) -> None:
        self._checked = (0, 0) if self.length else None

    def extend(self, data: bytes) -> None:
        self._mark(data)
        self._crc = zlib.crc32(data, self._crc)
        self.length += len(data)

    def mark_hole(self, offset: int, zeros: bytes) -> None:
        self._holes.append((offset, zeros))

    def has_more(self, descriptor: int) -> bool:
        """Asks the content and not `stat`, which may be stale."""
        data = os.pread(descriptor, len(self._last) + 1, self.length - len(self._last))
        if not data.startswith(self._last):
            raise ReplacedError
        return len(data) > len(self._last)

    def compare_marks(self, descriptor: int) -> None:
        for offset, mark in ((0, self._first), *self._holes):
            if os.pread(descriptor, len(mark), offset) != mark:
                raise ReplacedError

    def check_some(self, descriptor: int) -> None:
        """One slice of the full check."""
        assert self._checked is not None
        offset, crc = self._checked
        data = os.pread(descriptor, min(_CHECK_BYTES, self.length - offset), offset)
        if offset == 0:
            self._first = self._last = b""
        self._mark(data)
        offset, crc = offset + len(data), zlib.crc32(data, crc)
        if not data or (offset == self.length and crc != self._crc):
            raise ReplacedError
        self._checked = (offset, crc) if offset < self.length else None

    def _mark(self, data: bytes) -> None:
        self._first += data[: _MARK_BYTES - len(self._first)]
        self._last = (self._last + data[-_MARK_BYTES:])[-_MARK_BYTES:]
