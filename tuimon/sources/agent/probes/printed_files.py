"""The files that a process prints to. The question is its pid, and the one answer their real paths."""

from __future__ import annotations

from tuimon.host.scripts import printed_files
from tuimon.sources.agent.prober import OneShotProbe


class PrintedFilesProbe(OneShotProbe):
    def answer(self, question: int) -> list[str]:
        return printed_files(question)


PROBE = PrintedFilesProbe
