"""Where a silent run stands, and which of its ranks holds up the others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tuimon.model.stacks import WORKER_LOOP, RankStacks, StackFrame, ThreadStack

_IN_A_COLLECTIVE = re.compile(r"/torch/(?:distributed/|nn/parallel/|autograd/)|/deepspeed/comm/")
_AWAITS_A_BATCH = "_try_get_data"


class StackGroup(NamedTuple):
    """Ranks whose training threads have the same stack."""

    members: tuple[RankStacks, ...]

    @property
    def ranks(self) -> list[int]:
        return [member.rank for member in self.members]

    @property
    def frames(self) -> tuple[StackFrame, ...]:
        return _frames(self.members[0])

    @property
    def awaits_data(self) -> bool:
        return any(frame.function == _AWAITS_A_BATCH for frame in self.frames)

    @property
    def is_in_collective(self) -> bool:
        return bool(self.frames and _IN_A_COLLECTIVE.search(self.frames[-1].file))

    @property
    def busy_worker(self) -> ThreadStack | None:
        """The DataLoader worker that it waits for. Only py-spy can see into one."""
        workers = (thread for thread in self.members[0].threads[1:] if thread.user_frame)
        stuck = (worker for worker in workers if worker.frames[0].function == WORKER_LOOP)
        return next(stuck, None) if self.awaits_data else None

    @property
    def frame(self) -> StackFrame | None:
        """The innermost call in the user's code, or the very last where all are a library's."""
        if not self.frames:
            return None
        return (self.busy_worker or self.members[0].threads[0]).user_frame or self.frames[-1]


class Hang(NamedTuple):
    """The stacks of a silent run, folded."""

    folds: tuple[StackGroup, ...]  # the odd one first, and then by size
    odd: StackGroup | None
    unheard: tuple[int, ...]  # ranks that gave no stack
    missed_collective: int | None  # the number of the one that the odd ranks have not joined

    @property
    def is_distributed(self) -> bool:
        return bool(self.unheard) or sum(len(fold.members) for fold in self.folds) > 1

    @property
    def frame(self) -> StackFrame | None:
        return self.folds[0].frame


def find_hang(stacks: Sequence[RankStacks], world_size: int | None) -> Hang | None:
    behind = _behind(stacks)
    alike: dict[object, list[RankStacks]] = {}
    for rank in stacks:
        calls = tuple((frame.file_name, frame.line, frame.function) for frame in _frames(rank))
        alike.setdefault((calls, rank.rank in behind), []).append(rank)
    if not alike:
        return None
    folds = sorted(
        (StackGroup(tuple(members)) for members in alike.values()), key=lambda fold: len(fold.members)
    )
    odd = _odd(folds, behind)
    heard = {rank.rank for rank in stacks}
    unheard = tuple(rank for rank in range(world_size or 0) if rank not in heard)
    folds.sort(key=lambda fold: (fold is not odd, -len(fold.members)))
    return Hang(tuple(folds), odd, unheard, behind.get(odd.ranks[0]) if odd else None)


def _frames(rank: RankStacks) -> tuple[StackFrame, ...]:
    return rank.threads[0].frames if rank.threads else ()


def _behind(stacks: Sequence[RankStacks]) -> dict[int, int]:
    """The ranks that wait in no collective, and have not begun one in which others wait, with its number."""
    waits = {counts for rank in stacks for counts in rank.collectives if counts.enqueued > counts.completed}
    behind = {}
    for rank in stacks:
        unfinished = {counts.group for counts in rank.collectives if counts.enqueued > counts.completed}
        for own in rank.collectives:
            ahead = [other for other in waits if other.group == own.group and other.enqueued > own.enqueued]
            # gloo's threads note their collectives out of turn, so its count of completed ones can stay
            # short. One that another rank has completed is done.
            is_done = any(other.completed >= own.enqueued for other in ahead)
            if ahead and unfinished <= ({own.group} if is_done else set()):
                behind[rank.rank] = own.enqueued + 1
    return behind


def _odd(folds: list[StackGroup], behind: dict[int, int]) -> StackGroup | None:
    """By the counts; else the only one outside a collective; else the smallest. `folds` rise in size."""
    if len(folds) < 2:
        return None
    if behind:
        return next(fold for fold in folds if fold.ranks[0] in behind)
    outside = [fold for fold in folds if not fold.is_in_collective]
    if len(outside) == 1:
        return outside[0]
    return folds[0] if len(folds[0].members) < len(folds[1].members) else None
