"""The ways to look at a plain file: its head, its growing end, or all of it."""

from __future__ import annotations

import os
import time
import zlib
from functools import partial
from typing import Union

from tuimon.sources.agent import limits
from tuimon.sources.agent.follow.files import ReplacedError, TooLargeError, age
from tuimon.sources.agent.follow.prefix import ReadPrefix
from tuimon.sources.agent.follow.preview import sketch
from tuimon.sources.agent.follow.sqlite import DatabaseVersion, column_list
from tuimon.sources.agent.protocol import Resume, Verified
from tuimon.sources.messages import CHUNK_BYTES, HEAD_BYTES, SQLITE_MARK, Chunk, Found, Preview

ReaderMessage = Union[Found, Preview, Chunk, Verified]

_SETTLED_SECONDS = 120.0  # NUL bytes in a file that is older than this are there to stay
_HOLE, _NEWEST_BYTES = bytes(16), 4 * CHUNK_BYTES  # in records: what looks like a hole, and where
_PREVIEW_SECONDS = 0.2
_QUICK_REPLAY_BYTES = 16 * limits.MIB  # a viewer reads this from its cache about as fast as a preview


class FileReader:
    """Reads one file a slice at a time, and knows its size and age at the last look."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.size = 0
        self.age = 0.0
        self.busy = False  # another look would get further at once

    def look(self, descriptor: int) -> list[ReaderMessage]:
        raise NotImplementedError

    def has_read(self, size: int) -> bool:
        return True

    def _stat(self, descriptor: int) -> tuple[int, int, int]:
        status = os.fstat(descriptor)
        self.size, self.age = status.st_size, age(status)
        return status.st_ino, status.st_size, status.st_mtime_ns


class HeadReader(FileReader):
    """Announces a file that is not followed, and again whenever its first bytes change."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.length = 0
        self.crc: int | None = None
        self._database: tuple[DatabaseVersion, bytes] | None = None  # and its columns at that version

    def look(self, descriptor: int) -> list[ReaderMessage]:
        data = os.pread(descriptor, HEAD_BYTES, 0)
        if data.startswith(SQLITE_MARK):
            data = self._columns(descriptor)
        self._stat(descriptor)
        told = self.length, self.crc
        self.length, self.crc = len(data), zlib.crc32(data)
        found = Found(self.name, max(self.size, len(data)), data, self.age)
        return [] if told == (self.length, self.crc) else [found]

    def _columns(self, descriptor: int) -> bytes:
        version = DatabaseVersion.of(self.name, descriptor)
        if self._database is None or self._database[0] != version:
            self._database = version, column_list(self.name, descriptor)
        return self._database[1]

    def confirm(self, descriptor: int) -> None:
        """The loader chose its parser by the head, so that must still be there when following begins."""
        if self.crc is not None and zlib.crc32(os.pread(descriptor, self.length, 0)) != self.crc:
            raise ReplacedError


class WholeReader(FileReader):
    """Sends all of a file whenever it changes."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._version: tuple[int, int, int] | None = None
        self._told: tuple[int, int] | None = None

    def look(self, descriptor: int) -> list[ReaderMessage]:
        version = self._stat(descriptor)
        if self.size > limits.MAX_WHOLE_BYTES:
            raise TooLargeError(
                f"over the limit of {limits.MAX_WHOLE_BYTES // limits.MIB} MiB for a file that is read whole"
            )
        # A small file is read regardless, as it can be rewritten within one tick of the file system's clock.
        if version == self._version and self.size > HEAD_BYTES:
            return []
        data = os.pread(descriptor, min(self.size + HEAD_BYTES, limits.MAX_WHOLE_BYTES), 0)
        told, self._told, self._version = self._told, (len(data), zlib.crc32(data)), version
        return [] if told == self._told else [Chunk(self.name, 0, self.age, data)]


class GrowingReader(FileReader):
    """Sends what is appended to a file. One that is resumed is verified, then `held` until `Proceed`."""

    def __init__(self, request: Resume, head: HeadReader | None) -> None:
        super().__init__(request.name)
        self.held = self.unverified = request.offset > 0
        self._framing = request.framing
        self._head = head
        self._prefix = ReadPrefix(request.offset, request.crc)
        self._previewed = request.previewed if request.preview and request.framing != "bytes" else None
        self._preview_due = 0.0
        self._told = request.offset > 0
        self._version: tuple[int, int, int] | None = None
        self._touched = False
        self._nul_wait = (0.0, 0)  # when the wait for NUL bytes ends, and the size that it is for

    @property
    def is_previewed(self) -> bool:
        return self._previewed is not None and self._preview_due > 0

    def look_ahead(self, descriptor: int) -> list[ReaderMessage]:
        self._compare(descriptor)
        return self._preview(descriptor)

    def has_read(self, size: int) -> bool:
        return self._prefix.length >= size and self._told and not (self._prefix.in_doubt or self.held)

    def look(self, descriptor: int) -> list[ReaderMessage]:
        if self._head:
            self._head.confirm(descriptor)
            self._head = None
        more = self._compare(descriptor)
        first = not self._preview_due
        messages = self._preview(descriptor)
        self.busy = True
        if first and messages:
            return messages
        if self._prefix.in_doubt:
            self._prefix.check_some(descriptor)
        elif self.unverified:
            self.unverified = False
            messages.append(Verified(self.name, True, self.size, self.age))
        elif self.held or (self._told and not more):
            self.busy = False
            if not self.held:
                self._previewed = None
        else:
            messages += self._read(descriptor)
        return messages

    def _compare(self, descriptor: int) -> bool:
        """Make sure that this is still the file that was read, and say whether it has more."""
        before, self._version = self._version, self._stat(descriptor)
        if before and before[0] != self._version[0]:
            self._prefix.doubt()  # rsync puts a new file in its place, which mostly begins like the old one
        if self._prefix.in_doubt:
            return False
        more = self._prefix.has_more(descriptor)
        if not more:
            self.size = self._prefix.length
        if more or before != self._version:
            self._prefix.compare_marks(descriptor)
        # Written to without growing. An append looks like that half-way, so it must last for two looks.
        touched, self._touched = self._touched, not more and before not in (None, self._version)
        if touched and not more:
            self._touched = False
            self._prefix.doubt()
        return more

    def _preview(self, descriptor: int) -> list[ReaderMessage]:
        first = not self._preview_due
        if self._previewed is None or time.monotonic() < self._preview_due:
            return []
        unread = self.size - self._prefix.length
        if not self._previewed and unread <= limits.PREVIEW_ABOVE_BYTES and self.size <= _QUICK_REPLAY_BYTES:
            self._previewed = None
            return []
        data, self._previewed = sketch(
            partial(os.pread, descriptor), self._framing, self._previewed, self.size
        )
        self._preview_due = time.monotonic() + _PREVIEW_SECONDS
        return [Preview(self.name, self.age, data, self._previewed)] if data or first else []

    def _read(self, descriptor: int) -> list[ReaderMessage]:
        offset = self._prefix.length
        data = os.pread(descriptor, CHUNK_BYTES, offset)
        self._version = self._stat(descriptor)
        self.size = max(self.size, offset + len(data)) if data else offset
        usable = self._before_holes(data, offset)
        self.busy = len(usable) == len(data) and offset + len(data) < self.size
        if not usable and (self._told or data):
            return []
        self._told = True
        self._prefix.extend(usable)
        left = self.size - self._prefix.length
        if not left:
            self._previewed = None
        return [Chunk(self.name, left, self.age, usable)]

    def _before_holes(self, data: bytes, offset: int) -> bytes:
        """NFS shows NUL bytes where data has yet to arrive: wait a while, then pass them but keep watch."""
        if self._framing != "lines":
            # Zeros are ordinary in records, so there is no waiting, and only the newest are suspect.
            if self.size - offset <= _NEWEST_BYTES:
                for hole in {data.find(_HOLE), data.rfind(_HOLE)} - {-1}:
                    self._prefix.mark_hole(offset + hole, _HOLE)
            return data
        hole = data.find(b"\0")
        if hole < 0:
            return data
        if offset + hole >= self._nul_wait[1]:
            self._nul_wait = time.monotonic() + limits.NUL_WAIT_SECONDS, self.size
        if self.age < _SETTLED_SECONDS and time.monotonic() < self._nul_wait[0]:
            return data[:hole]
        for place in {hole, data.rfind(b"\0")}:
            self._prefix.mark_hole(offset + place, b"\0")
        return data
