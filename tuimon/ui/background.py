"""Slow work for a page, such as reading media, kept off the screen's thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from tuimon.formats.items import RefusedError
from tuimon.ui.state.session import ViewerSession

Result = TypeVar("Result")

THREAD_NAME = "tuimon-page"


class Background(Generic[Result]):
    """One job at a time. Requests that come meanwhile are dropped, and the next drawing asks again."""

    def __init__(self, session: ViewerSession) -> None:
        self._session = session
        self._busy = False
        self._done: tuple[object, Result | str] = (None, "loading…")

    def get(self, wanted: object, work: Callable[[], Result]) -> Result | str:
        """The newest result, perhaps of an earlier request, or else words that say why there is none."""
        made_for, result = self._done
        if made_for != wanted and not self._busy:
            self._busy = True
            threading.Thread(target=self._run, args=(wanted, work), name=THREAD_NAME, daemon=True).start()
        return result

    def _run(self, wanted: object, work: Callable[[], Result]) -> None:
        try:
            self._done = wanted, work()
        except Exception as error:  # decoders of images and sound raise all kinds on a bad file
            self._done = wanted, str(error) if isinstance(error, RefusedError) else f"cannot be read: {error}"
        self._busy = False
        self._session.redraw()
