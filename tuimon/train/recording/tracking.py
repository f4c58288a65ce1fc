"""Follows a script through its passes, and turns their batches into steps."""

import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from time import time
from typing import Generic, TypeVar

from tuimon import schema
from tuimon.train.inputs import cuda
from tuimon.train.inputs.values import Values
from tuimon.train.passes.loops import Loop
from tuimon.train.passes.means import PASS_TIME, Share, Sums, parts_of, pass_result
from tuimon.train.process import ranks
from tuimon.train.recording.recorder import Recorder

_T = TypeVar("_T")


class Tracked(Generic[_T]):
    """What `track` returns. Each loop gets its own generator, which `break` closes even if this is kept."""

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


class Tracker:
    """Begins and ends passes, and decides which evaluations count."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._progress = recorder.progress
        self.postponed: BaseException | None = None  # a signal handler's, from where Python would drop it
        self._is_interrupted: bool | None = None  # known only as the run ends
        self._last_evaluated: dict[str, tuple[int, float]] = {}  # by split: the step and the timestamp

    def whole_length(self, length: int | None, start: int, accumulate: int) -> int | None:
        """The batches of the whole pass. A resumed loader's `len` may count these, or only the rest."""
        if length is None:
            return None
        is_rest = (
            length <= start or math.ceil((start + length) / accumulate) == self._progress.steps_per_epoch
        )
        return start + length if is_rest else length

    def batches(self, iterable: Iterable[_T], loop: Loop) -> Iterator[_T]:
        try:
            self.begin(loop)
            for batch in iterable:
                loop.batch_arrived()
                yield batch
                self.batch_done(loop)
            self.end(loop, complete=True)
        except GeneratorExit:
            try:
                self.end(loop, complete=False)
            except BaseException as error:  # Python drops what comes out of a generator that `break` closes
                self.postponed = error
                self._recorder.on_next_call.append(self._raise_postponed)
                self.end(loop, complete=False)
        except BaseException:
            self.end(loop, complete=False)
            raise

    def begin(self, loop: Loop) -> None:
        recorder = self._recorder
        with recorder.lock:
            # A pass that cannot enclose the new one was left by a loop that still holds its iterator.
            for older in recorder.passes[::-1]:
                if older.split == loop.split or (loop.trains and older.thread is loop.thread):
                    self.end(older, complete=False)
            recorder.begin_call()
            if loop.epoch is None:
                loop.epoch = self._progress.epoch
            elif recorder.leads(loop.split):
                self._progress.epoch = loop.epoch
            recorder.passes.append(loop)
            self._learn_length(loop)
            recorder.output.open()

    def batch_done(self, loop: Loop) -> None:
        with self._recorder.lock:
            if loop in self._recorder.passes:
                self._recorder.begin_call()
                ends_step = loop.batch_ends_step
                loop.batch_done()
                if ends_step:
                    self._end_step(loop)

    def end(self, loop: Loop, *, complete: bool) -> None:
        recorder = self._recorder
        with recorder.lock:
            if loop not in recorder.passes:
                return
            loop.batches = max(loop.batches, loop.done + loop.is_under_way)
            self._end_step(loop)
            if complete and loop.total is None:
                loop.total = loop.done
                self._learn_length(loop)
            recorder.passes.remove(loop)
            seconds, gpu_peak = loop.seconds, cuda.peak_reserved_gib()
            step = self._progress.step if loop.given_step is None else loop.given_step
            if not (complete and loop.reduce):
                self._leave(loop)
                if loop.trains:
                    recorder.unwritten_train_pass = loop
                recorder.in_flight.then(self._end_alone, (seconds,), loop, gpu_peak, step, complete)
                if not (complete or loop.trains):
                    recorder.on_next_call.append(partial(self._judge, loop))
                return
            recorder.in_flight.collect(wait=True)
            share = loop.sums.share(seconds, gpu_peak)
        shares = ranks.gather(share)  # without the lock, so that other threads go on meanwhile
        with recorder.lock:
            self._leave(loop)
            self._write_result(loop, shares, step, complete)

    def end_all(self, *, is_interrupted: bool) -> None:
        for loop in self._recorder.passes[::-1]:
            self.end(loop, complete=False)
        self.postponed, self._is_interrupted = None, is_interrupted
        self._recorder.begin_call()
        self._is_interrupted = None

    def roll_back(self) -> None:
        """The open passes go on, but what they have gathered belongs to the attempt that ends."""
        for loop in self._recorder.passes:
            self._end_step(loop)
            loop.sums, loop.is_void = Sums(), True

    def _leave(self, loop: Loop) -> None:
        if outer := self._recorder.passes.innermost(loop.thread):
            outer.nested_seconds += loop.seconds + loop.nested_seconds

    def _end_step(self, loop: Loop) -> None:
        recorder = self._recorder
        if not loop.is_under_way:
            loop.next_step()
            return
        step = None
        if loop.trains:
            recorder.count_step(loop)
            step, loop.given_step = self._progress.step, None
        recorder.in_flight.then(self._write_step, loop.next_step(), loop.sums, step, loop.epoch, time())

    def _write_step(
        self, times: Values, sums: Sums, step: int | None, epoch: float | None, at: float
    ) -> None:
        row = sums.end_step(*times)
        if step is not None:
            self._recorder.write_parts(schema.TRAIN, row, step, epoch, at)

    def _end_alone(
        self, seconds: Values, loop: Loop, gpu_peak: float | None, step: int, complete: bool
    ) -> None:
        if loop is self._recorder.unwritten_train_pass:
            self._recorder.unwritten_train_pass = None
        self._write_result(loop, [loop.sums.share(seconds[0], gpu_peak)], step, complete)

    def _write_result(self, loop: Loop, shares: list[Share], step: int, complete: bool) -> None:
        recorder, row, timestamp = self._recorder, pass_result(shares), round(time(), 3)
        if loop.trains or not row:
            recorder.write_parts(schema.TRAIN_AVG, parts_of(row), step, loop.epoch, timestamp)
            return
        # Records name a row by its step and timestamp, so two evaluations must not share both.
        last_step, last_timestamp = self._last_evaluated.get(loop.split, (None, 0.0))
        if step == last_step:
            timestamp = max(timestamp, round(last_timestamp + 0.001, 3))
        self._last_evaluated[loop.split] = step, timestamp
        is_short = not complete and recorder.results.is_short(loop.split, loop.batches)
        if is_short:  # before the row, so that no viewer takes that for the best meanwhile
            recorder.output.record(
                "left_early", split=loop.split, step=step, timestamp=timestamp, batches=loop.batches
            )
        recorder.write_parts(loop.split, parts_of(row), step, loop.epoch, timestamp)
        loop.result = recorder.results.newest[loop.split], timestamp
        loop.result[0].short_batches = loop.batches if is_short else None
        if complete:
            self._settle((), loop, is_interrupted=False)

    def _judge(self, loop: Loop) -> None:
        """Tell `break` from an exception, at the script's next call, since both close a generator alike."""
        error = sys.exc_info()[1]
        is_handling = error not in (None, loop.older_error) and not isinstance(error, GeneratorExit)
        is_interrupted = is_handling if self._is_interrupted is None else self._is_interrupted
        self._recorder.in_flight.then(self._settle, (), loop, is_interrupted)

    def _settle(self, _: Values, loop: Loop, is_interrupted: bool) -> None:
        if loop.result is None:
            return
        (evaluation, timestamp), results, output = loop.result, self._recorder.results, self._recorder.output
        if is_interrupted:
            results.drop(lambda other: other is evaluation)
            output.record("interrupted", split=loop.split, step=evaluation.step, timestamp=timestamp)
        elif evaluation.short_batches is not None:
            results.batch_counts[loop.split].setdefault(loop.batches, False)
        elif results.accept_count(loop.split, loop.batches):
            output.record("batches", split=loop.split, batches=loop.batches)

    def _raise_postponed(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            self._recorder.on_next_call.append(self._raise_postponed)
        elif self.postponed:
            error, self.postponed = self.postponed, None
            raise error

    def _learn_length(self, loop: Loop) -> None:
        if loop.trains and loop.steps and loop.steps != self._progress.steps_per_epoch:
            passes = self._recorder.results.by_key.get(f"{schema.TRAIN_AVG}/{PASS_TIME}")
            epochs_done = len(passes.evaluations) if passes else 0
            self._progress.learn_epoch_length(loop.steps, epochs_done)
            self._recorder.output.record("total", timestamp=time(), **self._progress.totals)
