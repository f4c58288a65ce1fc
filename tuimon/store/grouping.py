"""Which files make one run."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tuimon.sources.messages import Root


@dataclass(frozen=True)
class RunFiles:
    folder: str
    format: str
    logs: tuple[str, ...]  # oldest first
    configs: tuple[str, ...] = ()
    label: str = ""  # tells apart two runs in one folder


def group_runs(roots: Sequence[Root], files: Mapping[str, str]) -> list[RunFiles]:
    """`files` maps each file's absolute name to the name of its format."""
    runs: dict[str, list[str]] = {}
    for name in sorted(files):
        if files[name] == "tuimon":
            runs.setdefault(posixpath.dirname(posixpath.dirname(name)), []).append(name)
    return [RunFiles(folder, "tuimon", tuple(logs)) for folder, logs in runs.items()]
