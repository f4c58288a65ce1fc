"""Lines of a run's output, or a search in it, for the output page. Each question has one answer.

A question names the `file`, and either the log that it is `named_by` or the `watched` paths that it must lie
below. The rest is for `PrintedText.answer`. The answer is `{"error": why}` if the file cannot be read.
"""

from __future__ import annotations

import errno
import os
import re
import time
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable, Iterator

from tuimon.sources.agent.follow.files import opened
from tuimon.sources.agent.limits import MIB
from tuimon.sources.agent.printed_steps import PrintedSteps
from tuimon.sources.agent.prober import OneShotProbe
from tuimon.sources.messages import is_inside

_SLICE_SECONDS = 0.05
_SHOWN_BYTES = 4096  # of one line
_LONGEST_LINE = 64 * MIB  # a longer one is taken for several
_FIRST_BLOCK, _LARGEST_BLOCK = 1024, MIB

_CURSOR_UP = b"\x1b[A"
_REDRAW = re.compile(rb"\r|\x08+|\x1b\[A")  # what follows is drawn in the same place
_ESCAPE_CODE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_BAR = re.compile(rb"\[[\d:]+[<,].*\]$")
_INNER_BAR = re.compile(rb"\n+\r[^\n]*\x1b\[A")  # tqdm goes down to draw it, and up again


class PrintedText:
    """Output of any size, as the lines that a terminal would have been left with."""

    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read = read  # takes a size and an offset
        self._size = size
        self._deadline = time.monotonic() + _SLICE_SECONDS

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        """A slice of work from `offset`, or from the end if that is None, and `backwards` or not.

        With `count`, it gives up to so many `lines`, each as its offset and its text, which cover the bytes
        from `start` to `end`. With `find`, it gives the offset where that was `found`, or else the `next`
        offset to search from, if any. Both give the `size`.

        With a `step`, and the run's `newest` and `total`, it only gives the offset where that was `found`.
        """
        if "step" in question:
            steps = PrintedSteps(self._read, self._size, question["total"])
            return {"found": steps.offset_of(question["step"], question["newest"])}
        offset = self._size if question["offset"] is None else min(max(question["offset"], 0), self._size)
        if "find" in question:
            answer = self._search(question["find"], offset, question["backwards"])
        elif question["backwards"]:
            answer = self._lines_before(offset, question["count"])
        else:
            answer = self._lines_from(offset, question["count"])
        return {**answer, "size": self._size}

    def _lines_from(self, offset: int, count: int) -> dict[str, Any]:
        start = end = self._line_start(offset)
        lines: list[tuple[int, str]] = []
        while end < self._size and len(lines) < count and (end == start or self._has_time()):
            offset, end = end, self._line_end(end)
            lines += self._shown(offset, end)
        return {"lines": lines, "start": start, "end": end}

    def _lines_before(self, end: int, count: int) -> dict[str, Any]:
        start = end
        lines: list[tuple[int, str]] = []
        while start > 0 and len(lines) < count and (start == end or self._has_time()):
            start, offset = self._line_start(start - 1), start
            lines += self._shown(start, offset)
        return {"lines": lines[::-1], "start": start, "end": end}

    def _search(self, text: str, offset: int, backwards: bool) -> dict[str, Any]:
        """Text in lower case matches ASCII letters of either case."""
        wanted, any_case = text.encode(errors="replace"), text.islower()
        while offset > 0 if backwards else offset < self._size:
            start = max(0, offset - _LARGEST_BLOCK) if backwards else offset
            stop = offset if backwards else offset + _LARGEST_BLOCK
            data = self._read(stop - start + len(wanted) - 1, start)
            data = data.lower() if any_case else data
            if (place := data.rfind(wanted) if backwards else data.find(wanted)) >= 0:
                return {"found": start + place, "next": None}
            offset = start if backwards else stop
            if not self._has_time():
                return {"found": None, "next": offset}
        return {"found": None, "next": None}

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _line_start(self, offset: int) -> int:
        least, block = offset - offset % _LONGEST_LINE - _LONGEST_LINE, _FIRST_BLOCK
        while offset > max(0, least):
            start = max(0, least, offset - block)
            if (place := self._read(offset - start, start).rfind(b"\n")) >= 0:
                return start + place + 1
            offset, block = start, min(4 * block, _LARGEST_BLOCK)
        return offset

    def _line_end(self, offset: int) -> int:
        """Just past its line feed."""
        most, block = min(self._size, offset + 2 * _LONGEST_LINE), _FIRST_BLOCK
        while offset < most:
            if (place := self._read(min(block, most - offset), offset).find(b"\n")) >= 0:
                return offset + place + 1
            offset, block = offset + block, min(4 * block, _LARGEST_BLOCK)
        return most

    def _shown(self, start: int, end: int) -> list[tuple[int, str]]:
        """The line, or nothing if it only redraws an inner bar that the next line draws again."""
        size = min(end - start, _SHOWN_BYTES)
        data = self._read(size, end - size)
        if size < end - start and b"\r" not in data.rstrip():
            data = self._read(size, start) + "…".encode()
        frames = (_ESCAPE_CODE.sub(b"", frame).rstrip(b" \n\0") for frame in reversed(_REDRAW.split(data)))
        text = next(filter(None, frames), b"")
        is_left_standing = b"100%" in data.rpartition(_CURSOR_UP)[2]
        is_passing = not text or (_CURSOR_UP in data and not is_left_standing and _BAR.search(text))
        if is_passing and _INNER_BAR.match(self._read(_FIRST_BLOCK, end - 1)):
            return []
        return [(start, text.decode(errors="replace"))]


@contextmanager
def opened_output(name: str, named_by: str | None) -> Iterator[int]:
    """A log may name any file, so the file must belong to the log's owner."""
    with opened(name) as descriptor:
        if named_by and os.fstat(descriptor).st_uid != os.stat(named_by).st_uid:
            raise PermissionError(errno.EACCES, "It does not belong to the run's owner")
        yield descriptor


class OutputProbe(OneShotProbe):
    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        name, named_by = question["file"], question.get("named_by")
        if not named_by and not any(is_inside(os.path.normpath(name), path) for path in question["watched"]):
            return {"error": "It is outside the watched path"}
        try:
            with opened_output(name, named_by) as descriptor:
                text = PrintedText(partial(os.pread, descriptor), os.fstat(descriptor).st_size)
                return text.answer(question)
        except OSError as error:
            return {"error": error.strerror}


PROBE = OutputProbe
