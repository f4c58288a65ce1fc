"""One followed remote file: how much of it the loader has, and where the rest comes from."""

import time
import zlib

from tuimon.sources.agent.protocol import Resume
from tuimon.sources.messages import Chunk, Follow, Preview
from tuimon.sources.ssh.cache import CachedFile


class RemoteFile:
    """The loader's place in a remote file. The cached part is given out once the agent has verified it."""

    def __init__(self, request: Follow, cached: CachedFile) -> None:
        self.ticket: int | None = None  # of the last `Resume`
        self.started = False  # it has been answered, so what comes now belongs to it
        self.size = 0
        self.cached = cached
        self.is_whole = request.framing == "whole"
        self._request = request
        self._blocks = cached.blocks()
        self._length = self._crc = self._previewed = 0
        self._previewing = request.preview
        self._written_at = 0.0
        self._cursor: object = None

    @property
    def cached_left(self) -> int:
        return max(0, self.cached.length - self._length)

    @property
    def left(self) -> int:
        return max(0, self.size - self._length)

    def resume(self, ticket: int) -> Resume:
        self.ticket, self.started = ticket, False
        offset, crc = (self.cached.length, self.cached.crc) if self.cached_left else (self._length, self._crc)
        name, framing, _, queries = self._request
        place = self._previewed, offset, crc
        return Resume(ticket, name, framing, self._previewing, *place, queries, self._cursor)

    def note_size(self, size: int, age: float) -> None:
        self.size, self._written_at = size, time.monotonic() - age

    def take_preview(self, preview: Preview) -> bool:
        """False for one that the cache has overtaken."""
        self._previewed = preview.end
        self.note_size(max(self.size, preview.end), preview.age)
        return self._previewing

    def take_chunk(self, chunk: Chunk, compressed: bytes) -> None:
        if self._request.framing == "database":  # its rows are not cached
            self._cursor = chunk.cursor
        elif not self.is_whole:
            self.cached.append(chunk.data, compressed)
            self._advance(chunk)

    def replay(self) -> Chunk | None:
        """The next cached chunk. None if the cache turns out to be damaged, when it is time to resume."""
        data = next(self._blocks, None)
        if data is None:
            self.cached.discard()
            return None
        left = max(self.size, self.cached.length) - self._length - len(data)
        chunk = Chunk(self._request.name, left, time.monotonic() - self._written_at, data)
        self._advance(chunk)
        return chunk

    def _advance(self, chunk: Chunk) -> None:
        self._length += len(chunk.data)
        self._crc = zlib.crc32(chunk.data, self._crc)
        self._previewing &= chunk.left > 0
