"""Passes over the annotation files of a dataset that has a folder for each item."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict

from tuimon.sources.agent import limits


class SimilarNames:
    """Of files whose names differ only in digits, some are shown. The rest wait until one proves a log."""

    def __init__(self) -> None:
        self._shown: Counter[str] = Counter()
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)
        self._proven: set[str] = set()

    def admits(self, name: str) -> bool:
        shape = _shape(name)
        self._shown[shape] += 1
        if self._shown[shape] <= limits.SIMILAR_NAMES or shape in self._proven:
            return True
        self._waiting[shape].add(name)
        return False

    def prove(self, name: str) -> list[str]:
        """Returns those that were waiting for it."""
        self._proven.add(_shape(name))
        return sorted(self._waiting.pop(_shape(name), ()))


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", os.path.basename(name))
