"""The passes under way: where each stands and what its clocks say."""

import math
import sys
import threading
from time import perf_counter, time
from typing import Any

from tuimon import schema
from tuimon.train.meters.results import Evaluation
from tuimon.train.passes.means import Sums

_MOST_LIVE_MEANS = 200


class Loop:
    """One pass over a loader. Its clocks leave out the passes inside it."""

    def __init__(
        self, split: str, epoch: float | None, total: int | None, start: int, accumulate: int, reduce: bool
    ) -> None:
        self.split = split
        self.trains = split == schema.TRAIN
        self.epoch = epoch
        self.total = total
        self.done = start
        self.accumulate = accumulate if self.trains else 1
        self.reduce = reduce
        self.thread = threading.current_thread()
        self.sums = Sums()
        self.given_step: int | None = None  # by `log(step=...)`
        self.moved_at = time()
        self.older_error = sys.exc_info()[1]  # that the script was handling already
        self.batches = 0  # once it has ended, those that count towards its means
        self.result: tuple[Evaluation, float] | None = None  # of its row of means, with the row's time
        self.nested_seconds = 0.0
        self._began = self._step_began = self._asked = perf_counter()
        self._data_time = 0.0
        # The step in hand:
        self.is_under_way = False  # something was logged for it, or one of its batches is done
        self.is_counted = False  # the run's step includes it
        self.is_void = False  # a rollback came in the middle of its batch

    @property
    def steps(self) -> int | None:
        return None if self.total is None else math.ceil(self.total / self.accumulate)

    @property
    def seconds(self) -> float:
        return self._now() - self._began

    @property
    def batch_ends_step(self) -> bool:
        """Whether the batch in hand is the last of its step."""
        return (self.done + 1) % self.accumulate == 0 or self.done + 1 == self.total

    def batch_arrived(self) -> None:
        self._data_time += self._now() - self._asked
        if self.total is not None and self.done >= self.total:
            self.total = None

    def batch_done(self) -> None:
        self.done += 1
        self.is_under_way |= not self.is_void
        self.is_void = False
        self._asked = self._now()
        self.moved_at = time()

    def next_step(self) -> tuple[float, float]:
        """The data time and the whole time of the step that ends."""
        now = self._now()
        times = self._data_time, now - self._step_began
        self._data_time, self._step_began, self._asked = 0.0, now, now
        self.is_under_way = self.is_counted = False
        return times

    def as_live(self) -> dict[str, Any]:
        means = list(self.sums.pass_so_far().items())[:_MOST_LIVE_MEANS]
        return {
            "split": self.split,
            "epoch": self.epoch,
            "done": self.done,
            "total": self.total,
            "means": {name: schema.json_number(mean) for name, (mean, _) in means},
        }

    def _now(self) -> float:
        return perf_counter() - self.nested_seconds


class OpenLoops(list[Loop]):
    """The passes under way in all threads, outermost first."""

    @property
    def default_split(self) -> str:
        """That of this thread's innermost pass. A thread with none is taken to help the main thread."""
        loop = self.innermost(threading.current_thread()) or self.innermost(threading.main_thread())
        return loop.split if loop else schema.TRAIN

    def innermost(self, thread: threading.Thread) -> Loop | None:
        for loop in reversed(self):
            if loop.thread is thread:
                return loop
        return None

    def of_split(self, split: str) -> Loop | None:
        for loop in self:
            if loop.split == split:
                return loop
        return None
