"""Whether a run's process is alive.

The key is the file that gets the run's end record, and the question is what `host.processes.identity` gave.
The answer is True, False, or None where this host cannot tell.
"""

from __future__ import annotations

import os
from typing import Any

from tuimon import schema
from tuimon.host.processes import is_alive
from tuimon.sources.agent.prober import Probe


class ProcessProbe(Probe):
    def answer(self, question: dict[str, Any]) -> bool | None:
        return is_alive(question)

    def is_final(self, value: bool | None) -> bool:
        return not value

    def read_first(self, key: str, value: bool | None) -> list[str]:
        """A death is told only after the process's last words, or a finished run would seem to have died."""
        return [key, os.path.join(os.path.dirname(key), schema.LIVE_FILE)] if value is False else []


PROBE = ProcessProbe
