"""Where a run stands, and how far it has to go."""

import heapq

from tuimon.text import printable, two_units
from tuimon.train.inputs.values import to_optional_whole

# A step is a pause, such as compiling or an outage, if it is long and far slower than all but a few others.
_MOST_PAUSES = 3
_PAUSE_FACTOR = 10
_SHORTEST_PAUSE_SECONDS = 5.0


class Progress:
    """The current step and epoch, the totals, and the pace of this attempt."""

    def __init__(self, total_steps: int | None, epochs: int | None, steps_per_epoch: int | None) -> None:
        self._given_total = to_optional_whole(total_steps, "total_steps", 1)
        self._given_steps_per_epoch = to_optional_whole(steps_per_epoch, "steps_per_epoch", 1)
        self.epochs = to_optional_whole(epochs, "epochs", 1)
        self.steps_per_epoch = self._given_steps_per_epoch
        self._uneven_steps = 0  # what the earlier epochs had more than the present one
        self.step = 0
        self.epoch: float | None = None
        self.counts_from_zero = False
        self.resume_step: int | None = None
        self.told_to_stop_at: int | None = None
        self.first_row: tuple[int, float] | None = None  # step and time, in this attempt
        self.train_rows = 0  # of this attempt
        self._last_row = (0, 0.0)
        self._slowest = [(0.0, 0, 0.0)] * (_MOST_PAUSES + 1)  # a heap of seconds a step, steps, and when

    @property
    def total(self) -> int | None:
        if self._given_total or not (self.epochs and self.steps_per_epoch):
            return self._given_total
        return self.epochs * self.steps_per_epoch + self._uneven_steps

    @property
    def totals(self) -> dict[str, int]:
        totals = {"total_steps": self.total, "epochs": self.epochs, "steps_per_epoch": self.steps_per_epoch}
        return {key: value for key, value in totals.items() if value is not None}

    @property
    def is_short_of_total(self) -> bool:
        if self.total is None:
            return self.epochs is not None  # not even one epoch has shown its length
        return self.step + self.counts_from_zero < self.total

    @property
    def has_reached_goal(self) -> bool | None:
        """Whether the total is reached or `should_stop` has just said so. None where nothing tells."""
        if self.step == self.told_to_stop_at:
            return True
        if self.total is not None:
            return not self.is_short_of_total
        return None if self.epochs is None or self.epoch is None else self.epoch + 1 >= self.epochs

    def note_first_row(self, step: int, timestamp: float) -> None:
        self.first_row = self._last_row = (step, timestamp)
        self.counts_from_zero |= step == 0
        self._slowest = [(0.0, 0, 0.0)] * len(self._slowest)

    def note_row(self, trains: bool, step: int, timestamp: float) -> None:
        """The time up to another split's row is an evaluation's, which will come again."""
        last_step, last_time = self._last_row
        self._last_row = step if trains else last_step, timestamp
        self.train_rows += trains
        if trains and step > last_step:
            pace = (timestamp - last_time) / (step - last_step)
            heapq.heappushpop(self._slowest, (pace, step - last_step, timestamp))

    def learn_epoch_length(self, steps: int, epochs_done: int) -> None:
        if steps and not self._given_steps_per_epoch:
            self._uneven_steps += ((self.steps_per_epoch or steps) - steps) * epochs_done
            self.steps_per_epoch = steps

    def go_on_after(self, step: int, epoch: float | None, counts_from_zero: bool) -> None:
        self.step = self.resume_step = step
        self.epoch = epoch
        self.counts_from_zero = counts_from_zero
        self.first_row, self.train_rows = None, 0

    def line(self, split: str, step: int, epoch: float | None, now: float, values: dict[str, float]) -> str:
        """Such as "train  step 120/5000 (2%)  epoch 0  ETA 1h 12m  loss 0.4", without what is not known."""
        total, done = self.total, step + self.counts_from_zero
        parts = [split, f"step {step}/{total} ({100 * done // total}%)" if total else f"step {step}"]
        if epoch is not None:
            parts.append(f"epoch {epoch:g}")
        if total and done < total and (pace := self._seconds_per_step(step, now)) is not None:
            parts.append(f"ETA {two_units(round((total - done) * pace))}")
        return printable("  ".join([*parts, *(f"{name} {value:.4g}" for name, value in values.items())]))

    def _seconds_per_step(self, step: int, now: float) -> float | None:
        first_step, first_time = self.first_row or (step, now)
        steps, seconds, usual = step - first_step, now - first_time, self._slowest[0][0]
        for pace, paused_steps, at in list(self._slowest):
            if 0 < usual < pace / _PAUSE_FACTOR and pace > _SHORTEST_PAUSE_SECONDS and at <= now:
                steps, seconds = steps - paused_steps, seconds - pace * paused_steps
        return seconds / steps if steps > 0 and seconds >= 0 else None
