"""What ties a run's files to a SLURM job.

The question is `{"files": [the log, then its outputs], "pid": the process that holds the log, or None}`. The
one answer has `paths`, the files' real ones; `is_own`, whether the log is this user's; and `slurm`, the job
in that process's environment, as a start record has it.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from tuimon.host import proc
from tuimon.host.slurm import current_job
from tuimon.sources.agent.prober import OneShotProbe


class JobOriginProbe(OneShotProbe):
    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        files, is_own = question["files"], False
        with suppress(OSError):
            is_own = os.stat(files[0]).st_uid == os.geteuid()
        job = current_job(proc.environment(question["pid"])) if question["pid"] else None
        return {"paths": list(map(os.path.realpath, files)), "is_own": is_own, "slurm": job}


PROBE = JobOriginProbe
