"""A progress bar whose lines went to another file, as when a job's two streams are kept apart.

`tqdm.write` wipes the bar and draws it again for each line, so the bar's file tells the lines' steps.
"""

import re
from collections.abc import Sequence

import numpy as np

from tuimon.formats.console.shapes import BATCH, BATCHES, ELAPSED, Kind, Lines, changes, merge, of_kind
from tuimon.formats.items import LoneBar
from tuimon.formats.parsing.limits import MAX_STEP

_UP = b"\x1b[A"  # from the bar of an evaluation, which was wiped too
_WIPED = re.compile(rb" \r(?:\x1b\[A)?\r")
_OVERLAP = len(_UP) + 2


class Redraws:
    """Where in a file a bar was drawn again after a line of training, or after one of an evaluation."""

    def __init__(self) -> None:
        self._trained: list[int] = []
        self._evaluated: list[int] = []
        self._last_bytes = b""

    def __bool__(self) -> bool:
        return bool(self._trained)

    def scan(self, piece: bytes, offset: int) -> None:
        text, seen = self._last_bytes + piece, len(self._last_bytes)
        for wiped in _WIPED.finditer(text):
            if wiped.end() > seen:
                (self._evaluated if _UP in wiped[0] else self._trained).append(offset - seen + wiped.end())
        self._last_bytes = text[-_OVERLAP:]

    def bar(self, found: Sequence[Lines]) -> LoneBar | None:
        """The bar that was drawn again, if there is only one and it has never gone back."""
        bars = [bar for bar in of_kind(found, Kind.BAR) if {BATCH, BATCHES, ELAPSED} <= bar.columns.keys()]
        if not (bars and self):
            return None
        draws = merge(bars)
        totals = np.unique(draws.columns[BATCHES][np.isin(draws.position, self._trained)])
        if len(totals) != 1 or not 0 < totals[0] <= MAX_STEP:
            return None
        draws = draws.take((draws.columns[BATCHES] == totals[0]) & (draws.columns[BATCH] > 0))
        count, first = draws.columns[BATCH], changes(draws.columns[BATCH])
        if not len(count) or not (np.diff(count, append=totals[0]) >= 0).all():
            return None
        trained, evaluated = (
            np.unique(count[np.isin(draws.position, places)]) for places in (self._trained, self._evaluated)
        )
        return LoneBar(int(totals[0]), count[first], draws.columns[ELAPSED][first], trained, evaluated)
