"""JSON lines, the quick way: a whole block is decoded into a struct made for the keys seen so far.

Whatever does not fit (a new key, a torn line) sends the block the plain way, which gives the same rows.
"""

import struct
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from tuimon.formats.parsing.json_objects import read_objects
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import Fields, Rows, rows_from_dicts
from tuimon.model.arrays import Floats
from tuimon.schema import NONFINITE_SPELLINGS

# A NaN that no text decodes to, so that a missing key and a logged NaN stay apart.
_ABSENT_BITS = 0x7FF8_0000_0000_0ABC
_ABSENT: float = struct.unpack("<d", struct.pack("<Q", _ABSENT_BITS))[0]
_Plain = float | str | bool | None
_Inner = _Plain | list[_Plain] | dict[str, _Plain | list[_Plain]]
_Cell = _Plain | list[_Plain] | dict[str, _Inner]  # what is nested deeper goes the plain way
_MAX_FIELDS = 20_000
_MIN_ROWS = 2  # a struct for the one row of a live update would cost more than it saves
_FIRST_ROWS = 20  # read for their keys, so that the first block can go the quick way too
_MIN_FILL = 1 / 8  # in sparser rows, filling in the absent fields costs more than dicts do

_pack = msgspec.msgpack.Encoder().encode
_decode_dicts = msgspec.json.Decoder(dict[str, _Cell]).decode_lines


class _RowStruct:
    """A struct with a float for each of `numbers`, and any other value for each of `others`."""

    def __init__(self, keys: dict[str, bool]) -> None:
        self._numbers = {key: f"f{place}" for place, key in enumerate(keys) if keys[key]}
        self._others = {key: f"f{place}" for place, key in enumerate(keys) if not keys[key]}
        # In the file's own order, since msgspec looks for each key where the last one ended.
        fields: list[Any] = [
            (f"f{place}", float, _ABSENT) if is_number else (f"f{place}", _Cell, None)
            for place, is_number in enumerate(keys.values())
        ]
        names = {f"f{place}": key for place, key in enumerate(keys)}
        kind = msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
        self.decode = msgspec.json.Decoder(kind, strict=False).decode_lines  # not strict: reads "NaN"
        blank = _pack(kind())
        self._width = len(blank)
        self._float_bytes = _float_offsets(blank) if not self._others else None

    def rows(self, structs: list[Any], first_line: int) -> Rows:
        rows = Rows(np.arange(first_line, first_line + len(structs)))
        every_row = np.arange(len(structs))
        matrix = self._matrix(structs)
        rows.add_matrix(self._numbers, matrix, matrix.view(np.uint64) != _ABSENT_BITS)
        for key, name in self._others.items():
            rows.add_cells(key, every_row, list(map(attrgetter(name), structs)))
        return rows

    def _matrix(self, structs: list[Any]) -> Floats:
        """One row for each of the number keys."""
        count = len(structs)
        if self._float_bytes is None:
            columns = [
                np.fromiter(map(attrgetter(name), structs), np.float64, count)
                for name in self._numbers.values()
            ]
            return np.array(columns, np.float64).reshape(-1, count)
        # As MessagePack, structs of floats all have one length, so numpy can pick the floats out in place.
        # That takes a quarter off the time to parse rows of ten metrics.
        packed = _pack(structs)
        start = len(packed) - count * self._width
        at_each_byte = np.ndarray((self._width - 7, count), ">f8", packed, start, (1, self._width))
        return np.ascontiguousarray(at_each_byte[self._float_bytes], np.float64)


@lru_cache(maxsize=64)  # the runs of a sweep have the same keys
def _struct_for(keys: tuple[tuple[str, bool], ...]) -> _RowStruct:
    return _RowStruct(dict(keys))


def _float_offsets(blank: bytes) -> list[int]:
    absent = struct.pack(">Q", _ABSENT_BITS)  # not valid UTF-8, so no key holds it
    offsets = [blank.find(absent)]
    while (found := blank.find(absent, offsets[-1] + 8)) >= 0:
        offsets.append(found)
    return offsets


class BulkReader:
    """Decodes blocks of one file's lines, and learns its keys as it goes."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._keys: dict[str, bool] = {}  # whether each has held only numbers
        self._struct: _RowStruct | None = None
        self._bare_words: list[bytes] = []

    def read(self, block: bytes, first_line: int, count: int) -> Rows:
        if not self._keys and count > _FIRST_ROWS:
            first_rows = b"\n".join(block.split(b"\n", _FIRST_ROWS)[:-1])
            self._learn([row for _, row in read_objects(first_rows, 1, Faults())], first_rows)
        if self._struct and (structs := self._decode(self._struct.decode, block, count)):
            return self._struct.rows(structs, first_line)
        if dicts := self._decode(_decode_dicts, block, count):
            lines = list(range(first_line, first_line + count))
        else:
            numbered = list(read_objects(block, first_line, self._faults))
            lines, dicts = [line for line, _ in numbered], [row for _, row in numbered]
        rows = rows_from_dicts(dicts, lines)
        if len(dicts) >= _MIN_ROWS:
            self._learn(dicts, block)
        return rows

    def _decode(self, decode: Any, block: bytes, count: int) -> list[Any] | None:
        # Inside a string the quotes would end it too early, so they never turn one good line into another.
        for word in self._bare_words:
            block = block.replace(word, b':"' + word.lstrip(b": ") + b'"')
        try:
            found: list[Any] = decode(block)
        except ValueError:
            return None
        return found if len(found) == count and _each_line_ends_an_object(block) else None

    def _learn(self, dicts: list[Fields], block: bytes) -> None:
        words = [
            colon + word.encode()
            for word in NONFINITE_SPELLINGS
            if word.encode() in block
            for colon in (b":", b": ")
        ]
        self._bare_words += [word for word in words if word not in self._bare_words and word in block]
        keys = self._keys.copy()
        for row in dicts:
            for key, value in row.items():
                if type(value) is float:
                    keys.setdefault(key, True)
                else:
                    keys[key] = keys.get(key, True) and (type(value) is int or value in NONFINITE_SPELLINGS)
        if len(keys) > _MAX_FIELDS or sum(map(len, dicts)) < _MIN_FILL * len(keys) * len(dicts):
            self._keys, self._struct = {}, None
        elif keys != self._keys:
            self._keys = keys
            try:
                self._struct = _struct_for(tuple(keys.items()))
            except ValueError:  # a key with a quote or a backslash
                self._struct = None


def _each_line_ends_an_object(block: bytes) -> bool:
    """msgspec takes line ends for blanks, and would join the halves of a broken line."""
    data = np.frombuffer(block, np.uint8)
    return bool((data[np.flatnonzero(data == ord("\n")) - 1] == ord("}")).all())
