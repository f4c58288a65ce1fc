"""The history records, which hold what each call of `wandb.log` was given, as rows."""

from collections import defaultdict
from itertools import count
from typing import Any

import msgspec
import numpy as np

from tuimon.formats.items import BadJsonError
from tuimon.formats.parsing.json_objects import load_object
from tuimon.formats.parsing.limits import MAX_NESTING
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.protobuf import text
from tuimon.formats.parsing.rows import Fields, Rows, places_by_id, rows_from_dicts
from tuimon.formats.wandb import messages

_decode_numbers = msgspec.json.Decoder(list[float]).decode


class HistoryReader:
    """Reads one file's history, and numbers its rows."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._next_row = 1

    def read(self, records: list[bytes], merged: Any) -> tuple[Rows, list[Fields]]:
        """The rows; and the same as dicts, unless they hold nothing but numbers."""
        dicts: list[Fields] = []
        rows = self._plain_numbers(merged.history.items, boundaries=len(records) - 1)
        if rows is None:
            logged = messages.history_rows(records, self._faults)
            dicts = [unfold(row.items, {}, self._faults) for row in logged]
            rows = rows_from_dicts(dicts, range(self._next_row, self._next_row + len(dicts)))
        self._next_row += len(rows)
        return rows, dicts

    def _plain_numbers(self, items: Any, boundaries: int) -> Rows | None:
        """The quick way, for items that each have one key and a finite number."""
        keys, unused = (
            (items.keys, items.paths) if len(items.paths) == boundaries else (items.paths, items.keys)
        )
        if len(keys) != len(items.values) or len(unused) != boundaries:
            return None
        try:
            numbers = np.array(_decode_numbers(b"[%b]" % b",".join(items.values[:])), np.float64)
        except msgspec.DecodeError:
            return None
        if len(numbers) != len(keys):
            return None
        id_of = defaultdict(count(1).__next__, {messages.BOUNDARY: 0})
        ids = np.fromiter(map(id_of.__getitem__, keys[:]), np.intp, len(keys))
        opens_row = (ids != 0) & (np.append(0, ids[:-1]) == 0)
        row_of = np.cumsum(opens_row) - 1
        rows = Rows(self._next_row + np.arange(opens_row.sum()))
        names = list(map(text, id_of))
        for id, places in places_by_id(ids):
            if id:
                rows.add(row_of[places], {names[id]: numbers[places]})
        return rows


def unfold(items: Any, into: Fields, faults: Faults) -> Fields:
    """Put each item's value, which is JSON text, at its path."""
    for item in items:
        *outer, key = messages.path_of(item)
        try:
            value = load_object(b'{"":%b}' % item.value)[""]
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
