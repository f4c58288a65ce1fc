"""Cuts an event file into records: a 64-bit length, its checksum, the payload, and the payload's checksum."""

from __future__ import annotations

import re
import struct
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import google_crc32c
import numpy as np

from tuimon.checksums import MASK_DELTA, checksum
from tuimon.formats.parsing.limits import MAX_RECORD_BYTES
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import at_each_byte
from tuimon.model.arrays import Ints

HEADER, TRAILER = 12, 4
TIME_KEY = 0x09
# Any bytes, followed by their checksum XOR this, have the checksum 0, just as no bytes at all have.
_CANCEL = 0x9BE09BAB
_FEW_BYTES = 2048  # below this, numpy costs more than it saves
_TOP_OF_LENGTH = re.compile(rb"[^\0]\0{4}")


@dataclass(frozen=True)
class Records:
    """Whole records whose checksums hold."""

    data: bytes
    offset: int  # of `data` in the file
    starts: Ints  # of the payloads in `data`
    sizes: Ints

    @cached_property
    def padded(self) -> bytes:
        """The data, with room to read words past the last record's end."""
        return self.data + bytes(24)

    def payload(self, place: int) -> bytes:
        return self.data[self.starts[place] : self.starts[place] + self.sizes[place]]


def size_at(data: bytes, at: int) -> int | None:
    """The payload's size, if a record's header is here."""
    if len(data) < at + HEADER:
        return None
    size, stored = struct.unpack_from("<QI", data, at)
    return size if stored == checksum(data[at : at + 8]) else None


class RecordCutter:
    """Finds the whole, sound records in a growing file, and its way back after damage."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._rest = bytearray()
        self._offset = 0  # of `_rest` in the file
        self._needed = 0  # bytes that `_rest` must have before it is worth a look
        self._to_pass = 0  # bytes left of a record that is too large
        self._lost = False  # looking for a header, after damage

    @property
    def unfinished(self) -> bool:
        return bool(self._rest) and not self._lost

    def feed(self, data: bytes) -> Records:
        passed = min(self._to_pass, len(data))
        self._to_pass -= passed
        self._offset += passed
        if len(self._rest) + len(data) - passed < self._needed:
            self._rest += data[passed:]
            return Records(b"", self._offset, np.empty(0, np.intp), np.empty(0, np.intp))
        data, offset = b"".join([self._rest, memoryview(data)[passed:]]), self._offset
        starts, sizes, end = self._cut(data)
        self._rest, self._offset = bytearray(data[end:]), offset + end
        return Records(data, offset, starts + HEADER, sizes)

    def _cut(self, data: bytes) -> tuple[Ints, Ints, int]:
        chains = _Chains(data) if len(data) > _FEW_BYTES else None
        found: list[tuple[Any, Any]] = [(np.empty(0, np.intp), np.empty(0, np.intp))]
        at, self._needed = 0, 0
        while len(data) - at >= HEADER:
            if self._lost:
                at = self._find_header(data, at)
            elif chains and (chain := chains.sound_from(at)):
                found.append(chain)
                at = int(chain[0][-1] + chain[1][-1]) + HEADER + TRAILER
            elif (size := size_at(data, at)) is None:
                at = self._lose(at)
            elif size > MAX_RECORD_BYTES:
                self._faults.add(
                    f"the record at byte {self._offset + at} is over {MAX_RECORD_BYTES >> 20} MiB"
                )
                self._to_pass = max(at + HEADER + size + TRAILER - len(data), 0)
                at = min(at + HEADER + size + TRAILER, len(data))
            elif (end := at + HEADER + size) + TRAILER > len(data):
                self._needed = HEADER + size + TRAILER
                break
            elif checksum(data[at + HEADER : end]) == struct.unpack_from("<I", data, end)[0]:
                found.append(([at], [size]))
                at = end + TRAILER
            else:
                at = self._lose(at)  # it may be torn, with the next record inside its stated length
        starts, sizes = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return starts, sizes, at

    def _lose(self, at: int) -> int:
        self._faults.add(f"the record at byte {self._offset + at} is damaged")
        self._lost = True
        return at + 1

    def _find_header(self, data: bytes, start: int) -> int:
        for match in _TOP_OF_LENGTH.finditer(data, start):
            for at in range(max(match.start() - 3, start), match.start() + 1):
                if size_at(data, at) is not None:
                    self._lost = False
                    return at
        return len(data) - HEADER + 1


class _Chains:
    """Finds small records in bulk: every place that looks like a header, linked where one record ends at
    the next. The checksums then prove a chain."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        # The payload opens with the event's time, and the length is below 65,536.
        starts = np.flatnonzero(np.frombuffer(data, np.uint8)[HEADER:] == TIME_KEY)
        lengths = at_each_byte(data, "<u8")[starts]
        likely = np.flatnonzero(lengths - np.uint64(1) < 0xFFFF)
        starts, sizes = starts[likely], lengths[likely].view(np.intp)
        # A length below 256, read from one byte too early, would pass for another.
        doubled = np.flatnonzero(starts[1:] - starts[:-1] == 1)
        if len(doubled):
            wrong = doubled + (sizes[doubled] < 256)
            starts, sizes = np.delete(starts, wrong), np.delete(sizes, wrong)
        ends = starts + sizes + (HEADER + TRAILER)
        self._starts, self._sizes = starts, sizes
        self._whole = ends <= len(data)
        broken = (ends[:-1] != starts[1:]) | ~self._whole[1:]
        self._last_links: list[int] = [*np.flatnonzero(broken).tolist(), len(starts) - 1]

    def sound_from(self, at: int) -> tuple[Ints, Ints] | None:
        """The starts and sizes of the sound records that follow one another from here."""
        first = int(self._starts.searchsorted(at))
        if first == len(self._starts) or self._starts[first] != at or not self._whole[first]:
            return None
        stop = self._last_links[bisect_left(self._last_links, first)] + 1
        while stop - first > 1:
            starts, sizes = self._starts[first:stop], self._sizes[first:stop]
            if self._are_sound(starts, sizes):
                return starts, sizes
            stop = (first + stop) // 2
            self._last_links.insert(bisect_left(self._last_links, stop - 1), stop - 1)
        return None

    def _are_sound(self, starts: Ints, sizes: Ints) -> bool:
        """One checksum over them all, with each stored checksum made to cancel its own part."""
        begin = int(starts[0])
        copy = np.frombuffer(self._data, np.uint8)[begin : starts[-1] + sizes[-1] + HEADER + TRAILER].copy()
        words = at_each_byte(copy, "<u4")
        for places in (starts + (8 - begin), starts + sizes + (HEADER - begin)):
            rotated = words[places] - np.uint32(MASK_DELTA)
            words[places] = (rotated << 15 | rotated >> 17) ^ np.uint32(_CANCEL)
        return not google_crc32c.value(copy)
