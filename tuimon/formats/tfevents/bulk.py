"""Decodes scalar events in bulk.

After its time and step, every event of one tag is the same bytes but for the number. Once the plain way has
read one, its bytes are a template, and numpy finds the others by comparing.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.formats.parsing.limits import MAX_TIME
from tuimon.formats.parsing.rows import places_by_id
from tuimon.formats.tfevents.records import TIME_KEY, Records, at_each_byte
from tuimon.formats.tfevents.wire import ProtoField, varint
from tuimon.model.arrays import Floats, Ints

_STEP_KEY, _SUMMARY_KEY = 0x10, 0x2A
_STEP_AT = 9
_MOST_STEP_BYTES = 7  # of seven bits each, so that every such step is exact as a float
_LAST_BYTE_MARKS = np.uint64(0x8080_8080_8080_8000)  # a number ends at the byte whose top bit is clear
_LONGEST_BODY = 4096
_MOST_TEMPLATES = 100_000
_FEW_RECORDS = 16
_FEW_TEMPLATES = 4  # trying each is quicker than looking up a hash


class Scalars(NamedTuple):
    """One item for each record; the tag is -1 where no template fits."""

    tags: Ints
    steps: Floats
    times: Floats
    values: Floats


class _Family:
    """The templates of one length that have their number in one place."""

    def __init__(self, length: int, at: int, width: int) -> None:
        self._at, self._dtype = at, f"<f{width}"
        self._words = -(-length // 8)
        mask = bytearray(b"\xff" * length).ljust(8 * self._words, b"\0")
        mask[at : at + width] = bytes(width)
        self._mask = np.frombuffer(mask, "<u8")
        self._weights = np.cumprod(np.full(self._words, 0x9E3779B97F4A7C15, np.uint64))
        self._tags: dict[bytes, int] = {}
        self._index: tuple[NDArray[Any], NDArray[Any], Ints] | None = None

    def add(self, body: bytes, tag: int) -> bool:
        """Whether it was new."""
        template = (np.frombuffer(body.ljust(8 * self._words, b"\0"), "<u8") & self._mask).tobytes()
        if template in self._tags:
            return False
        self._tags[template], self._index = tag, None
        return True

    def match(self, padded: bytes, bodies: Ints) -> tuple[Ints, NDArray[Any]]:
        """The tag and the number of the bodies that start at these places."""
        hashes, templates, tags = self._index = self._index or self._make_index()
        found = at_each_byte(padded, f"V{8 * self._words}")[bodies].view("<u8").reshape(-1, self._words)
        numbers = np.ndarray((len(found),), self._dtype, found, self._at, found.strides[:1]).copy()
        words = np.bitwise_and(found.T, self._mask[:, None], order="C")
        if len(tags) <= _FEW_TEMPLATES:
            matched = np.full(len(bodies), -1, np.intp)
            for template, tag in zip(templates.T, tags.tolist(), strict=True):
                matched += (words == template[:, None]).all(axis=0) * (tag + 1)
            return matched, numbers
        nearest = hashes[:-1].searchsorted(self._hash(words))
        equal = (words == templates.take(nearest, axis=1)).all(axis=0)
        return np.where(equal, tags.take(nearest), -1), numbers

    def _hash(self, words: NDArray[Any]) -> NDArray[Any]:
        hashes: NDArray[Any] = ((words ^ words >> np.uint64(32)) * self._weights[:, None]).sum(axis=0)
        return hashes

    def _make_index(self) -> tuple[NDArray[Any], NDArray[Any], Ints]:
        templates = np.frombuffer(b"".join(self._tags), "<u8").reshape(-1, self._words).T
        hashes = self._hash(templates)
        order = hashes.argsort()
        return hashes[order], templates[:, order].copy(), np.array(list(self._tags.values()), np.intp)[order]


class Templates:
    """The bytes of each tag's events, by their length and the place of their number."""

    def __init__(self) -> None:
        self._families: dict[int, dict[tuple[int, int], _Family]] = {}
        self.count = 0

    def learn(self, payload: ProtoField, number: ProtoField, tag: int) -> None:
        """From an event that holds this one number."""
        data, body = payload.data, payload.start + _STEP_AT
        if data[payload.start] != TIME_KEY or body >= payload.end:
            return
        if data[body] == _STEP_KEY:
            body = varint(data, body + 1, payload.end)[1]
        length = payload.end - body
        only_summary = [found for found, _ in ProtoField(data, body, payload.end).fields()] == [
            _SUMMARY_KEY >> 3
        ]
        if only_summary and length <= _LONGEST_BODY and self.count < _MOST_TEMPLATES:
            place = number.start - body, number.end - number.start
            families = self._families.setdefault(length, {})
            if place not in families:
                families[place] = _Family(length, *place)
            self.count += families[place].add(data[body : payload.end], tag)

    def decode(self, records: Records) -> Scalars:
        starts, count = records.starts, len(records.starts)
        tags, values = np.full(count, -1, np.intp), np.empty(count)
        if count < _FEW_RECORDS or not self._families:
            return Scalars(tags, np.empty(count), np.empty(count), values)
        padded = records.data + bytes(24)  # so that words can be read past the last record's end
        opening = at_each_byte(padded, "V24")[starts].view(_OPENING)
        steps, step_sizes = _steps(opening["step"])
        lengths = records.sizes - _STEP_AT - step_sizes
        times = opening["time"].copy()
        lengths[(opening["key"] != TIME_KEY) | ~(np.abs(times) <= MAX_TIME) | (step_sizes < 0)] = 0
        bodies = starts + _STEP_AT + step_sizes
        with np.errstate(invalid="ignore"):  # a signalling NaN
            for length, places in places_by_id(lengths.clip(0, _LONGEST_BODY + 1)):
                for family in self._families.get(length, {}).values():
                    found, numbers = family.match(padded, bodies.take(places))
                    tags[places], values[places] = found, numbers
                    places = places[found < 0]
                    if not len(places):
                        break
        return Scalars(tags, steps, times, values)


_OPENING = np.dtype(
    {"names": ["key", "time", "step"], "formats": ["u1", "<f8", "<u8"], "offsets": [0, 1, 9], "itemsize": 24}
)


def _steps(fields: NDArray[np.uint64]) -> tuple[Floats, Ints]:
    """The step in each eight bytes, and how many of them it takes: 0 if it is left out, -1 if more."""
    fields = np.ascontiguousarray(fields)
    last_bytes = ~fields & _LAST_BYTE_MARKS
    fields = fields & (last_bytes ^ last_bytes - np.uint64(1))  # without what follows the step
    # Neighbours mostly share their step, so only the first of each run is worked out.
    firsts = np.flatnonzero(np.append(True, fields[1:] != fields[:-1]))
    words = fields.take(firsts).view(np.int64)
    going_on = (words & 0xFF) == _STEP_KEY
    steps, sizes = np.zeros(len(words), np.int64), going_on.astype(np.intp)
    for place in range(_MOST_STEP_BYTES):
        if not going_on.any():
            break
        byte = words >> 8 * (place + 1)
        steps |= (byte & 0x7F) * going_on << 7 * place
        sizes += going_on
        going_on &= (byte & 0x80) != 0
    sizes[going_on] = -1
    lengths = np.diff(firsts, append=len(fields))
    return steps.astype(np.float64).repeat(lengths), sizes.repeat(lengths)
