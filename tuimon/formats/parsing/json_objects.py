"""JSON lines, the plain way: one line at a time, so that a bad one costs only itself."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from tuimon.formats.items import BadJsonError
from tuimon.formats.parsing.limits import MAX_NESTING
from tuimon.formats.parsing.lines import Faults, LineParser
from tuimon.formats.parsing.rows import Fields

_decode = msgspec.json.Decoder().decode


def load_object(data: bytes) -> Fields:
    try:
        try:
            found = _decode(data)
        except msgspec.DecodeError:
            found = json.loads(data.decode())  # Python writes a bare NaN, which is not JSON
    except RecursionError:
        raise BadJsonError(f"is nested more than {MAX_NESTING} deep") from None
    except UnicodeDecodeError:
        raise BadJsonError("is not UTF-8") from None
    except ValueError:
        raise BadJsonError("is not JSON") from None
    if not isinstance(found, dict):
        raise BadJsonError("is not a JSON object")
    if data.count(b"{") + data.count(b"[") > MAX_NESTING and _too_deep(found):
        raise BadJsonError(f"is nested more than {MAX_NESTING} deep")
    return found


def load_value(data: bytes) -> Any:
    return load_object(b'{"":%b}' % data)[""]


def _too_deep(found: Fields) -> bool:
    level: list[Any] = [found]
    for _ in range(MAX_NESTING):
        inside = (item for box in level for item in (box.values() if isinstance(box, dict) else box))
        level = [item for item in inside if isinstance(item, (dict, list))]
    return bool(level)


def try_object(data: bytes) -> Fields | None:
    try:
        return load_object(data)
    except BadJsonError:
        return None


def read_objects(block: bytes, first_line: int, faults: Faults) -> Iterator[tuple[int, Fields]]:
    """Each object with its line number."""
    for number, line in enumerate(block.split(b"\n"), first_line):
        if not line.strip():
            continue
        try:
            yield number, load_object(line)
        except BadJsonError as error:
            faults.add(f"line {number} {error}")
            if row := _row_after_tear(line):
                yield number, row


class JsonLinesParser(LineParser):
    """A parser of a file with a JSON object on each line."""

    def is_whole(self, line: bytes) -> bool:
        return try_object(line) is not None


def _row_after_tear(line: bytes) -> Fields | None:
    """A trainer that is started again appends its first row to the line that the last one left torn."""
    start = line.rfind(b'{"')
    is_inner_object = line[:start].rstrip().endswith((b":", b"[", b"},"))
    return try_object(line[start:]) if start > 0 and not is_inner_object else None
