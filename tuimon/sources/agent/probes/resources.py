"""The CPU, memory and disk of a run that records none itself.

The question has the `pid` at the root of its process tree, and its `folder`. The answer is the history since
the first asking, as `host.resources` gives it.
"""

from __future__ import annotations

import os
import threading
from typing import Any

from tuimon.host.resources import ResourceHistory
from tuimon.sources.agent.prober import PENDING, Probe

_FIRST_READING_SECONDS = 0.05  # mostly enough for `status` to have one
_REST_SECONDS = 1.0


class ResourcesProbe(Probe):
    """Takes readings in one thread, for each process until it is gone."""

    def __init__(self) -> None:
        self._histories: dict[int, ResourceHistory] = {}
        self._latest: dict[int, dict[str, Any]] = {}
        self._wanted, self._read = threading.Event(), threading.Event()
        self._is_closed = False
        threading.Thread(target=self._run, name="tuimon-resources", daemon=True).start()

    def answer(self, question: dict[str, Any]) -> Any:
        pid = question["pid"]
        if pid not in self._histories:
            self._histories[pid] = ResourceHistory(pid, question["folder"])
            self._read.clear()
            self._wanted.set()
            self._read.wait(_FIRST_READING_SECONDS)
        return self._latest.get(pid, PENDING)

    def close(self) -> None:
        self._is_closed = True
        self._wanted.set()

    def _run(self) -> None:
        while not self._is_closed:
            self._wanted.clear()
            for pid, history in list(self._histories.items()):
                if os.path.exists(f"/proc/{pid}") and history.read_if_due():
                    self._latest[pid] = history.as_data()
            self._read.set()
            self._wanted.wait(_REST_SECONDS)


PROBE = ResourcesProbe
