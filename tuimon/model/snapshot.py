"""All the runs on show at one moment."""

from collections.abc import Mapping
from typing import NamedTuple

from tuimon.model.hardware import GpuHistory
from tuimon.model.problem import Problem
from tuimon.model.run import Run


class Snapshot(NamedTuple):
    """What the loader publishes. It never changes, so any thread may read it."""

    runs: tuple[Run, ...] = ()
    problems: tuple[Problem, ...] = ()
    scanned: bool = False  # all that was there at first has been read
    gpus: Mapping[str | None, tuple[GpuHistory, ...]] = {}  # by ssh host
