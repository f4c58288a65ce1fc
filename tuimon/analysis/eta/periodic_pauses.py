"""Which pauses will come again, and when."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean, median_low
from typing import NamedTuple

from tuimon.analysis.eta.pauses import Pause

_MOST_TRIES = 12
_NEIGHBOURS = 5
_RECENT = 12
_FIRST_DOUBT = 0.4
_HICCUP = 1  # second
_CHANCE = 0.002
_STOPPED_AFTER = 5  # usual spacings
_LONGEST_GUESS = 400  # seconds
_JITTER = 0.03  # of a period, as when checkpoints go by the clock


class Habit(NamedTuple):
    """A pause that comes every so many steps."""

    last: float  # step
    period: float
    slack: float  # steps by which it may be early or late
    seconds: float
    doubt: float  # of the seconds, as a share of them

    def times_between(self, step: float, end: float) -> int:
        """How often it is still to come after the row at `step`, counting one that follows `end`."""
        missed = max(math.ceil((step - self.slack - self.last) / self.period) - 1, 0)
        return max(math.floor((end + self.slack - self.last) / self.period) - missed, 0)


class Habits(NamedTuple):
    regular: list[Habit]
    scattered: float  # seconds a step, of pauses that recur with no period
    scattered_spacing: float  # steps
    scattered_count: int
    unexplained: float  # seconds a step, of those that we take for one-offs


def habits_of(
    pauses: Sequence[Pause], first: float, step: float, end: float, marks: Sequence[float]
) -> Habits:
    """From the pauses between the steps `first` and `step`. `marks`: where evaluations or epochs ended."""
    search = _Search(pauses, step)
    regular: list[Habit] = []
    for index in sorted(range(len(pauses)), key=lambda index: -pauses[index].seconds):
        if index in search.free and search.tries < _MOST_TRIES and (habit := search.claim_around(index)):
            regular.append(habit)
    rest = sorted((pauses[index] for index in search.free), key=lambda pause: -pause.seconds)
    singles = _count_singles(rest, first, step)
    unexplained = 0.0
    for pause in rest[:singles][:_MOST_TRIES]:
        if habit := _first_of_many(pause, step, end, marks):
            regular.append(habit)
        elif step - pause.step < pause.step - first:
            unexplained += pause.seconds / (pause.step - first)
    count, steps = max(len(rest) - singles, 1), step - first
    scattered = sum(pause.seconds for pause in rest[singles:])
    return Habits(regular, scattered / steps, steps / count, count, unexplained)


def _count_singles(longest_first: list[Pause], first: float, step: float) -> int:
    """How many of the longest do not recur: they have no two of their size, or all stopped long ago."""
    count = 0
    while count < len(longest_first):
        least = longest_first[count].seconds / 3
        steps = [pause.step for pause in longest_first[count:] if pause.seconds >= least]
        if len(steps) < 3:
            count += 1
        elif step - max(steps) > _STOPPED_AFTER * (max(steps) - first) / len(steps):
            count += len(steps)
        else:
            break
    return count


def _first_of_many(pause: Pause, step: float, end: float, marks: Sequence[float]) -> Habit | None:
    """One that came with an evaluation, or early at a round step, counts until it fails to recur."""
    place = bisect_left(marks, pause.step - 1)
    unit = 100 if pause.width <= 5 else 500  # too round to fall between these two rows by chance
    rounded = unit * round((pause.step + pause.width / 2) / unit)
    is_round = pause.width <= 50 and pause.step - 1 <= rounded <= pause.step + pause.width
    if place < len(marks) and marks[place] <= pause.step + pause.width + 1:
        period = marks[place] - (marks[place - 1] if place else 0)
    elif is_round and rounded <= end / 8 and pause.seconds < _LONGEST_GUESS:
        period = rounded
    else:
        return None
    slack = pause.width + 1
    if period <= slack or step > pause.step + period + slack:
        return None
    return Habit(pause.step, period, slack, pause.seconds, _FIRST_DOUBT)


def _usual_length(sizes: list[float]) -> tuple[float, float]:
    """The seconds of a habit's next pause, and their doubt as a share."""
    for count in range(2, len(sizes)):
        old, new = sizes[:-count], sizes[-count:]
        if min(new) > 1.2 * max(old) or min(old) > 1.2 * max(new):
            sizes = new
            break
    usual = median_low(sizes)
    sizes = [size if size < 2.5 * usual else usual for size in sizes]  # one may have met an outage
    mean = fmean(sizes)
    return mean, 2 * math.sqrt(fmean((size / mean - 1) ** 2 for size in sizes) / min(len(sizes), 4))


class _Search:
    """Finds evenly spaced chains of pauses. Two habits can meet at a step, so chains may share a pause."""

    def __init__(self, pauses: Sequence[Pause], step: float) -> None:
        self._pauses = pauses
        self._steps = [pause.step for pause in pauses]
        self._now = step
        self.free = set(range(len(pauses)))
        self.tries = 0

    def claim_around(self, index: int) -> Habit | None:
        self.tries += 1
        anchor = self._pauses[index]
        peers = {one for one in self.free if self._pauses[one].seconds > anchor.seconds / 2}
        if len(peers) < 2:  # an outage, or the first of its kind
            return None
        periods = sorted(abs(self._steps[one] - anchor.step) for one in peers - {index})
        for period in periods[:_NEIGHBOURS]:
            slack = min(anchor.width + _JITTER * period, period / 3)
            (earlier, back), (later, on) = (self._follow(anchor, sign * period, slack) for sign in (-1, 1))
            chain = [*reversed(earlier), index, *later]
            if len(chain) > 1 and (habit := self._as_habit(chain, back + on, slack)):
                # Hiccups that happen to line up with a long pause do not explain it.
                longest = 10 * anchor.seconds if anchor.seconds < _HICCUP else math.inf
                self.free -= {one for one in chain if self._pauses[one].seconds < longest}
                return habit
        return None

    def _follow(self, anchor: Pause, stride: float, slack: float) -> tuple[list[int], int]:
        """The pauses a stride apart, across single gaps such as a restart leaves; and the strides taken."""
        chain: list[int] = []
        step, strides, ahead = anchor.step, 0, 1
        while ahead <= 2:
            expected = step + ahead * stride
            near = range(*(bisect_left(self._steps, expected + edge) for edge in (-slack, slack + 1e-9)))
            index = max(near, key=lambda one: self._pauses[one].seconds, default=None)
            if (
                index is None
                or self._steps[index] == step
                or self._pauses[index].seconds < anchor.seconds / 3
            ):
                ahead += 1
            else:
                chain.append(index)
                step, strides, ahead = self._steps[index], strides + ahead, 1
                stride = (step - anchor.step) / strides
        return chain, strides

    def _chance_of(self, chain: list[int], slack: float) -> float:
        """That pauses at random steps would line up so well."""
        least = min(self._pauses[one].seconds for one in chain if one in self.free) / 2
        others = sum(self._pauses[one].seconds > least for one in self.free.difference(chain))
        link = min(others * 2 * slack / max(self._now - self._steps[0], 1), 1)
        return link ** (len(chain) - 2) if len(chain) > 2 else float(others > 3)

    def _as_habit(self, chain: list[int], periods: int, slack: float) -> Habit | None:
        first, last = self._pauses[chain[0]], self._pauses[chain[-1]]
        period = (last.step - first.step) / periods
        overdue = max((self._now - slack - last.step) // period, 0)
        if overdue > 1 or len(chain) < 0.8 * (periods + 1 + overdue):
            return None
        # Any two pauses are evenly spaced, and so are a few out of many.
        if len(chain) == 2 and abs(first.step - period) > slack and abs(2 * first.step - period) > 2 * slack:
            return None
        unshared = len(self.free.intersection(chain)) / len(chain)
        if unshared < 0.5 or self._chance_of(chain, slack) > _CHANCE:
            return None
        sizes = [self._pauses[one].seconds for one in chain if one in self.free]
        seconds, doubt = _usual_length(sizes[-_RECENT:])
        return Habit(last.step, period, min(slack, period / 3), seconds * unshared, doubt)
