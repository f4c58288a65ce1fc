"""Whether a run's process is alive.

The key is the file that gets the run's end record, and the question is what `host.processes.identity` gave.
The answer is True, False, or None where this host cannot tell. A job under `tuimon run` counts as alive
while its `recorder` is, which writes the end record just after the job has exited.
"""

from __future__ import annotations

import os
from typing import Any

from tuimon import schema
from tuimon.host.processes import is_alive
from tuimon.sources.agent.prober import Probe


class ProcessProbe(Probe):
    def answer(self, question: dict[str, Any]) -> bool | None:
        recorder = question.get("recorder")
        return (isinstance(recorder, dict) and is_alive(recorder)) or is_alive(question)

    def is_final(self, value: bool | None) -> bool:
        return not value

    def read_first(self, key: str, value: bool | None) -> list[str]:
        """A death is told only after the process's last words, or a finished run would seem to have died."""
        return [key, os.path.join(os.path.dirname(key), schema.LIVE_FILE)] if value is False else []


PROBE = ProcessProbe
