"""What has become of a run's newest checkpoints, which lie on the file system of its log.

The question is a list of `path`, `folder_inode` and `modified`, as the writer recorded them. The answer maps
a path to "removed" or "overwritten", and leaves out those that are unchanged or cannot be judged.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tuimon.sources.agent.prober import Probe

_REMEMBERED_SECONDS = 10
_DATE_SLACK = 1.0  # a file server dates a file again when the last of it arrives


class CheckpointsProbe(Probe):
    """Looks at each file once in a while, however often it is asked."""

    def __init__(self) -> None:
        self._fate = lru_cache(maxsize=None)(_fate)
        self._forgets_at = 0.0

    def answer(self, question: list[list[Any]]) -> dict[str, str]:
        if time.monotonic() > self._forgets_at:
            self._fate.cache_clear()
            self._forgets_at = time.monotonic() + _REMEMBERED_SECONDS
        return {saved[0]: fate for saved in question if (fate := self._fate(*saved))}


def _fate(path: str, folder_inode: str, modified: float | None) -> str | None:
    with suppress(OSError, ValueError):
        if str(os.stat(os.path.dirname(path)).st_ino) != folder_inode:
            return None  # the run is a copy, and this is another machine's path
        try:
            changed = os.stat(path).st_mtime
        except FileNotFoundError:
            return "removed"
        return "overwritten" if modified and changed > modified + _DATE_SLACK else None
    return None


PROBE = CheckpointsProbe
