"""Decodes one event, the plain way. The field numbers are those of TensorBoard's .proto files."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from tuimon.formats.parsing.limits import MAX_STEP, MAX_TIME
from tuimon.formats.parsing.protobuf import message_classes, parse, text
from tuimon.model.media import MediaKind

# Summaries and values are declared as bytes, and floats as integers, to give the quick way their very bits.
_SCHEMA = {
    "Event": {1: "double time", 2: "int64 step", 5: "bytes[] summaries"},
    "Summary": {1: "bytes[] values"},
    "Value": {
        1: "bytes tag",
        2: "fixed32 scalar",
        4: "Encoded image",
        5: "Histogram histogram",
        6: "Encoded audio",
        7: "bytes node_name",
        8: "Tensor tensor",
        9: "Metadata metadata",
    },
    "Encoded": {4: "bytes[] files"},
    "Histogram": {
        1: "double min",
        2: "double max",
        4: "double sum",
        5: "double sum_of_squares",
        6: "double[] limits",
        7: "double[] counts",
    },
    "Tensor": {
        1: "int32 type",
        4: "bytes content",
        5: "sfixed32[] floats",
        6: "sfixed64[] doubles",
        7: "int32[] ints",
        8: "bytes[] strings",
        10: "int64[] longs",
        11: "bool[] flags",
        13: "int32[] halves",
    },
    "Metadata": {1: "Plugin plugin"},
    "Plugin": {1: "bytes name", 2: "bytes content"},
    "HparamsContent": {3: "SessionStart start"},
    "SessionStart": {1: "Hparam[] hparams"},
    "Hparam": {1: "bytes name", 2: "Setting setting"},
    "Setting": {2: "double number", 3: "bytes text", 4: "bool flag"},
}
_MESSAGES = message_classes("tuimon_events", _SCHEMA)

SummaryKind = MediaKind | Literal["scalar"]
_PLAIN_KINDS: tuple[SummaryKind, ...] = ("scalar", "image", "histogram", "audio")
_KIND_OF_PLUGIN: dict[bytes, SummaryKind] = {
    b"scalars": "scalar",
    b"images": "image",
    b"audio": "audio",
    b"text": "text",
    b"histograms": "histogram",
}
_FLOAT, _DOUBLE, _BFLOAT16, _HALF = 1, 2, 14, 19
# For each type of tensor: how its packed content is laid out, and the field that otherwise lists its values.
_TYPES = {_FLOAT: ("<f4", "floats"), _DOUBLE: ("<f8", "doubles")}
_TYPES |= {_HALF: ("<f2", "halves"), _BFLOAT16: ("<u2", "halves")}
_TYPES |= {3: ("<i4", "ints"), 4: ("u1", "ints"), 9: ("<i8", "longs"), 10: ("u1", "flags")}


class Scalar(NamedTuple):
    """One logged number."""

    tag: str
    number: float
    bits: bytes  # as it lies in the file, if that is as a 32-bit or 64-bit float
    holder: bytes  # the field of its summary if it is alone there, or else of its value


class Event(NamedTuple):
    """What one record holds."""

    time: float
    step: float
    scalars: list[Scalar]
    media: list[tuple[str, MediaKind, Any]]  # the tag, the kind and the `Value` message
    hparams: dict[str, object]


class EventDecoder:
    """Decodes the events of one file, and raises DecodeError at bytes that are none."""

    def __init__(self) -> None:
        self._plugins: dict[str, bytes] = {}  # some writers name a tag's plugin only the first time

    def decode(self, payload: bytes, expected: SummaryKind = "scalar") -> Event:
        """`expected` is the kind of a tensor that names no plugin."""
        message = parse(_MESSAGES["Event"], payload)
        if abs(message.step) > MAX_STEP:
            raise DecodeError
        time = message.time if message.HasField("time") and abs(message.time) <= MAX_TIME else math.nan
        event = Event(time, float(message.step), [], [], {})
        for summary in message.summaries:
            entries = parse(_MESSAGES["Summary"], summary).values
            for entry in entries:
                value = parse(_MESSAGES["Value"], entry)
                tag = text(value.tag or value.node_name)
                kind = self._kind(tag, value, expected)
                if kind is None:
                    event.hparams.update(_hparams(value) if tag == "_hparams_/session_start_info" else {})
                elif kind != "scalar":
                    event.media.append((tag, kind, value))
                elif len(entries) == 1:
                    event.scalars.extend(_scalar(tag, value, _MESSAGES["Event"](summaries=[summary])))
                else:
                    event.scalars.extend(_scalar(tag, value, _MESSAGES["Summary"](values=[entry])))
        return event

    def _kind(self, tag: str, value: Any, expected: SummaryKind) -> SummaryKind | None:
        plain = next(filter(value.HasField, _PLAIN_KINDS), None)
        if plain or not value.HasField("tensor"):
            return plain
        first_plugin = self._plugins.setdefault(tag, value.metadata.plugin.name)
        plugin = value.metadata.plugin.name or first_plugin
        return _KIND_OF_PLUGIN.get(plugin) if plugin else expected


def _scalar(tag: str, value: Any, holder: Any) -> list[Scalar]:
    """Nothing for a tensor of more or fewer numbers than one."""
    is_plain = value.HasField("scalar")
    numbers = np.array([value.scalar], "<u4").view("<f4") if is_plain else numbers_of(value.tensor)
    bits = numbers.tobytes() if is_plain or value.tensor.type in (_FLOAT, _DOUBLE) else b""
    return [Scalar(tag, float(numbers.item()), bits, holder.SerializeToString())] if len(numbers) == 1 else []


def numbers_of(tensor: Any) -> NDArray[Any]:
    """In the tensor's own type."""
    if tensor.type not in _TYPES:
        return np.empty(0)
    layout, listed = _TYPES[tensor.type]
    width = np.dtype(layout).itemsize
    content = tensor.content or np.array(getattr(tensor, listed), np.int64).astype(f"<i{width}").tobytes()
    if len(content) % width:
        raise DecodeError
    numbers = np.frombuffer(content, layout)
    return (numbers.astype("<u4") << 16).view("<f4") if tensor.type == _BFLOAT16 else numbers


def _hparams(value: Any) -> dict[str, object]:
    """What the hparams plugin notes at a session's start."""
    found: dict[str, object] = {}
    for hparam in parse(_MESSAGES["HparamsContent"], value.metadata.plugin.content).start.hparams:
        for _, setting in hparam.setting.ListFields():
            is_whole = isinstance(setting, float) and setting.is_integer()
            plain = text(setting) if isinstance(setting, bytes) else setting
            found[text(hparam.name)] = int(setting) if is_whole else plain
    return found
