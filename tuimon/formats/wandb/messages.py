"""The fields of wandb's Protocol Buffers messages that tuimon reads.

Records that are joined end to end parse as one message, in which a repeated field lists what each had and a
single message merges them. So one call of protobuf's parser reads a whole stretch of the file.
"""

from typing import Any

from google.protobuf.message import DecodeError

from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.protobuf import message_classes, text

_SCHEMA = {
    "Records": {
        2: "Cells history",
        4: "Output[] lines",  # from clients before 0.13
        5: "Config[] configs",
        12: "Metric[] metrics",
        13: "Output[] pieces",
        17: "Run[] runs",
        18: "Exit[] exits",
        23: "bytes[] preemptions",
    },
    "Cells": {1: "MergedItems items"},
    "MergedItems": {1: "bytes[] keys", 2: "bytes[] paths", 16: "bytes[] values"},
    "Histories": {2: "History[] rows"},  # the same records again, with the rows and their items kept apart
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
_Records, _Histories = _MESSAGES["Records"], _MESSAGES["Histories"]

BOUNDARY = b"\0"  # the key of an item that is put between the records, to tell their merged items apart
_BOUNDARY_RECORD = _Records(
    history={"items": {"keys": [BOUNDARY], "paths": [BOUNDARY], "values": [b"0"]}}
).SerializeToString()


def merged(records: list[bytes], faults: Faults) -> Any:
    """One `Records` message. Records that are no messages are counted, and taken out of the list."""
    return _parse_joined(_Records, _BOUNDARY_RECORD, records, faults)


def history_rows(records: list[bytes], faults: Faults) -> Any:
    """The `History` messages among the records."""
    return _parse_joined(_Histories, b"", records, faults).rows


def _parse_joined(kind: Any, separator: bytes, records: list[bytes], faults: Faults) -> Any:
    try:
        return kind.FromString(separator.join(records))
    except DecodeError:
        sound = [record for record in records if _is_message(kind, record)]
        faults.add("a record is not one of wandb's", len(records) - len(sound))
        records[:] = sound
        return kind.FromString(separator.join(sound))


def _is_message(kind: Any, record: bytes) -> bool:
    try:
        kind.FromString(record)
    except DecodeError:
        return False
    return True


def path_of(item: Any) -> list[str]:
    """Old clients give an item one key, and new ones a path into nested dicts."""
    return list(map(text, item.path)) or [text(item.key)]
