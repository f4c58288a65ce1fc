"""What the trainer printed, and the ending that its exit code and its last words make."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from tuimon.formats.console.endings import ending_after
from tuimon.formats.parsing.protobuf import text
from tuimon.model.arrays import Floats
from tuimon.model.ending import Ending
from tuimon.model.output import OutputText
from tuimon.model.state import State

_KEPT_BYTES = 64 * 1024
_INTERRUPTED = 255  # the code that the client records for Ctrl-C
_TRACEBACK = b"Traceback (most recent call last):"


class ConsoleOutput:
    """The end of one run's standard error, where a traceback would be."""

    def __init__(self) -> None:
        self._errors = b""

    def read(self, pieces: Sequence[Any], steps: Floats) -> Iterator[OutputText]:
        """A piece is what one call wrote, which is often part of a line."""
        errors = b"".join([piece.text for piece in pieces if not piece.is_stdout])
        self._errors = (self._errors + errors)[-_KEPT_BYTES:]
        for step, of_step in groupby(zip(steps.tolist(), pieces, strict=True), itemgetter(0)):
            yield OutputText(text(b"".join(piece.text for _, piece in of_step)), step)

    def ending(self, code: int, *, is_preempted: bool) -> Ending:
        if code == 0:
            return Ending(State.FINISHED)
        if is_preempted:
            return Ending(State.STOPPED, "pre-empted")
        # Earlier tracebacks may be of exceptions that the script caught.
        before, opening, _ = self._errors.rpartition(_TRACEBACK)
        said = ending_after(b"", b"", self._errors[before.rfind(b"\n") + 1 :]) if opening else None
        if code == _INTERRUPTED:
            return said if said and said.state is State.STOPPED else Ending(State.STOPPED, "interrupted")
        return said if said and said.traceback else Ending(State.FAILED, error=f"exit code {code}")
