"""Keeps the charts of the first screen, which cost far more to draw than the numbers beside them."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from tuimon.ui.drawing.line import Line

_FRESH_SECONDS = 1.0


class _Kept(NamedTuple):
    look: object
    points: object
    lines: list[Line]


class Charts:
    """New points reach a chart once a second while they keep coming; any other change does at once."""

    def __init__(self) -> None:
        self.behind = False  # some chart lacks the newest points
        self._kept: dict[str, _Kept] = {}
        self._before: dict[str, _Kept] = {}
        self._may_lag = False
        self._drawn_at = 0.0

    def begin(self) -> None:
        self._before, self._kept, self.behind = self._kept, {}, False
        self._may_lag = time.monotonic() < self._drawn_at + _FRESH_SECONDS

    def get(self, key: str, look: object, points: object, draw: Callable[[], list[Line]]) -> list[Line]:
        kept = self._before.get(key)
        if kept is None or kept.look != look or not (kept.points == points or self._may_lag):
            kept, self._drawn_at = _Kept(look, points, draw()), time.monotonic()
        self._kept[key] = kept
        self.behind |= kept.points != points
        return kept.lines
