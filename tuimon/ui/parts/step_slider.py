"""A choice among the steps at which something was logged. At the right end it follows the newest."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from tuimon.analysis import humanize
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import ACCENT, BOLD, FAINT, MUTED


class StepSlider:
    """The chosen step, and its place among those that there are."""

    def __init__(self, step: float | None) -> None:
        self.index = 0
        self._step = step  # None: the newest
        self._steps: Sequence[float] = ()

    def suggest(self, step: float) -> None:
        """Where to begin, if no step was asked for."""
        if self._step is None and not self._steps:
            self._step = step

    def update(self, steps: Sequence[float]) -> None:
        """The steps rise, and may repeat."""
        self._steps = steps
        if self._step is None:
            self.index = len(steps) - 1
        elif self.index >= len(steps) or steps[self.index] != self._step:
            self.index = max(bisect_right(steps, self._step) - 1, 0)

    def draw(self, width: int, unit: str) -> Line:
        steps = self._steps
        label = humanize.step(steps[self.index]).ljust(len(humanize.step(steps[-1]))) + " "
        place = f" {self.index + 1:{len(str(len(steps)))}}/{len(steps)}"
        track = self._track(width - len(label) - len(place) - len(unit) - 1)
        return [Span(f"{unit} ", MUTED), Span(label, BOLD), *track, Span(place, MUTED)]

    def move(self, by: int) -> None:
        self._choose(self.index + by)

    def leap(self, by: int) -> None:
        self.move(by * max(len(self._steps) // 10, 1))

    def _track(self, width: int) -> Line:
        end, last = max(width - 1, 1), len(self._steps) - 1
        knob = round(self.index / last * end) if last else end
        signs = ("━" * knob + "●").ljust(width, "─")[: max(width, 0)]
        return [
            Span(sign, FAINT if cell > knob else ACCENT, partial(self._choose, round(cell / end * last)))
            for cell, sign in enumerate(signs)
        ]

    def _choose(self, index: int) -> None:
        if self._steps:
            self.index = min(max(index, 0), len(self._steps) - 1)
            self._step = None if self.index == len(self._steps) - 1 else self._steps[self.index]
