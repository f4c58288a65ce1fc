"""The frame of a `.wandb` file: blocks of one size, with checksummed chunks that make up records."""

import struct
from zlib import crc32

from tuimon.formats.parsing.limits import MAX_RECORD_BYTES
from tuimon.formats.parsing.lines import Faults

BLOCK_BYTES = 32_768
_FILE_HEADER_BYTES = 7
_CHUNK_HEADER = struct.Struct("<IHB")  # checksum, length and type
_WHOLE, _FIRST, _LAST = 1, 2, 4  # the types of chunks; 3 is a middle one
_TYPE_CHECKSUMS = [crc32(bytes([kind])) for kind in range(256)]  # a chunk's checksum begins with its type


class RecordJoiner:
    """Turns bytes that were cut anywhere into whole records. Damage costs the rest of its block."""

    def __init__(self, faults: Faults) -> None:
        self.length = 0  # of the file so far
        self._faults = faults
        self._next = _FILE_HEADER_BYTES  # where the next chunk begins in the file
        self._rest = b""  # the bytes from there on
        self._begun: bytearray | None = None  # a record whose last chunk has yet to come

    @property
    def unfinished(self) -> bool:
        return self._begun is not None or any(self._rest)

    def feed(self, data: bytes) -> list[bytes]:
        self.length += len(data)
        data = self._rest + data
        origin = self.length - len(data)
        records: list[bytes] = []
        while self._next < self.length:
            block_end = self._next - self._next % BLOCK_BYTES + BLOCK_BYTES
            self._next = origin + self._read_block(data, self._next - origin, block_end - origin, records)
            if self._next < block_end:
                break
        self._rest = data[self._next - origin :]
        return records

    def _read_block(self, data: bytes, at: int, block_end: int, records: list[bytes]) -> int:
        """Returns where to go on: at the block's end, or at a chunk that is not all there."""
        unpack, header = _CHUNK_HEADER.unpack_from, _CHUNK_HEADER.size
        available = min(block_end, len(data))
        while (start := at + header) <= available:
            checksum, size, kind = unpack(data, at)
            end = start + size
            if available < end <= block_end:
                return at
            chunk = data[start:end]
            if end > block_end or crc32(chunk, _TYPE_CHECKSUMS[kind]) != checksum:
                self._faults.add(f"the block is damaged from byte {self.length - len(data) + at:,}")
                self._begun = None
                return block_end
            if kind == _WHOLE:
                records.append(chunk)
            else:
                self._join(kind, chunk, records)
            at = end
        return block_end if start > block_end else at  # too little room for a header is padding

    def _join(self, kind: int, chunk: bytes, records: list[bytes]) -> None:
        if kind == _FIRST:
            self._begun = bytearray()
        if self._begun is None:
            return
        self._begun += chunk
        if len(self._begun) > MAX_RECORD_BYTES:
            self._faults.add(f"a record is longer than {MAX_RECORD_BYTES >> 20} MiB")
            self._begun = None
        elif kind == _LAST:
            records.append(bytes(self._begun))
            self._begun = None
