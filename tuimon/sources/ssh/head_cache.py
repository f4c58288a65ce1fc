"""The heads of files, and the files that are read whole, from the last look at a path.

The remote side is told their digests, and sends a digest in place of data that has not changed.
"""

from __future__ import annotations

import msgspec

from tuimon.sources.agent import wire
from tuimon.sources.agent.limits import MIB
from tuimon.sources.ssh.cache import Cache

_MAX_BYTES = 64 * MIB


class HeadCache:
    def __init__(self, cache: Cache, path: str) -> None:
        self._cache = cache
        self._path = path
        self._seen: dict[tuple[str, str], tuple[str, bytes]] = {}
        self._size = 0
        try:
            stored = b"".join(cache.file("heads", path).blocks())
            self.held = msgspec.msgpack.decode(stored, type=dict[str, bytes])  # compressed, by digest
        except msgspec.DecodeError:
            self.held = {}

    def keep(self, kind: str, name: str, data: bytes, compressed: bytes) -> None:
        self._size -= len(self._seen.pop((kind, name), ("", b""))[1])
        if data and self._size + len(compressed) <= _MAX_BYTES:
            self._seen[kind, name] = wire.digest(data), compressed
            self._size += len(compressed)

    def save(self) -> None:
        seen = dict(self._seen.values())
        if not seen.keys() <= self.held.keys():
            self._cache.file("heads", self._path).discard()
            data = msgspec.msgpack.encode(seen)
            self._cache.file("heads", self._path).append(data, wire.compress(data, level=0))
