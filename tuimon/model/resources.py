"""What a run takes of its machine, over time."""

from dataclasses import dataclass

from tuimon.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class Resources:
    """Readings of one process tree, oldest first. They thin out as the run goes on; NaN is not known."""

    host: str
    time: Floats  # by that host's clock
    cpu: Floats  # cores kept busy
    memory: Floats  # bytes, with each shared page counted once, and without the page cache
    memory_free: Floats  # bytes left below the limit, which other processes may share
    disk_free: Floats  # bytes, where the run's folder is
    cores: int | None = None  # that it may use
    memory_limit: float | None = None
    limited_by: str = ""  # "cgroup", "job" or "machine"
    disk_total: float | None = None
