"""The failures and the stacks of a job's ranks, each put with the start of the training that it is part of.

Nothing names a start across ranks, but its processes are those that were alive at the same time.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tuimon.formats.items import Facts
from tuimon.model.ending import Ending
from tuimon.model.stacks import RankStacks
from tuimon.model.state import State
from tuimon.store.tables.log_file import LogFile

# What a rank raises when another has failed it. That may be recorded sooner than the other's own error.
LOST_PEER = re.compile(
    r"Connection (?:closed|reset) by (?:remote )?peer|Timed out waiting \d+ms|remote process exited"
    r"|collective operation timeout|Dist(?:Network|Store)Error|/gloo/transport/"
)


class RankLife(NamedTuple):
    """One process of a job: when it lived, by its host's clock, and its trouble if it had any."""

    rank: int
    facts: Facts
    last_sign: float
    failure: Ending | None
    stacks: RankStacks | None
    note: LogFile | None = None  # what it left in place of a log folder

    @property
    def began(self) -> float:
        return self.facts.process_began or self.facts.started or math.inf

    def overlaps(self, other: "RankLife") -> bool:
        return self.began <= other.last_sign and other.began <= self.last_sign


def rank_life(
    rank: int, facts: Facts, beat: float | None, ending: Ending | None, stacks: RankStacks | None
) -> RankLife:
    process = facts.process or {}
    return RankLife(
        rank,
        facts,
        max(facts.started or 0, beat or 0, (ending and ending.time) or 0),
        ending._replace(rank=rank) if ending and ending.state is State.FAILED else None,
        stacks and stacks._replace(rank=rank, host=process.get("host"), pid=process.get("pid")),
    )


def noted_life(note: LogFile) -> RankLife:
    facts, beat = note.contents.facts, note.contents.heartbeat
    life = rank_life(facts.rank or 0, facts, None, note.contents.ending, beat.stacks if beat else None)
    return life._replace(note=note)


def sort_into_starts(
    starts: Sequence[RankLife], troubled: Iterable[RankLife]
) -> tuple[list[list[RankLife]], list[list[RankLife]]]:
    """Each start followed by its troubled ranks; and, oldest first, the starts that left only notes."""
    known = [[start] for start in starts]
    unknown: list[list[RankLife]] = []
    for life in sorted(troubled, key=lambda life: life.last_sign):
        together = [lives for lives in known if lives[0].overlaps(life)]
        # One process may start several times.
        begun = [lives for lives in together if (lives[0].facts.started or 0) <= life.last_sign]
        if together:
            (begun[-1] if begun else together[0]).append(life)
        elif life.note and unknown and unknown[-1][0].overlaps(life):
            unknown[-1].append(life)
        elif life.note:
            unknown.append([life])
    return known, unknown


def failures(lives: Sequence[RankLife]) -> tuple[Ending, ...]:
    """One for each rank that failed, the cause of the others first."""
    by_rank = {life.rank: life.failure for life in reversed(lives) if life.failure}
    return tuple(sorted(by_rank.values(), key=_order_of_failure))


def first_failures(starts: Iterable[Sequence[RankLife]]) -> tuple[Ending, ...]:
    """The cause of each start that failed."""
    return tuple(first for lives in starts for first in failures(lives)[:1])


def stacks_by_rank(lives: Sequence[RankLife]) -> tuple[RankStacks, ...]:
    by_rank = {life.rank: life.stacks for life in reversed(lives) if life.stacks}
    return tuple(by_rank[rank] for rank in sorted(by_rank))


def _order_of_failure(failure: Ending) -> tuple[bool, float]:
    return bool(LOST_PEER.search(failure.error or "")), failure.time or math.inf
