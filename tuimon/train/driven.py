"""A writer for a loop that a framework runs, and reports on through callbacks."""

from time import perf_counter
from typing import Any

from tuimon.train.endings import open_runs
from tuimon.train.notices import Notices
from tuimon.train.passes.loops import Loop
from tuimon.train.writer import Writer


class DrivenWriter(Writer):
    """The integrations' writer. Its passes are only progress bars: the framework does its own averaging."""

    def __init__(self, run_dir: Any, **options: Any) -> None:
        super().__init__(run_dir, **options)
        self._bars: dict[bool, Loop] = {}  # by whether it trains
        self._step_began = perf_counter()
        recorder, bars = self._recorder, self._bars  # not `self`, which must be free to be dropped
        self._output.describe = lambda: recorder.as_live(list(bars.values()))
        self._run.expects_close = self._progress.total is not None

    @property
    def notices(self) -> Notices:
        return self._output.notices

    def begin_pass(self, split: str, epoch: int | None, total: int | None, done: int = 0) -> None:
        bar = Loop(split, epoch, total, done, 1, False)
        with self._recorder.lock:
            self._bars[bar.trains] = bar
            self._output.open()
        if bar.trains:
            self._step_began = perf_counter()

    def batch_done(self, *, trains: bool) -> None:
        if bar := self._bars.get(trains):
            bar.batch_arrived()
            bar.batch_done()

    def end_pass(self, *, trains: bool) -> None:
        if (bar := self._bars.pop(trains, None)) and not trains:
            self._step_began += bar.seconds

    def is_evaluating(self) -> bool:
        return False in self._bars

    def step_done(self, step: int, epoch: int | None) -> None:
        """A row for every step, since frameworks log so rarely that the bar and the ETA would jump."""
        began, self._step_began = self._step_began, perf_counter()
        self.log({"step_time": round(self._step_began - began, 7)}, step=step, epoch=epoch)

    def discard(self) -> None:
        open_runs.remove(self._run)
        self._output.hang_watch.stop()

    def take_over_from(self, older: Writer | None) -> None:
        """Begin a training, which is `finished` only if it is closed, since a script may catch its error.

        This folder comes first, so that no viewer sees the run as ended in between.
        """
        self._run.expects_close = True
        if older:
            older._output.wait_for_threads()  # both have the same sinks
        with self._recorder.lock:
            self._output.open()
        if older:
            older.close("stopped")
