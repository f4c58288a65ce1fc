"""Reads a run's output for its page, a few lines at a time, from this machine or another."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from tuimon.formats.items import RefusedError
from tuimon.model.output import Output
from tuimon.sources.agent.probes.output import PrintedText


class PrintedLine(NamedTuple):
    offset: int
    text: str  # with no escape codes, though other control characters may be left


class Excerpt(NamedTuple):
    """The lines between two offsets of an output that had `size` bytes."""

    lines: list[PrintedLine]
    start: int
    end: int
    size: int


class SearchResult(NamedTuple):
    """What one slice of a search gave. With neither offset, it has reached the edge of the output."""

    found: int | None
    next: int | None  # where to go on


class OutputReader:
    """Reads one output. Its methods wait for `ask`, which puts a question to the host's probe `output`."""

    def __init__(self, output: Output, ask: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        self._output = output
        self._ask_host = ask
        self._texts = [piece.text.encode(errors="replace") for piece in output.text or ()]
        self._offsets = [0, *accumulate(map(len, self._texts))]

    def around(self, offset: int | None, count: int) -> Excerpt:
        """So many lines before the line that holds this byte, and as many from it on. None is the end.

        Where lines are slow to find, there are fewer.
        """
        after = self._ask({"offset": offset, "count": count, "backwards": False})
        before = self._ask({"offset": after["start"], "count": count, "backwards": True})
        lines = [PrintedLine(*line) for line in (*before["lines"], *after["lines"])]
        return Excerpt(lines, before["start"], after["end"], after["size"])

    def search(self, text: str, offset: int | None, *, backwards: bool) -> SearchResult:
        """One slice of a search."""
        answer = self._ask({"find": text, "offset": offset, "backwards": backwards})
        return SearchResult(answer["found"], answer["next"])

    def search_step(self, step: float, newest: int, total: int | None) -> SearchResult:
        """By the step numbers in the text, for an output whose steps were not recorded."""
        return SearchResult(self._ask({"step": step, "newest": newest, "total": total})["found"], None)

    def offset_of_step(self, step: float) -> int | None:
        """Where the line of this step begins, or of the last step before it. None where that is not known."""
        steps, offsets = self._output.step, self._output.offset
        if self._output.text is not None:
            steps = np.array([piece.step for piece in self._output.text], float)
            offsets = np.array(self._offsets[:-1], float)
        if steps is None or offsets is None or not (known := np.isfinite(steps + offsets)).any():
            return None
        steps, offsets = steps[known], offsets[known]
        # After a restart a step comes twice, and the charts show the later one.
        earlier = np.flatnonzero(steps <= step)
        last = int(earlier[-1]) if len(earlier) else 0
        others = np.flatnonzero(steps[:last] != steps[last])
        return int(offsets[others[-1] + 1 if len(others) else 0])

    def _ask(self, question: dict[str, Any]) -> dict[str, Any]:
        if self._output.text is not None:
            return PrintedText(self._read_text, self._offsets[-1]).answer(question)
        answer = self._ask_host({"file": self._output.file, "named_by": self._output.named_by, **question})
        if "error" in answer:
            raise RefusedError(f"{self._output.file}: {answer['error']}")
        return answer

    def _read_text(self, size: int, offset: int) -> bytes:
        first, last = bisect_right(self._offsets, offset) - 1, bisect_right(self._offsets, offset + size)
        return b"".join(self._texts[first:last])[offset - self._offsets[first] :][:size]
