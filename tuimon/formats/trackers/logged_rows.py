"""Rows as a script hands them to a tracker: numbers, with media among them that a `_type` marks."""

import json
import math
import posixpath
from collections.abc import Iterator, Mapping

import numpy as np

from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.dialects.interpreter import Interpreter
from tuimon.formats.items import Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import Fields, Rows, fill_forward
from tuimon.formats.trackers.axis import TRACKER_TIME
from tuimon.model.arrays import Floats
from tuimon.model.media import MediaKind, Pointer
from tuimon.splits import split_of_key

_PROSE_WORDS = 3  # a string with fewer is a label or a date


class LoggedRows:
    """Reads one run's rows, and remembers the newest step for what is logged or printed without one."""

    def __init__(
        self, plan: Plan, step_key: str, kinds: Mapping[str, MediaKind], media_folder: str, faults: Faults
    ) -> None:
        """`kinds` gives the kind of media for each `_type`."""
        self._interpreter = Interpreter(plan, faults)
        self._split = plan.split
        self._step_key = step_key
        self._kinds = kinds
        self._media_folder = media_folder
        # Of the last rows that were read, after the one before them.
        self._steps: Floats = np.zeros(1)
        self._times: Floats = np.full(1, -math.inf)

    def read(self, rows: Rows, dicts: list[Fields]) -> list[Item]:
        """`dicts` are the same rows, but may be empty or lacking where those hold only numbers."""
        self._steps = _continued(self._steps, rows, self._step_key)
        self._times = _continued(self._times, rows, TRACKER_TIME)
        items = self._interpreter.read(rows)
        for row, step in zip(dicts, self._steps[1:].tolist(), strict=False):
            if row:
                blank = Pointer("text", self._split, "", step, values.instant(row.get(TRACKER_TIME)))
                items += self._pointers(row, "", blank)
        return items

    def steps_at(self, times: Floats) -> Floats:
        """The newest step at each of these times, which lie about those of the last rows."""
        return self._steps[self._times[1:].searchsorted(times, "right")]

    def _pointers(self, row: Fields, prefix: str, blank: Pointer) -> Iterator[Pointer]:
        for key, value in row.items():
            if isinstance(value, dict) and "_type" not in value:
                yield from self._pointers(value, f"{prefix}{key}/", blank)
            elif isinstance(value, dict):
                yield from self._media(value, _named(blank, prefix + key))
            elif isinstance(value, str) and len(value.split(maxsplit=_PROSE_WORDS)) >= _PROSE_WORDS:
                yield _named(blank, prefix + key)._replace(text=values.text(value))

    def _media(self, media: Fields, named: Pointer) -> Iterator[Pointer]:
        kind = self._kinds.get(str(media["_type"]))
        if kind == "histogram":
            yield named._replace(kind=kind, text=json.dumps(media))
        elif kind:
            files = (posixpath.normpath(f"{self._media_folder}/{path}") for path in _paths(media))
            inside = (file for file in files if file.startswith(f"{self._media_folder}/"))
            yield from (named._replace(kind=kind, file=file) for file in inside)


def _continued(column: Floats, rows: Rows, key: str) -> Floats:
    """The last of `column`, and then for each row the newest number under the key."""
    return fill_forward(np.append(column[-1], rows.column(key)), 0)


def _named(blank: Pointer, key: str) -> Pointer:
    split, name = split_of_key(values.without_surrogates(key))
    return blank._replace(split=split or blank.split, name=name)


def _paths(media: Fields) -> list[str]:
    """Of one piece, or of each in a list. Windows writes them with backslashes."""
    found = [media.get("path"), media.get("file_path"), *values.listed(media.get("filenames"))]
    found += [piece.get("path") for key in ("audio", "html") for piece in values.mappings(media.get(key))]
    return [path.replace("\\", "/") for path in map(values.text, found) if path]
