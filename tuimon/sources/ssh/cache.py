"""What came from remote hosts, kept compressed on this machine.

Files are named by a hash, so no name from a remote host is ever a path here. A cache that is full, damaged
or cannot be written costs only time.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
from platformdirs import user_cache_path

from tuimon.sources.agent import wire
from tuimon.sources.agent.limits import MIB

MAX_BYTES = 2048 * MIB
_MAX_HEAD_BYTES = 64 * MIB  # for one path
_MEASURE_EVERY = 32 * MIB  # other viewers write here too

_HEADER = struct.Struct("<8sQIQ")
_BLOCK = struct.Struct("<II")  # its compressed size, and the CRC-32 of the remote file up to its end
_GATHER_BYTES = 32 * 1024  # a block for each row would be large and slow to read


class Cache:
    """The cache folder as one host uses it, and the room that is known to be left there."""

    def __init__(self, host: str) -> None:
        self._folder = user_cache_path("tuimon") / "ssh"
        self._host = host
        self._opened = time.time()
        self._room = 0
        self._full = False

    def file(self, kind: str, name: str) -> CachedFile:
        key = ascii((self._host, kind, name)).encode()
        return CachedFile(self, self._folder / hashlib.sha256(key).hexdigest()[:32])

    def reserve(self, size: int) -> bool:
        if size > self._room and not self._full:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            wanted = max(size, min(_MEASURE_EVERY, MAX_BYTES // 8))
            self._room = min(self._make_room(wanted), wanted)
            self._full = size > self._room
        self._room -= size
        return not self._full

    def _make_room(self, wanted: int) -> int:
        """Delete what was used longest ago, but nothing that is in use now. Returns the room there is."""
        files = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        room = MAX_BYTES - sum(size for _, size, _ in files)
        for used, size, path in sorted(files):
            if room >= wanted or used >= self._opened:
                break
            path.unlink(missing_ok=True)
            room += size
        return room


class _CacheHeader(NamedTuple):
    """The start of a cached file: how much of the remote one its blocks hold."""

    edition: bytes = b""  # random, so that a copy which another viewer began anew is told apart
    length: int = 0
    crc: int = 0
    end: int = _HEADER.size  # of the last whole block


class CachedFile:
    """The first `length` bytes of one remote file: a header, then blocks."""

    def __init__(self, cache: Cache, path: Path) -> None:
        self._cache = cache
        self._path = path
        self._header = _CacheHeader()
        self._gathered = bytearray()
        self._writable = True
        self._written = False
        with suppress(OSError), path.open("rb") as file:
            self._header = _read_header(file)
            os.utime(path)

    @property
    def length(self) -> int:
        return self._header.length

    @property
    def crc(self) -> int:
        return self._header.crc

    def blocks(self) -> Iterator[bytes]:
        """Ends early where the copy is damaged. No file stays open, since thousands may be under way."""
        header, position, crc = self._header, _HEADER.size, 0
        with suppress(OSError, struct.error, wire.PacketError):
            while position < header.end:
                with self._path.open("rb") as file:
                    if _read_header(file).edition != header.edition:
                        return
                    file.seek(position)
                    size, expected = _BLOCK.unpack(file.read(_BLOCK.size))
                    data = wire.expand(file.read(min(size, header.end - position)))
                position, crc = position + _BLOCK.size + size, zlib.crc32(data, crc)
                if crc != expected:
                    return
                yield data

    def append(self, data: bytes, compressed: bytes) -> None:
        if not (self._writable and data):
            return
        if not self._gathered and (len(data) >= _GATHER_BYTES or not self._written):
            self._write(data, compressed)
        else:
            self._gathered += data
            if len(self._gathered) >= _GATHER_BYTES:
                self.flush()

    def flush(self) -> None:
        if data := bytes(self._gathered):
            self._gathered.clear()
            self._write(data, wire.compress(data))

    def discard(self) -> None:
        self._header, self._writable = _CacheHeader(), False
        self._gathered.clear()
        with suppress(OSError):
            self._path.unlink()

    def _write(self, data: bytes, compressed: bytes) -> None:
        """After one failure nothing more is written, so the copy never has a gap."""
        old, self._writable, self._written = self._header, False, True
        crc = zlib.crc32(data, old.crc)
        block = _BLOCK.pack(len(compressed), crc) + compressed
        new = _CacheHeader(old.edition or os.urandom(8), old.length + len(data), crc, old.end + len(block))
        with suppress(OSError):
            if not self._cache.reserve(_HEADER.size + len(block)):
                return
            with open(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _read_header(file) != old:
                    return  # another viewer is filling it
                file.seek(old.end)
                file.write(block)
                file.seek(0)
                file.write(_HEADER.pack(*new))
            self._header, self._writable = new, True


class HeadCache:
    """The heads of a path's files, and the files that are read whole, from the last look at it.

    The agent is told their digests, and sends a digest in place of data that has not changed.
    """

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
        if data and self._size + len(compressed) <= _MAX_HEAD_BYTES:
            self._seen[kind, name] = wire.digest(data), compressed
            self._size += len(compressed)

    def save(self) -> None:
        seen = dict(self._seen.values())
        if not seen.keys() <= self.held.keys():
            self._cache.file("heads", self._path).discard()
            data = msgspec.msgpack.encode(seen)
            self._cache.file("heads", self._path).append(data, wire.compress(data, level=0))


def _read_header(file: BinaryIO) -> _CacheHeader:
    data = file.read(_HEADER.size)
    header = _CacheHeader(*_HEADER.unpack(data)) if len(data) == _HEADER.size else _CacheHeader()
    return header if header.length else _CacheHeader()
