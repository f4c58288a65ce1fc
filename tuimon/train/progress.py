"""Where a run stands, and how far it has to go."""

from __future__ import annotations

from tuimon.text import two_units
from tuimon.train.inputs.values import to_optional_whole


class Progress:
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
        self.first_row = (step, timestamp)
        self.counts_from_zero |= step == 0

    def learn_epoch_length(self, steps: int, epochs_done: int) -> None:
        if steps and not self._given_steps_per_epoch:
            self._uneven_steps += ((self.steps_per_epoch or steps) - steps) * epochs_done
            self.steps_per_epoch = steps

    def go_on_after(self, step: int, epoch: float | None, counts_from_zero: bool) -> None:
        self.step = self.resume_step = step
        self.epoch = epoch
        self.counts_from_zero = counts_from_zero
        self.first_row = None

    def describe(self, step: int, epoch: float | None, now: float) -> list[str]:
        """Such as ["step 120/5000 (2%)", "epoch 0", "ETA 1h 12m"]. What is not known is left out."""
        total, done = self.total, step + self.counts_from_zero
        parts = [f"step {step}/{total} ({100 * done // total}%)" if total else f"step {step}"]
        if epoch is not None:
            parts.append(f"epoch {epoch:g}")
        first_step, first_time = self.first_row or (step, now)
        if total and done < total and step > first_step and now >= first_time:
            seconds = (total - done) * (now - first_time) / (step - first_step)
            parts.append(f"ETA {two_units(round(seconds))}")
        return parts


def figures(values: dict[str, float]) -> list[str]:
    return [f"{name} {value:.4g}" for name, value in values.items()]
