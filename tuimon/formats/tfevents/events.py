"""Decodes one event, the plain way. The field numbers are those of TensorBoard's .proto files."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tuimon.formats.parsing.limits import MAX_STEP, MAX_TIME
from tuimon.formats.tfevents.wire import ProtoField, WireError, varint
from tuimon.model.arrays import Floats

SummaryKind = Literal["scalar", "image", "audio", "text", "histogram"]
_SIMPLE_VALUE, _TENSOR = 2, 8
_KIND_OF_FIELD: dict[int, SummaryKind] = {_SIMPLE_VALUE: "scalar", 4: "image", 5: "histogram", 6: "audio"}
_KIND_OF_PLUGIN: dict[str, SummaryKind] = {
    "scalars": "scalar",
    "images": "image",
    "audio": "audio",
    "text": "text",
    "histograms": "histogram",
}
_NUMBER, _STRING, _BOOL = 2, 3, 4  # the fields of a google.protobuf.Value
_BFLOAT16, _HALF = 14, 19
# For each type of tensor: how its packed content is laid out, and the field that otherwise lists its values.
_TYPES = {1: ("<f4", 5), 2: ("<f8", 6), 3: ("<i4", 7), 9: ("<i8", 10), 10: ("u1", 11), 4: ("u1", 7)}
_TYPES |= {_HALF: ("<u2", 13), _BFLOAT16: ("<u2", 13)}


class SummaryValue(NamedTuple):
    tag: str
    kind: SummaryKind
    field: ProtoField
    is_tensor: bool
    holder: ProtoField  # its summary if it is alone there, or else itself


class Event(NamedTuple):
    time: float
    step: float
    values: list[SummaryValue]
    hparams: dict[str, object]


class EventDecoder:
    """Decodes the events of one file."""

    def __init__(self) -> None:
        self._plugins: dict[str, str] = {}  # some writers name a tag's plugin only the first time

    def decode(self, payload: ProtoField, expected: SummaryKind | None = None) -> Event:
        """`expected` is the kind of a tensor that names no plugin."""
        time, step, values = math.nan, 0, []
        hparams: dict[str, object] = {}
        for number, field in payload.fields():
            if number == 1:
                time = field.real
            elif number == 2:
                step = field.integer
            elif number == 5:
                entries = field.every(1)
                for entry in entries:
                    if value := self._value(entry, field if len(entries) == 1 else entry, expected):
                        values.append(value)
                    else:
                        hparams |= _hparams(entry)
        if abs(step) > MAX_STEP:
            raise WireError
        return Event(time if abs(time) <= MAX_TIME else math.nan, float(step), values, hparams)

    def _value(
        self, entry: ProtoField, holder: ProtoField, expected: SummaryKind | None
    ) -> SummaryValue | None:
        fields = dict(entry.fields())
        name = fields.get(1) or fields.get(7)
        tag = name.text if name else ""
        for number, kind in _KIND_OF_FIELD.items():
            if number in fields:
                return SummaryValue(tag, kind, fields[number], False, holder)
        if _TENSOR not in fields:
            return None
        named = [name.text for data in fields[9].every(1) for name in data.every(1)] if 9 in fields else []
        first_plugin = self._plugins.setdefault(tag, named[0] if named else "")
        plugin = named[0] if named else first_plugin
        found = _KIND_OF_PLUGIN.get(plugin) if plugin else expected or "scalar"
        return SummaryValue(tag, found, fields[_TENSOR], True, holder) if found else None


def _hparams(entry: ProtoField) -> dict[str, object]:
    """What the hparams plugin notes at a session's start."""
    if [tag.text for tag in entry.every(1)] != ["_hparams_/session_start_info"]:
        return {}
    pairs = [entry]
    for number in (9, 1, 2, 3, 1):  # metadata, plugin_data, content, session_start_info, hparams
        pairs = [inner for outer in pairs for inner in outer.every(number)]
    found: dict[str, object] = {}
    for pair in pairs:
        name = "".join(key.text for key in pair.every(1))
        for kind, setting in (field for value in pair.every(2) for field in value.fields()):
            if kind == _NUMBER:
                found[name] = int(setting.real) if setting.real.is_integer() else setting.real
            elif kind in (_STRING, _BOOL):
                found[name] = setting.text if kind == _STRING else bool(setting.integer)
    return found


@dataclass(frozen=True)
class Tensor:
    numbers: Floats
    floats_at: ProtoField | None  # where they are, if they lie there as 32-bit or 64-bit floats

    @staticmethod
    def read(tensor: ProtoField) -> Tensor:
        kind = next((field.integer for field in tensor.every(1)), 0)
        if kind not in _TYPES:
            return Tensor(np.empty(0), None)
        layout, listed = _TYPES[kind]
        packed = tensor.every(4)
        parts = packed or tensor.every(listed)
        if packed or "f" in layout:
            content = b"".join(part.content for part in parts)
            if len(content) % np.dtype(layout).itemsize:
                raise WireError
            numbers = np.frombuffer(content, layout)
        else:
            numbers = np.array([number for part in parts for number in _varints(part)], np.int64).astype(
                layout
            )
        if kind == _HALF:
            numbers = numbers.view("<f2")
        elif kind == _BFLOAT16:
            numbers = (numbers.astype("<u4") << 16).view("<f4")
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return Tensor(numbers.astype(np.float64), parts[0] if "f" in layout and len(parts) == 1 else None)


def _varints(field: ProtoField) -> list[int]:
    found, at = [], field.start
    while at < field.end:
        number, at = varint(field.data, at, field.end)
        found.append(number)
    return found


def scalar_of(value: SummaryValue) -> tuple[float, ProtoField | None] | None:
    """The number, and where it lies if it lies there as a float."""
    if not value.is_tensor:
        return value.field.real, value.field
    tensor = Tensor.read(value.field)
    return (float(tensor.numbers[0]), tensor.floats_at) if len(tensor.numbers) == 1 else None


def strings_of(value: SummaryValue) -> list[bytes]:
    return [field.content for field in value.field.every(8)]
