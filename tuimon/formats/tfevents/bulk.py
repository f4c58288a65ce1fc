"""Decodes scalar events in bulk.

Every summary value of one tag is the same bytes but for the number. Once the plain way has read one, its
bytes are a template, and numpy finds the others by comparing. Most events hold one value, and the template
of such an event is its whole summary, which needs no taking apart.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.formats.parsing.limits import MAX_TIME
from tuimon.formats.parsing.rows import at_each_byte, places_by_id
from tuimon.formats.tfevents.records import TIME_KEY, Records
from tuimon.model.arrays import Floats, Ints

_STEP_KEY, _SUMMARY_KEY, _VALUE_KEY = 0x10, 0x2A, 0x0A
_STEP_AT = 9
_MOST_STEP_BYTES = 7  # of seven bits each, so that every such step is exact as a float
_LONGEST_TEMPLATE = 4096
_MOST_TEMPLATES = 100_000
_FEW_RECORDS = 16


class Scalars(NamedTuple):
    """Numbers, each with the place of the record that holds it."""

    places: Ints
    tags: Ints
    steps: Floats
    times: Floats
    values: Floats

    @staticmethod
    def in_order(parts: list["Scalars"]) -> "Scalars":
        """The numbers of one record keep the order that they have here."""
        parts = [part for part in parts if len(part.places)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        joined = Scalars(*map(np.concatenate, zip(*parts, strict=True)))
        return joined.take(joined.places.argsort(kind="stable"))

    def take(self, at: Ints) -> "Scalars":
        return Scalars._make(column.take(at) for column in self)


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
    """The bytes of each tag's summaries and values, by their key and length, then by their number's place."""

    def __init__(self) -> None:
        self._families: dict[tuple[int, int], dict[tuple[int, int], _Family]] = {}
        self.count = 0

    def learn(self, holder: bytes, bits: bytes, tag: int) -> None:
        """From a summary or a value that holds this one number, if nothing else in it has the same bits."""
        at = holder.find(bits)
        if at == holder.rfind(bits) and len(holder) <= _LONGEST_TEMPLATE and self.count < _MOST_TEMPLATES:
            families, place = self._families.setdefault((holder[0], len(holder)), {}), (at, len(bits))
            if place not in families:
                families[place] = _Family(len(holder), *place)
            self.count += families[place].add(holder, tag)

    def decode(self, records: Records, places: Ints) -> tuple[list[Scalars], Ints]:
        """The numbers of these records, and the places of those that no template fits."""
        if len(places) < _FEW_RECORDS or not self._families:
            return [], places
        starts, sizes = records.starts, records.sizes
        if len(places) < len(starts):
            starts, sizes = starts.take(places), sizes.take(places)
        padded = records.padded
        opening = at_each_byte(padded, "V24")[starts].view(_OPENING)
        steps, step_sizes = _steps(opening["step"].copy())
        times = opening["time"].copy()
        summaries, lengths = starts + _STEP_AT + step_sizes, sizes - _STEP_AT - step_sizes
        lengths[(opening["key"] != TIME_KEY) | ~(np.abs(times) <= MAX_TIME) | (step_sizes < 0)] = 0
        tags, values = self._match(padded, summaries, lengths, _SUMMARY_KEY)
        single = Scalars(places, tags, steps, times, values)
        others = np.flatnonzero(tags < 0)
        if not len(others):
            return [single], others
        at, tags, values = self._values(padded, summaries.take(others), lengths.take(others))
        several = single.take(others.take(at))._replace(tags=tags, values=values)
        return [single.take(np.flatnonzero(single.tags >= 0)), several], places.take(np.delete(others, at))

    def _values(self, padded: bytes, summaries: Ints, lengths: Ints) -> tuple[Ints, Ints, Floats]:
        """For the summaries whose values all fit a template: which summary each is in, its tag and number."""
        starts, ends = _contents(padded, summaries)
        sound = (np.frombuffer(padded, np.uint8).take(summaries) == _SUMMARY_KEY) & (starts < ends)
        sound &= ends == summaries + lengths
        # Each round takes the next value of every summary that has one more.
        going_on = np.flatnonzero(sound)
        rounds = [np.empty((3, 0), np.intp)]
        while len(going_on):
            begins = starts.take(going_on)
            stops = starts[going_on] = _contents(padded, begins)[1]
            rounds.append(np.array([going_on, begins, np.where(stops <= ends[going_on], stops - begins, 0)]))
            going_on = going_on[stops < ends[going_on]]
        found = np.concatenate(rounds, axis=1)
        owners, begins, sizes = found.take(found[1].argsort(kind="stable"), axis=1)
        tags, values = self._match(padded, begins, sizes, _VALUE_KEY)
        sound[owners[tags < 0]] = False
        kept = sound.take(owners)
        return owners[kept], tags[kept], values[kept]

    def _match(self, padded: bytes, starts: Ints, lengths: Ints, key: int) -> tuple[Ints, Floats]:
        """The tag and the number of each stretch; the tag is -1 where no template fits."""
        tags, values = np.full(len(starts), -1, np.intp), np.empty(len(starts))
        with np.errstate(invalid="ignore"):  # a signalling NaN
            for length, places in places_by_id(lengths.clip(0, _LONGEST_TEMPLATE + 1)):
                for family in self._families.get((key, length), {}).values():
                    found, numbers = family.match(padded, starts.take(places))
                    tags[places], values[places] = found, numbers
                    places = places[found < 0]
                    if not len(places):
                        break
        return tags, values


def _contents(padded: bytes, fields: Ints) -> tuple[Ints, Ints]:
    """Where the contents of these fields start and end, if their lengths take one byte or two."""
    words = at_each_byte(padded, "<u2")[fields + 1].astype(np.intp)
    is_long = words >> 7 & 1
    starts = fields + 2 + is_long
    return starts, starts + (words & 0x7F) + is_long * (words >> 8 << 7)


_OPENING = np.dtype(
    {"names": ["key", "time", "step"], "formats": ["u1", "<f8", "<i8"], "offsets": [0, 1, 9], "itemsize": 24}
)


def _steps(words: NDArray[np.int64]) -> tuple[Floats, Ints]:
    """The step in each eight bytes, and how many of them it takes: 0 if it is left out, -1 if more."""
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
    return steps.astype(np.float64), sizes
