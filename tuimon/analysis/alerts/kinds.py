"""The kinds of alert, apart from their rules so that the command line can name them without numpy."""

from enum import Enum


class AlertKind(str, Enum):
    """Most serious first. The rule of each is the module in `rules` that has its name in lower case."""

    NONFINITE = "nonfinite"
    STALLED = "stalled"
    DIVERGING = "diverging"
    TIME_LIMIT = "time-limit"
    MEMORY = "memory"
    DISK = "disk"
    FLAT = "flat"
    OVERFIT = "overfit"
    STRAGGLER = "straggler"
    SLOWDOWN = "slowdown"
    SPIKE = "spike"
    INPUT_BOUND = "input-bound"

    def __str__(self) -> str:
        return self.value


KINDS = tuple(kind.value for kind in AlertKind)
