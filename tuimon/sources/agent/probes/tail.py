"""The end of a run's output, when it may tell why the run's log has stopped.

The question is `{"output": name, "log": name}`, with `named_by` if a log points to the output. The answer is
`{"text": its end, "after": seconds from the log's last write to the output's}`. It is None while the output
is missing, is being written, or shows no sign of trouble. `has_exited` says that nothing writes it any more.
"""

from __future__ import annotations

import os
import re
import time
from typing import Any

from tuimon.sources.agent.prober import Probe
from tuimon.sources.agent.probes.output import opened_output

_TAIL_BYTES = 256 * 1024
_QUIET_SECONDS = 1.0
_LEAST_AFTER = -60.0  # or the text would be sent again with every row of a log that goes on
# In lower case. Reading the text is the viewer's job: this only spares the link what is plainly harmless.
_TROUBLE = re.compile(
    rb"traceback|error[: ]|exception|interrupt|cancelled|killed|terminated|abort|fault\b(?<!default)"
    rb"|core dumped|out of memory|oom[-_]kill|time(?:d | |-)?out|time limit|preempt|signal|exit ?code"
)


class TailProbe(Probe):
    """Reads an output again only when it has changed."""

    def __init__(self) -> None:
        self._texts: dict[str, tuple[tuple[int, int], str | None]] = {}  # each with its file's date and size

    def answer(self, question: dict[str, Any]) -> dict[str, Any] | None:
        name = question["output"]
        try:
            with opened_output(name, question.get("named_by")) as descriptor:
                status = os.fstat(descriptor)
                is_fresh = abs(time.time() - status.st_mtime) < _QUIET_SECONDS  # a file server may run ahead
                if is_fresh and not question.get("has_exited"):
                    return None
                text = self._troubled_text(name, descriptor, status)
            if text is None:
                return None
            after = status.st_mtime - os.stat(question["log"]).st_mtime
        except OSError:
            return None
        return {"text": text, "after": max(after, _LEAST_AFTER)}

    def _troubled_text(self, name: str, descriptor: int, status: os.stat_result) -> str | None:
        version = status.st_mtime_ns, status.st_size
        if name not in self._texts or self._texts[name][0] != version:
            data = os.pread(descriptor, _TAIL_BYTES, max(0, status.st_size - _TAIL_BYTES))
            text = data.decode(errors="replace") if _TROUBLE.search(data.lower()) else None
            self._texts[name] = version, text
        return self._texts[name][1]


PROBE = TailProbe
