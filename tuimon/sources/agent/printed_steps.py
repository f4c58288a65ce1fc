"""Finds the line of a step in printed text that nobody has parsed, by the step numbers in it."""

from __future__ import annotations

import re
from typing import Callable, NamedTuple

from tuimon.sources.agent.limits import MIB

_BLOCKS = (4096, MIB)  # a step is looked for in a small block, and then in a large one
_NAMED = rb"(?:(?<![\w/-])(?:step|iter|iteration|num_updates)|global_step)[ \t:=\[('\"]{1,12}"
_NUMBER = rb"(?P<step>\d{1,15}(?:,\d{3}){0,4})(?!\.?\w)"
# The last printed step over the run's own. Outside these bounds the text counts something else.
_LEAST_RATIO, _MOST_RATIO = 0.75, 1.5


class PrintedStep(NamedTuple):
    step: int
    offset: int


class PrintedSteps:
    """The numbers that follow a word such as `step`, or stand before `/TOTAL`. They are taken to rise."""

    def __init__(self, read: Callable[[int, int], bytes], size: int, total: int | None) -> None:
        self._read = read  # takes a size and an offset
        self._size = size
        before_total = rb"|(?<![\w.,/])(?=\d+/%d\b)" % total if total else b""
        self._pattern = re.compile(b"(?:" + _NAMED + before_total + b")" + _NUMBER, re.IGNORECASE)

    def offset_of(self, step: float, newest: int) -> int | None:
        """Of this step or the last before it. None unless the text ends near the run's `newest` step."""
        last = self._last_before(self._size)
        if last is None or not _LEAST_RATIO * newest <= last.step <= _MOST_RATIO * newest:
            return None
        low, high, found = 0, self._size, None
        while low <= high:
            middle = (low + high) // 2
            printed = self._last_before(middle)
            if printed and printed.step > step:
                high = printed.offset
            else:
                low, found = middle + 1, printed or found
        return found.offset if found else None

    def _last_before(self, end: int) -> PrintedStep | None:
        """The last number that begins before this offset, which may be in its middle."""
        for block in _BLOCKS:
            start = max(0, end - block)
            matches = self._pattern.finditer(self._read(end - start + _BLOCKS[0], start))
            if before := [match for match in matches if start + match.start() < end]:
                return PrintedStep(int(before[-1]["step"].replace(b",", b"")), start + before[-1].start())
        return None
