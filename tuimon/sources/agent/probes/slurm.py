"""This user's SLURM jobs.

There is no key and no question. Each reading is an answer: the fields of `host.squeue.QueueReading`, and
`now`, this host's time. Where there is no SLURM, the one answer is None.
"""

from __future__ import annotations

import time
from typing import Any

from tuimon.host.squeue import QueueReading, queue_watch
from tuimon.sources.agent.prober import PENDING, Probe

_FIRST_WAIT = 0.05  # seconds; most controllers answer in less, which spares `status` a round of the probes


class SlurmProbe(Probe):
    """Hands on each new reading of the queue."""

    def __init__(self) -> None:
        self._patience = _FIRST_WAIT
        self._reading: QueueReading | None = None
        self._answer: Any = PENDING

    def answer(self, question: None) -> Any:
        if not queue_watch().is_installed:
            return None
        reading, self._patience = queue_watch().latest(self._patience), 0
        if reading and reading is not self._reading:
            self._reading, self._answer = reading, {**reading._asdict(), "now": time.time()}
        return self._answer

    def is_final(self, value: Any) -> bool:
        return value is None


PROBE = SlurmProbe
