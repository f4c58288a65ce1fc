"""Finds the step of a train timing or rate that was taken outside any pass."""

from time import time

from tuimon.train.disk.output import WriterOutput
from tuimon.train.inputs.layouts import RowLayout
from tuimon.train.inputs.values import Values

_MOST_HELD = 1000


class Timings:
    """The timings that wait for the next train row, and so never begin an attempt or advance the step.

    A loop may time and then log, or log and then time. A name's first value shows which.
    """

    def __init__(self, output: WriterOutput) -> None:
        self._output = output
        self._progress = output.progress
        self._comes_first: dict[tuple[str, ...], bool] = {}
        self.held: list[tuple[RowLayout, Values]] = []

    def add(self, layout: RowLayout, values: Values, step: int) -> None:
        is_early = self._progress.first_row is None
        if not (self._comes_first.setdefault(layout.names, is_early) or is_early):
            self._output.row(layout, values, step, self._progress.epoch, time())
            return
        self.held.append((layout, values))
        if len(self.held) >= _MOST_HELD:
            self.finish()

    def release(self, step: int, epoch: float | None) -> None:
        held, self.held = self.held, []
        for layout, values in held:
            self._output.row(layout, values, step, epoch, time())

    def finish(self) -> None:
        """Writes what no train row came for."""
        progress = self._progress
        # A first row at the step that the run resumed from would supersede that step.
        just_resumed = progress.first_row is None and progress.resume_step is not None
        self.release(progress.step + just_resumed, progress.epoch)
