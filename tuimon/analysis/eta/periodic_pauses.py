"""Which pauses will come again, and when."""

import math
from bisect import bisect_left
from statistics import fmean
from typing import NamedTuple

from tuimon.analysis.eta.pauses import Pause
from tuimon.analysis.quantiles import lower_median

# The search for evenly spaced chains. Pauses are of one size within a factor of 3.
_MAX_TRIES, _PERIODS_TRIED, _SAME_SIZE = 12, 5, 3
_JITTER, _SLACK_PARTS = 0.03, 3  # of a period, as when checkpoints go by the clock; at most a third of it
_MIN_COMPLETE = 0.8  # the share of a chain that is not missing
_MAX_CHANCE, _MAX_OTHERS_OF_A_PAIR = 0.002, 3
# A chain's length in seconds comes from its recent pauses, without outages.
_RECENT, _OUTAGE, _MAX_SAMPLES = 12, 2.5, 4
# Pauses with no period recur if there are enough of them, unless none has come for so many usual spacings.
_MIN_SCATTERED, _STOPPED_AFTER = 3, 5
# A single pause is expected again if it is short, in the first eighth of the run and at a round step.
_MAX_GUESS_SECONDS, _EARLY_PARTS, _FIRST_ERROR = 400, 8, 0.4
_ROUND_STEPS = ((5, 100), (50, 500))  # for rows up to so many steps apart, a unit too round to be chance


class PeriodicPause(NamedTuple):
    """A pause that comes every so many steps."""

    last: float  # step
    period: float
    slack: float  # steps by which it may be early or late
    seconds: float
    error: float  # of the seconds, as a share of them

    def times_between(self, step: float, end: float) -> int:
        """How often it is still to come after the row at `step`, counting one that follows `end`."""
        missed = max(math.ceil((step - self.slack - self.last) / self.period) - 1, 0)
        return max(math.floor((end + self.slack - self.last) / self.period) - missed, 0)


class PauseModel(NamedTuple):
    """All the pauses that a run is expected to make."""

    regular: list[PeriodicPause]
    scattered: float  # seconds a step, of pauses that recur with no period
    scattered_spacing: float  # steps
    scattered_count: int
    unexplained: float  # seconds a step, of those that we take for one-offs


def fit_pauses(pauses: list[Pause], first: float, step: float, end: float, marks: list[float]) -> PauseModel:
    """A model of the pauses between the steps `first` and `step`. `marks`: where passes ended."""
    search = _PeriodSearch(pauses, step)
    regular: list[PeriodicPause] = []
    for index in sorted(range(len(pauses)), key=lambda index: -pauses[index].seconds):
        if index in search.free and search.tries < _MAX_TRIES and (periodic := search.claim_around(index)):
            regular.append(periodic)
    rest = sorted((pauses[index] for index in search.free), key=lambda pause: -pause.seconds)
    singles = _count_singles(rest, first, step)
    unexplained = 0.0
    for pause in rest[:singles][:_MAX_TRIES]:
        if periodic := _first_of_many(pause, step, end, marks):
            regular.append(periodic)
        elif step - pause.step < pause.step - first:
            unexplained += pause.seconds / (pause.step - first)
    count, steps = max(len(rest) - singles, 1), step - first
    scattered = sum(pause.seconds for pause in rest[singles:])
    return PauseModel(regular, scattered / steps, steps / count, count, unexplained)


def _count_singles(longest_first: list[Pause], first: float, step: float) -> int:
    """How many of the longest do not recur: they have no two of their size, or all stopped long ago."""
    count = 0
    while count < len(longest_first):
        least = longest_first[count].seconds / _SAME_SIZE
        steps = [pause.step for pause in longest_first[count:] if pause.seconds >= least]
        if len(steps) < _MIN_SCATTERED:
            count += 1
        elif step - max(steps) > _STOPPED_AFTER * (max(steps) - first) / len(steps):
            count += len(steps)
        else:
            break
    return count


def _first_of_many(pause: Pause, step: float, end: float, marks: list[float]) -> PeriodicPause | None:
    """A single pause as a periodic one, if it came with an evaluation or at a round step."""
    place = bisect_left(marks, pause.step - 1)
    unit = next((unit for width, unit in _ROUND_STEPS if pause.width <= width), None)
    rounded = unit * round((pause.step + pause.width / 2) / unit) if unit else math.inf
    is_round = pause.step - 1 <= rounded <= pause.step + pause.width
    if place < len(marks) and marks[place] <= pause.step + pause.width + 1:
        period = marks[place] - (marks[place - 1] if place else 0)
    elif is_round and rounded <= end / _EARLY_PARTS and pause.seconds < _MAX_GUESS_SECONDS:
        period = rounded
    else:
        return None
    slack = pause.width + 1
    if period <= slack or step > pause.step + period + slack:
        return None
    return PeriodicPause(pause.step, period, slack, pause.seconds, _FIRST_ERROR)


def _usual_length(sizes: list[float]) -> tuple[float, float]:
    """The seconds of a chain's next pause, and their error as a share."""
    usual = lower_median(sizes)
    sizes = [size if size < _OUTAGE * usual else usual for size in sizes]
    mean = fmean(sizes)
    variance = fmean((size / mean - 1) ** 2 for size in sizes)
    return mean, 2 * math.sqrt(variance / min(len(sizes), _MAX_SAMPLES))


class _PeriodSearch:
    """Finds evenly spaced chains of pauses. Two can meet at a step, so they may share a pause."""

    def __init__(self, pauses: list[Pause], step: float) -> None:
        self._pauses = pauses
        self._steps = [pause.step for pause in pauses]
        self._seconds = [pause.seconds for pause in pauses]
        self._now = step
        self.free = set(range(len(pauses)))
        self.tries = 0

    def claim_around(self, index: int) -> PeriodicPause | None:
        self.tries += 1
        anchor = self._pauses[index]
        peers = {other for other in self.free if self._seconds[other] > anchor.seconds / 2}
        if len(peers) < 2:  # an outage, or the first of its kind
            return None
        periods = sorted(abs(self._steps[other] - anchor.step) for other in peers - {index})
        for period in periods[:_PERIODS_TRIED]:
            slack = min(anchor.width + _JITTER * period, period / _SLACK_PARTS)
            (earlier, back), (later, on) = (self._follow(anchor, sign * period, slack) for sign in (-1, 1))
            chain = [*reversed(earlier), index, *later]
            if len(chain) > 1 and (periodic := self._as_periodic(chain, back + on, slack)):
                self.free -= set(chain)
                return periodic
        return None

    def _follow(self, anchor: Pause, stride: float, slack: float) -> tuple[list[int], int]:
        """The pauses a stride apart, across single gaps such as a restart leaves; and the strides taken."""
        chain: list[int] = []
        step, strides, ahead = anchor.step, 0, 1
        least = anchor.seconds / _SAME_SIZE
        while ahead <= 2:
            expected = step + ahead * stride
            near = range(*(bisect_left(self._steps, expected + edge) for edge in (-slack, slack + 1e-9)))
            index = max(near, key=self._seconds.__getitem__, default=None)
            if index is None or self._steps[index] == step or self._seconds[index] < least:
                ahead += 1
            else:
                chain.append(index)
                step, strides, ahead = self._steps[index], strides + ahead, 1
        return chain, strides

    def _chance_of(self, chain: list[int], slack: float) -> float:
        """The chance that pauses at random steps would line up so well."""
        least = min(self._seconds[other] for other in chain if other in self.free) / 2
        others = sum(self._seconds[other] > least for other in self.free.difference(chain))
        link = min(others * 2 * slack / max(self._now - self._steps[0], 1), 1)
        return link ** (len(chain) - 2) if len(chain) > 2 else float(others > _MAX_OTHERS_OF_A_PAIR)

    def _as_periodic(self, chain: list[int], periods: int, slack: float) -> PeriodicPause | None:
        first, last = self._pauses[chain[0]], self._pauses[chain[-1]]
        period = (last.step - first.step) / periods
        overdue = max((self._now - slack - last.step) // period, 0)
        if overdue > 1 or len(chain) < _MIN_COMPLETE * (periods + 1 + overdue):
            return None
        # Any two pauses are evenly spaced, and so are a few out of many.
        if len(chain) == 2 and abs(first.step - period) > slack and abs(2 * first.step - period) > 2 * slack:
            return None
        # Of its recent pauses, it accounts only for those that no other chain does.
        recent = chain[-_RECENT:]
        sizes = [self._seconds[other] for other in recent if other in self.free]
        if not sizes or self._chance_of(chain, slack) > _MAX_CHANCE:
            return None
        seconds, error = _usual_length(sizes)
        return PeriodicPause(last.step, period, slack, seconds * len(sizes) / len(recent), error)
