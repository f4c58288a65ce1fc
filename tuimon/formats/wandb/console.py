"""What the trainer printed, and the ending that its exit code and its last words make."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from tuimon.formats.wandb import messages
from tuimon.model.arrays import Floats
from tuimon.model.ending import Ending
from tuimon.model.output import OutputText
from tuimon.model.state import State

_KEPT_BYTES = 64 * 1024
_INTERRUPTED = 255  # the code that the client records for Ctrl-C
_OPENING = "Traceback (most recent call last):"
_RANK = re.compile(r"^\[rank\d+\]: ?", re.MULTILINE)
_TRACEBACK = re.compile(r".*\n(?:[ \t].*\n)+(?P<error>\S.*)")


class ConsoleOutput:
    """The end of one run's standard error, where a traceback would be."""

    def __init__(self) -> None:
        self._errors = b""

    def read(self, pieces: Sequence[Any], steps: Floats) -> Iterator[OutputText]:
        """A piece is what one call wrote, which is often part of a line."""
        errors = b"".join([piece.text for piece in pieces if not piece.is_stdout])
        self._errors = (self._errors + errors)[-_KEPT_BYTES:]
        for step, of_step in groupby(zip(steps.tolist(), pieces, strict=True), itemgetter(0)):
            yield OutputText(messages.text(b"".join(piece.text for _, piece in of_step)), step)

    def ending(self, code: int, *, is_preempted: bool) -> Ending:
        if code == 0:
            return Ending(State.FINISHED)
        if is_preempted:
            return Ending(State.STOPPED, "pre-empted")
        printed = _RANK.sub("", messages.text(self._errors).replace("\r\n", "\n"))
        match = _TRACEBACK.match(printed, printed.rfind(_OPENING)) if _OPENING in printed else None
        error, traceback = (match["error"], match[0]) if match else (f"exit code {code}", "")
        if error == "KeyboardInterrupt" or (code == _INTERRUPTED and not match):
            return Ending(State.STOPPED, error="KeyboardInterrupt", traceback=traceback)
        return Ending(State.FAILED, error=error, traceback=traceback)
