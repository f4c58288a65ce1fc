"""How a job ended that has left SLURM's queue, where the cluster keeps accounts.

The key and the question are the job's id. The one answer is `{"job": ...}`, with the job as `host.squeue`
gives it, or None if it is not known.
"""

from __future__ import annotations

import math
import threading
import time
from contextlib import suppress
from typing import Any

from tuimon.host.squeue import ASK_EVERY, SlurmError, find_command, read_accounts
from tuimon.sources.agent.prober import PENDING, OneShotProbe

_GATHER_SECONDS = 0.3  # the questions about a folder's runs come together


class SacctProbe(OneShotProbe):
    """Asks one `sacct` about all the jobs that have gathered, and about no job twice."""

    def __init__(self) -> None:
        self._is_installed = find_command("sacct") is not None
        self._jobs: dict[str, Any] = {}  # PENDING until asked about
        self._due = -math.inf

    def answer(self, question: str) -> Any:
        job = self._jobs.setdefault(question, PENDING if self._is_installed else None)
        if job is not PENDING:
            return {"job": job}
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + ASK_EVERY
            threading.Thread(target=self._read, name="tuimon-sacct", daemon=True).start()
        return PENDING

    def _read(self) -> None:
        time.sleep(_GATHER_SECONDS)
        ids = [id for id, job in list(self._jobs.items()) if job is PENDING]
        found = {}
        with suppress(SlurmError):  # many clusters keep no accounts
            found = {job["id"]: job for job in read_accounts(ids)}
        self._jobs.update({id: found.get(id) for id in ids})


PROBE = SacctProbe
