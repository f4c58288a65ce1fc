"""How many processes the out-of-memory killer has ended in the cgroup of a run that has died.

The question has the `host` and the `cgroup` of its last heartbeat. The answer is the count, or None.
"""

from __future__ import annotations

import os
from typing import Any

from tuimon.host import memory
from tuimon.sources.agent.prober import OneShotProbe
from tuimon.sources.messages import is_inside


class OomKillsProbe(OneShotProbe):
    def answer(self, question: dict[str, Any]) -> int | None:
        cgroup = os.path.normpath(question["cgroup"])
        is_here = question["host"] == os.uname().nodename and is_inside(cgroup, memory.CGROUPS)
        return memory.oom_kills(cgroup) if is_here and "\0" not in cgroup else None


PROBE = OomKillsProbe
