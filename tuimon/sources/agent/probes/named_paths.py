"""The paths that a job has printed. The question has its `outputs` and its `folder`, and one answer."""

from __future__ import annotations

from typing import Any

from tuimon.sources.agent.prober import OneShotProbe
from tuimon.sources.agent.search.named_paths import named_paths


class NamedPathsProbe(OneShotProbe):
    def answer(self, question: dict[str, Any]) -> list[str]:
        return named_paths(question["outputs"], question["folder"])


PROBE = NamedPathsProbe
