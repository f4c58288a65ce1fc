"""As much of the Protocol Buffers wire format as event files need."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5


class WireError(ValueError):
    """The bytes are no message."""


def varint(data: bytes, at: int, end: int) -> tuple[int, int]:
    """A signed number, and where it ends."""
    value = 0
    for place in range(at, min(at + 10, end)):
        value |= (data[place] & 0x7F) << 7 * (place - at)
        if data[place] < 0x80:
            value &= 2**64 - 1
            return value - 2**64 if value >= 2**63 else value, place + 1
    raise WireError


class ProtoField(NamedTuple):
    """A stretch of `data`. Nothing is copied until it is asked for, so a large image costs nothing."""

    data: bytes
    start: int
    end: int
    kind: int = BYTES

    def fields(self) -> Iterator[tuple[int, ProtoField]]:
        """The fields of the message that this is, with their numbers."""
        data, at, end, kind = self
        if kind != BYTES:
            raise WireError
        while at < end:
            key, at = (data[at], at + 1) if data[at] < 0x80 else varint(data, at, end)
            kind = key & 7
            if kind == BYTES:
                size, at = varint(data, at, end)
            elif kind == VARINT:
                size = varint(data, at, end)[1] - at
            else:
                size = {FIXED64: 8, FIXED32: 4}.get(kind, -1)
            if not 0 <= size <= end - at:
                raise WireError
            yield key >> 3, ProtoField(data, at, at + size, kind)
            at += size

    def every(self, number: int) -> list[ProtoField]:
        return [field for found, field in self.fields() if found == number]

    @property
    def content(self) -> bytes:
        return self.data[self.start : self.end]

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @property
    def integer(self) -> int:
        return varint(self.data, self.start, self.end)[0]

    @property
    def real(self) -> float:
        if self.end - self.start not in (4, 8):
            raise WireError
        value: float = struct.unpack("<f" if self.end - self.start == 4 else "<d", self.content)[0]
        return value
