"""This process's place among the processes of one job."""

import os
import sys
from typing import Any, NamedTuple, TypeVar

_T = TypeVar("_T")

# The variables for the rank and the size, and whether they prove that the processes train together.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE", True),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", False),
    ("SLURM_PROCID", "SLURM_NTASKS", False),
)


class JobRank(NamedTuple):
    """A rank, which is `certain` if the processes are known to train together."""

    number: int = 0
    world_size: int | None = None
    certain: bool = False

    @property
    def follows(self) -> bool:
        """Another process speaks for the job."""
        return self.certain and self.number > 0


def current_rank() -> JobRank:
    if distributed := _process_group():
        return JobRank(distributed.get_rank(), distributed.get_world_size(), certain=True)
    for rank_variable, size_variable, certain in _LAUNCHERS:
        if (number := whole_from_environment(rank_variable)) is not None:
            return JobRank(number, whole_from_environment(size_variable), certain)
    return JobRank()


def gather(own: _T) -> list[_T]:
    """What each rank passed, in the order of the ranks. Waits for them all."""
    distributed = _process_group()
    if distributed is None:
        return [own]
    gathered = [own] * distributed.get_world_size()
    distributed.all_gather_object(gathered, own)
    return gathered


def whole_from_environment(variable: str) -> int | None:
    text = os.environ.get(variable, "").strip()
    return int(text) if text.isdecimal() else None


def _process_group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    is_up = distributed and distributed.is_available() and distributed.is_initialized()
    return distributed if is_up else None
