"""The history records, which hold what each call of `wandb.log` was given, as rows."""

import json
import re
from collections.abc import Iterable
from typing import Any

from tuimon.formats.items import BadJsonError
from tuimon.formats.json.bulk import BulkReader
from tuimon.formats.parsing.json_objects import load_value
from tuimon.formats.parsing.limits import MAX_NESTING
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import Fields, Rows, rows_from_dicts
from tuimon.formats.wandb import bulk, messages

_NO_NUMBER = re.compile(rb'\x82\x01(?:[\x80-\xff]|.["{])', re.DOTALL)  # a long value, a string or an object


class HistoryReader:
    """Reads one file's history, and numbers its rows."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._next_row = 1
        self._spoilt = Faults()  # lines that the plain way has to read again
        self._lines = BulkReader(self._spoilt)

    def read(self, histories: list[bytes]) -> tuple[Rows, list[Fields]]:
        """The rows; and the same as dicts, which may be empty or lacking where they hold only numbers."""
        lines = bulk.as_json_lines(histories)
        lines, dicts = self._lines_around_media(histories) if lines is None else (lines, [])
        rows = self._lines.read(lines, self._next_row, len(histories)) if lines else None
        if self._spoilt.take() or rows is None:
            dicts = as_dicts(histories, self._faults)
            rows = rows_from_dicts(dicts, range(self._next_row, self._next_row + len(dicts)))
        self._next_row += len(rows)
        return rows, dicts

    def _lines_around_media(self, histories: list[bytes]) -> tuple[bytes | None, list[Fields]]:
        """Only the rows with text or media go the plain way, which takes ten times as long."""
        odd = {at: history for at, history in enumerate(histories) if _NO_NUMBER.search(history)}
        numbers = bulk.as_json_lines([b"" if at in odd else history for at, history in enumerate(histories)])
        if numbers is None:
            return None, []
        lines = numbers.split(b"\n")
        dicts: list[Fields] = [{}] * len(histories)
        for at, row in zip(odd, as_dicts(odd.values(), self._spoilt), strict=False):
            lines[at], dicts[at] = json.dumps(row).encode(), row
        return b"\n".join(lines), dicts


def as_dicts(histories: Iterable[bytes], faults: Faults) -> list[Fields]:
    return [unfold(row.items, {}, faults) for row in messages.parse_each("History", histories, faults)]


def unfold(items: Any, into: Fields, faults: Faults) -> Fields:
    """Put each item's value, which is JSON text, at its path."""
    for item in items:
        *outer, key = messages.path_of(item)
        try:
            value = load_value(item.value)
        except BadJsonError as error:
            faults.add(f"the value of {key} {error}")
            continue
        place = into
        for name in outer[:MAX_NESTING]:
            if not isinstance(place.get(name), dict):
                place[name] = {}
            place = place[name]
        place[key] = value
    return into
