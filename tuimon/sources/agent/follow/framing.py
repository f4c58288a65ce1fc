"""Where whole lines and whole TensorBoard records lie in bytes that were cut anywhere."""

from __future__ import annotations

import re
import struct
from functools import lru_cache
from typing import Iterator

_HEADER = struct.Struct("<QI")  # a record's length, and the masked CRC-32C of that length
_FOOTER_BYTES = 4
_LENGTH_TOP = re.compile(rb"[^\0]\0{4}")


def line_spans(data: bytes, aligned: bool) -> Iterator[tuple[int, int]]:
    """`aligned` says that a line begins at the first byte."""
    start = 0 if aligned else data.find(b"\n") + 1
    while end := data.find(b"\n", start) + 1:
        yield start, end
        start = end


def record_spans(data: bytes, aligned: bool) -> Iterator[tuple[int, int]]:
    """A header proves itself by its checksum, so `aligned` is not needed."""
    start = _next_header(data, 0)
    while start is not None:
        end = start + _HEADER.size + _HEADER.unpack_from(data, start)[0] + _FOOTER_BYTES
        if end > len(data):
            return
        yield start, end
        start = end if _is_header(data, end) else _next_header(data, end)


def _next_header(data: bytes, position: int) -> int | None:
    # A length is below 2**32, so its highest byte that is set is one of its first four.
    for match in _LENGTH_TOP.finditer(data, position):
        for start in range(match.start(), max(position, match.start() - 3) - 1, -1):
            if _is_header(data, start):
                return start
    return None


def _is_header(data: bytes, start: int) -> bool:
    if start + _HEADER.size > len(data):
        return False
    length, checksum = _HEADER.unpack_from(data, start)
    return bool(length < 2**32 and checksum == _length_checksum(length))


@lru_cache(maxsize=4096)
def _length_checksum(length: int) -> int:
    crc = 0xFFFFFFFF ^ length
    for _ in range(64):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
