"""Follows a script through its passes, and turns their batches into steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from time import time
from typing import Any, Generic, TypeVar

from tuimon import schema
from tuimon.train import ranks
from tuimon.train.inputs import cuda
from tuimon.train.inputs.values import Values
from tuimon.train.passes.means import PASS_TIME, Share, Sums, pass_result
from tuimon.train.passes.state import Pass
from tuimon.train.recorder import Recorder
from tuimon.train.signals import tolerate

_T = TypeVar("_T")


class Tracked(Generic[_T]):
    """Each loop gets a generator of its own, so `break` ends the pass even while this object is kept."""

    def __init__(self, batches: Callable[[], Iterator[_T]], length: int | None) -> None:
        self._batches = batches
        self._length = length
        self._by_hand: Iterator[_T] | None = None

    def __iter__(self) -> Iterator[_T]:
        return self._by_hand or self._batches()

    def __next__(self) -> _T:
        self._by_hand = iter(self)
        return next(self._by_hand)

    def __len__(self) -> int:
        if self._length is None:
            raise TypeError("the length of this pass is not known")
        return self._length

    def __bool__(self) -> bool:
        return self._length != 0


def length_of(iterable: Any) -> int | None:
    # A DataLoader has `__len__` even where its data set has none.
    with tolerate(TypeError, NotImplementedError, OverflowError):
        return len(iterable)
    return None


class Tracker:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._progress = recorder.progress

    def whole_length(self, length: int | None, start: int, accumulate: int) -> int | None:
        """A resumed loader's `len` may count the whole pass, or only the rest of it."""
        if length is None:
            return None
        is_rest = (
            length <= start or math.ceil((start + length) / accumulate) == self._progress.steps_per_epoch
        )
        return start + length if is_rest else length

    def batches(self, iterable: Iterable[_T], one: Pass) -> Iterator[_T]:
        try:
            self.begin(one)
            for batch in iterable:
                one.batch_arrived()
                yield batch
                self.batch_done(one)
            self.end(one, complete=True)
        except GeneratorExit:
            try:
                self.end(one, complete=False)
            except BaseException as error:  # Python drops what comes out of a generator that `break` closes
                self._recorder.postponed = error
                self.end(one, complete=False)
        except BaseException:
            self.end(one, complete=False)
            raise

    def begin(self, one: Pass) -> None:
        recorder = self._recorder
        with recorder.lock:
            # A pass that cannot enclose the new one was left by a loop that still holds its iterator.
            for older in recorder.passes[::-1]:
                if older.split == one.split or (one.trains and older.thread is one.thread):
                    self.end(older, complete=False)
            recorder.begin_call()
            if one.epoch is None:
                one.epoch = self._progress.epoch
            elif recorder.leads(one.split):
                self._progress.epoch = one.epoch
            recorder.passes.append(one)
            self._learn_length(one)
            recorder.output.open()

    def batch_done(self, one: Pass) -> None:
        with self._recorder.lock:
            if one in self._recorder.passes:
                self._recorder.begin_call()
                ends_step = one.batch_ends_step
                one.batch_done()
                if ends_step:
                    self._end_step(one)

    def end(self, one: Pass, *, complete: bool) -> None:
        recorder = self._recorder
        with recorder.lock:
            if one not in recorder.passes:
                return
            one.batches = max(one.batches, one.done + one.is_under_way)
            self._end_step(one)
            if complete and one.total is None:
                one.total = one.done
                self._learn_length(one)
            recorder.passes.remove(one)
            seconds, gpu_peak = one.seconds, cuda.peak_reserved_gib()
            step = self._progress.step if one.given_step is None else one.given_step
            if one.trains:
                recorder.ended_train_pass = one
            if not (complete and one.reduce):
                self._leave(one)
                recorder.in_flight.then(self._end_alone, (seconds,), one, gpu_peak, step, complete)
                if not (complete or one.trains):
                    recorder.left_passes.append(one)
                return
            recorder.in_flight.collect(wait=True)
            share = one.sums.share(seconds, gpu_peak)
        shares = ranks.gather(share)  # without the lock, so that other threads go on meanwhile
        with recorder.lock:
            self._leave(one)
            self._write_result(one, shares, step, True)

    def end_all(self) -> None:
        for one in self._recorder.passes[::-1]:
            self.end(one, complete=False)

    def roll_back(self) -> None:
        """The open passes go on, but what they have gathered belongs to the attempt that ends."""
        for one in self._recorder.passes:
            self._end_step(one)
            one.sums, one.is_void = Sums(), True

    def _leave(self, one: Pass) -> None:
        if outer := self._recorder.innermost(one.thread):
            outer.nested_seconds += one.seconds + one.nested_seconds

    def _end_step(self, one: Pass) -> None:
        recorder = self._recorder
        if not one.is_under_way:
            one.next_step()
            return
        step = None
        if one.trains:
            recorder.count_step(one)
            step, one.given_step = self._progress.step, None
        recorder.in_flight.then(self._write_step, one.next_step(), one.sums, step, one.epoch, time())

    def _write_step(
        self, times: Values, sums: Sums, step: int | None, epoch: float | None, at: float
    ) -> None:
        row = sums.end_step(*times)
        if step is not None:
            self._recorder.write_parts(schema.TRAIN, row, step, epoch, at)

    def _end_alone(
        self, seconds: Values, one: Pass, gpu_peak: float | None, step: int, complete: bool
    ) -> None:
        self._write_result(one, [one.sums.share(seconds[0], gpu_peak)], step, complete)

    def _write_result(self, one: Pass, shares: list[Share], step: int, complete: bool) -> None:
        recorder, row, timestamp = self._recorder, pass_result(shares), round(time(), 3)
        one.is_written = True
        if one.trains or not row.values:
            recorder.write_parts(schema.TRAIN_AVG, row.parts(), step, one.epoch, timestamp)
            return
        is_short = not complete and recorder.results.is_short(one.split, one.batches)
        if is_short:  # before the row, so that no viewer takes that for the best meanwhile
            recorder.output.record(
                "left_early", split=one.split, step=step, timestamp=timestamp, batches=one.batches
            )
        recorder.write_parts(one.split, row.parts(), step, one.epoch, timestamp)
        one.result = recorder.results.newest[one.split], timestamp
        one.result[0].short_batches = one.batches if is_short else None
        if complete:
            recorder.keep_result((), one)

    def _learn_length(self, one: Pass) -> None:
        if one.trains and one.steps and one.steps != self._progress.steps_per_epoch:
            passes = self._recorder.results.by_key.get(f"{schema.TRAIN_AVG}/{PASS_TIME}")
            epochs_done = len(passes.evaluations) if passes else 0
            self._progress.learn_epoch_length(one.steps, epochs_done)
            self._recorder.output.record("total", timestamp=time(), **self._progress.totals)
