"""The files that a process prints to. The question is its pid, and the one answer their real paths."""

from __future__ import annotations

from typing import Any

from tuimon.host.scripts import printed_files
from tuimon.sources.agent.prober import Probe


class PrintedProbe(Probe):
    def answer(self, question: int) -> list[str]:
        return printed_files(question)

    def is_final(self, value: Any) -> bool:
        return True


PROBE = PrintedProbe
