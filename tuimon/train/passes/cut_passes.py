"""Tells an evaluation that `break` ended from one that was interrupted, and so is no result."""

from __future__ import annotations

import sys
from collections.abc import Callable

from tuimon.train.passes.state import Pass


class CutPasses:
    """A generator is closed alike in both cases, so the script's next call to the writer decides."""

    def __init__(self, disown: Callable[[Pass], None]) -> None:
        self._disown = disown
        self.waiting: list[Pass] = []

    def judge(self, *, interrupted: bool | None = None) -> None:
        """Unless told, a pass was interrupted if an exception newer than it is being handled."""
        while self.waiting:
            one = self.waiting.pop()
            error = sys.exc_info()[1]
            is_handling = error not in (None, one.older_error) and not isinstance(error, GeneratorExit)
            if is_handling if interrupted is None else interrupted:
                self._disown(one)
