"""A sketch of a big file at a cost that does not grow with it: its head, even samples and its tail."""

from __future__ import annotations

import re
import struct
import time
from functools import lru_cache
from typing import Callable, Iterator, NamedTuple

from tuimon.sources.agent.limits import MIB
from tuimon.sources.messages import HEAD_BYTES, Framing

_Pread = Callable[[int, int], bytes]  # size and offset, as os.pread takes them

_SAMPLE_BITS = 10
_PART_BYTES = 320 * 1024  # the most that the samples may take, and likewise the tail
_SAMPLE_SECONDS = 0.3  # each sample is a seek, which is slow on a cold network disk
_FEWEST_SAMPLES = 16

_LINE_END = re.compile(rb"\n|\r(?=[^\r\n])")  # a progress bar may be drawn for days with no line feed
_LINE_FEED = re.compile(rb"\n")  # is found several times as fast

_HEADER = struct.Struct("<QI")  # a TensorBoard record's length, and the masked CRC-32C of that length
_FOOTER_BYTES = 4
_LENGTH_TOP = re.compile(rb"[^\0]\0{4}")


def line_spans(data: bytes, aligned: bool) -> Iterator[tuple[int, int]]:
    """`aligned` says that a line begins at the first byte."""
    start = 0 if aligned else None
    for end in (_LINE_END if b"\r" in data else _LINE_FEED).finditer(data):
        if start is not None:
            yield start, end.end()
        start = end.end()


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


class _Sampling(NamedTuple):
    spans: Callable[[bytes, bool], Iterator[tuple[int, int]]]
    sample_units: int
    tail_units: int
    largest: int


# A record holds one metric where a line holds a whole step, and a large record is an image or a graph.
_SAMPLINGS = {"lines": _Sampling(line_spans, 1, 300, MIB), "records": _Sampling(record_spans, 6, 3000, 4096)}


def sketch(read: _Pread, framing: Framing, start: int, size: int) -> tuple[bytes, int]:
    """Whole units from `start`, where one begins, to `size`; and where the last of them ends.

    A short stretch is given in full.
    """
    sampling = _SAMPLINGS[framing]
    head: dict[int, bytes] = {}
    if start == 0:
        head = _widen(HEAD_BYTES, MIB, 1, lambda width: _units(read, sampling, 0, min(width, size), True))
        start = _end(head, start)
    if size - start <= _PART_BYTES:
        rest = _units(read, sampling, start, size, True)
    else:
        tail = _tail(read, sampling, start, size)
        count = 2**_SAMPLE_BITS * (size - start) // size + 1
        rest = {**_samples(read, sampling, start, min(tail, default=size), count), **tail}
    units = {**head, **rest}
    data = b"".join(unit for _, unit in sorted(units.items()) if len(unit) <= sampling.largest)
    return data, _end(units, start)


def _tail(read: _Pread, sampling: _Sampling, start: int, size: int) -> dict[int, bytes]:
    def last(width: int) -> dict[int, bytes]:
        return _units(read, sampling, max(start, size - width), size, size - width <= start)

    tail: dict[int, bytes] = {}
    room = _PART_BYTES
    for offset, unit in reversed(_widen(MIB // 4, 4 * MIB, sampling.tail_units, last).items()):
        if room <= 0 or len(tail) == sampling.tail_units:
            break
        tail[offset] = unit
        room -= len(unit) if len(unit) <= sampling.largest else 0
    return tail


def _samples(read: _Pread, sampling: _Sampling, start: int, stop: int, count: int) -> dict[int, bytes]:
    samples: dict[int, bytes] = {}
    room, width = _PART_BYTES, 1024
    deadline = time.monotonic() + _SAMPLE_SECONDS
    for index in range(min(count, 2**_SAMPLE_BITS)):
        if index >= _FEWEST_SAMPLES and (room <= 0 or time.monotonic() > deadline):
            break
        # Reversing the bits goes from coarse to fine, so the samples are even wherever this stops.
        place = int(f"{index:0{_SAMPLE_BITS}b}"[::-1], 2)
        offset = start + ((stop - start) * place >> _SAMPLE_BITS)
        while True:
            units = _units(read, sampling, offset, min(offset + width, stop), False, sampling.sample_units)
            if units or width >= MIB // 4 or offset + width >= stop:
                break
            width *= 4
        samples.update(units)
        room -= sum(len(unit) for unit in units.values() if len(unit) <= sampling.largest)
    return samples


def _widen(width: int, widest: int, wanted: int, look: Callable[[int], dict[int, bytes]]) -> dict[int, bytes]:
    while len(units := look(width)) < wanted and width < widest:
        width *= 4
    return units


def _units(
    read: _Pread, sampling: _Sampling, start: int, stop: int, aligned: bool, most: int = 0
) -> dict[int, bytes]:
    """Whole lines or records by their offsets."""
    data = read(max(0, stop - start), start)
    units = {}
    for begin, end in sampling.spans(data, aligned):
        units[start + begin] = data[begin:end]
        if len(units) == most:
            break
    return units


def _end(units: dict[int, bytes], default: int) -> int:
    return max(units) + len(units[max(units)]) if units else default
