"""The fields of wandb's Protocol Buffers messages that tuimon reads.

Records that are joined end to end parse as one message, in which a repeated field lists what each had.
So one call of protobuf's parser reads a whole stretch of the file.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError

from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.protobuf import message_classes, parse, text

_SCHEMA = {
    "Records": {
        2: "bytes[] histories",
        4: "Output[] lines",  # from clients before 0.13
        5: "Config[] configs",
        12: "Metric[] metrics",
        13: "Output[] pieces",
        17: "Run[] runs",
        18: "Exit[] exits",
        23: "bytes[] preemptions",
    },
    "RawHistory": {1: "bytes[] items"},
    "History": {1: "Item[] items"},
    "Item": {1: "bytes key", 2: "bytes[] path", 16: "bytes value"},
    "Config": {1: "Item[] updated", 2: "Item[] removed"},
    "Run": {4: "Config config", 8: "bytes name", 17: "Time start", 19: "Telemetry telemetry"},
    "Telemetry": {5: "bytes client_version"},
    "Time": {1: "int64 seconds", 2: "int32 nanos"},
    "Output": {1: "bool is_stdout", 2: "Time time", 3: "bytes text"},
    "Metric": {
        1: "bytes name",
        2: "bytes glob",
        4: "bytes step_metric",
        7: "Summary summary",
        8: "int32 goal",
    },
    "Summary": {1: "bool min", 2: "bool max"},
    "Exit": {1: "int32 code", 3: "bool goes_on"},
}
_MESSAGES = message_classes("tuimon_wandb", _SCHEMA)


def merged(records: list[bytes], faults: Faults) -> Any:
    """One `Records` message. Records that are no messages are counted and left out."""
    try:
        return parse(_MESSAGES["Records"], b"".join(records))
    except DecodeError:
        sound = (message.SerializeToString() for message in parse_each("Records", records, faults))
        return parse(_MESSAGES["Records"], b"".join(sound))


def parse_each(kind: str, records: Iterable[bytes], faults: Faults) -> Iterator[Any]:
    for record in records:
        try:
            yield parse(_MESSAGES[kind], record)
        except DecodeError:
            faults.add("a record is not one of wandb's")


def only_items(history: bytes) -> bytes:
    """A `History` message without its other fields."""
    message = parse(_MESSAGES["RawHistory"], history)
    message.DiscardUnknownFields()
    return bytes(message.SerializeToString())


def path_of(item: Any) -> list[str]:
    """Old clients give an item one key, and new ones a path into nested dicts."""
    return list(map(text, item.path)) or [text(item.key)]
