"""Gives each logged value its place: a row of its own, or a part in the pass under way.

A call's step, epoch and time are settled at once. Its numbers may still be on a GPU, so everything
that needs them goes through `in_flight`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from time import perf_counter, time
from typing import Any

from tuimon.host.signals import pass_on
from tuimon.schema import TRAIN
from tuimon.train.disk.output import WriterOutput
from tuimon.train.inputs.in_flight import InFlight, Numbers, start_transfer
from tuimon.train.inputs.keys import group_by_split, locate, note_if_shard, single_layout
from tuimon.train.inputs.layouts import STEP_NAMES, RowLayout, layout_of
from tuimon.train.inputs.values import Values, are_plain, to_amount, to_finite, to_whole
from tuimon.train.meters.results import Evaluation, ResultHistories
from tuimon.train.meters.tallies import Tallies
from tuimon.train.passes.loops import Loop, OpenLoops
from tuimon.train.passes.means import Part, rates
from tuimon.train.passes.timings import Timings

_HOW_TO_PLACE = 'to give a step or a split, call log(metrics, step=..., split="val")'


class Recorder:
    """The meters, the histories and the passes under way. All are read and changed under `lock`."""

    def __init__(self, output: WriterOutput) -> None:
        self.output = output
        self.progress = output.progress
        self.window = window = output.run.window
        self.tallies: defaultdict[str, Tallies] = defaultdict(lambda: Tallies(window))
        self.results = ResultHistories()
        self._created = perf_counter()
        self._counted_at: dict[tuple[str, str], float] = {}
        self.forget_work_in_hand()

    def forget_work_in_hand(self) -> None:
        """Begin with no pass and nothing in flight. A forked child does, since its parent writes those."""
        self.lock = self.output.lock
        self.passes = OpenLoops()
        self.in_flight = InFlight(self.output.notices)
        self.timings = Timings(self.output)
        self.unwritten_train_pass: Loop | None = None  # it has ended, and its means are still on a GPU
        # What the script's next call has to settle, since a loop was left early. Each is called once.
        self.on_next_call: list[Callable[[], None]] = []

    def leads(self, split: str) -> bool:
        """Whether a step or an epoch given for this split becomes the current one."""
        return split == TRAIN or self.output.role == "eval"

    def log(
        self, metrics: Mapping[Any, Any], step: Any, epoch: Any, split: str | None, weight: Any, advance: bool
    ) -> None:
        try:
            numbers = (*metrics.values(), weight)
        except (AttributeError, TypeError, RuntimeError) as error:  # a tensor has `values` too
            pass_on(error)
            raise TypeError(
                f"log takes a mapping such as {{'loss': 0.5}}, not a {type(metrics).__name__}"
            ) from None
        with self.lock:
            if self.on_next_call:
                self.begin_call()
            layout = single_layout(tuple(metrics), split, self.passes.default_split if self.passes else TRAIN)
            if layout and are_plain(numbers) and weight >= 0:
                self._add(layout, numbers, step, epoch, split, advance)
                return
            rows, axes = group_by_split(metrics, split, self.passes.default_split, self.output.notices)
            step = axes.get("step") if step is None else step
            epoch = axes.get("epoch") if epoch is None else epoch
            weight = self._amount(weight, "weight")
            for own_split, row in rows.items():
                own_numbers = start_transfer((*row.values(), weight))
                self._add(layout_of(own_split, tuple(row)), own_numbers, step, epoch, split, advance)
            if not rows and epoch is not None:
                self.progress.epoch = to_finite(epoch, "epoch")

    def add_seconds(self, split: str, name: str, seconds: float) -> None:
        with self.lock:
            self.begin_call()
            if loop := self.passes.of_split(split):
                self.in_flight.then(loop.sums.add_seconds, (seconds,), name)
            else:
                self.in_flight.then(self._write_measured, (seconds,), split, name, self.progress.step)

    def add_amounts(self, amounts: Mapping[str, Any]) -> None:
        with self.lock:
            self.begin_call()
            for key, amount in {key: self._amount(amount, key) for key, amount in amounts.items()}.items():
                split, name = locate(key, None, self.passes.default_split)
                if loop := self.passes.of_split(split):
                    self.in_flight.then(loop.sums.add_amount, start_transfer((amount,)), name)
                    continue
                since = self._counted_at.get((split, name), self._created)
                self._counted_at[split, name] = now = perf_counter()
                numbers = start_transfer((amount, now - since))
                self.in_flight.then(self._write_rate, numbers, split, name, self.progress.step)

    def count_step(self, loop: Loop) -> None:
        """Make a train pass's step in hand the current step."""
        if loop.given_step is not None:
            self.progress.step = loop.given_step
        elif not loop.is_counted:
            self.progress.step += 1
        loop.is_counted = True

    def write_parts(
        self, split: str, parts: Iterable[Part], step: int, epoch: float | None, timestamp: float
    ) -> None:
        all_names: tuple[str, ...] = ()
        values: Values = ()
        for names, numbers in parts:
            if names:
                all_names += names
                values += numbers[:-1]
                self.tallies[split].add(names, numbers)
        if values:
            self._write(layout_of(split, all_names), values, step, epoch, timestamp)

    def begin_call(self) -> None:
        for _ in range(len(self.on_next_call)):
            self.on_next_call.pop(0)()

    def catch_up(self) -> None:
        """Make the results whole, for a script that is about to read them."""
        self.begin_call()
        self.in_flight.collect(wait=True)

    def as_live(self, other_passes: Iterable[Loop] = ()) -> dict[str, Any]:
        with self.lock:
            passes = [*other_passes, *self.passes]
            return {
                "step": self.progress.step,
                "passes": [loop.as_live() for loop in passes],
                "batch_timestamp": max((loop.moved_at for loop in passes), default=None),
            }

    def _amount(self, value: Any, name: str) -> Any:
        note_if_shard(value, name, self.output.notices)
        return to_amount(value, name)

    def _add(
        self, layout: RowLayout, numbers: Numbers, step: Any, epoch: Any, split: str | None, advance: bool
    ) -> None:
        step = step if step is None else to_whole(step, "step")
        epoch = epoch if epoch is None else to_finite(epoch, "epoch")
        if layout.misleading and split is None and (step is None or set(layout.misleading) - STEP_NAMES):
            names = ", ".join(layout.misleading[:3])
            self.output.notices.once("names", f"stored among the train metrics: {names}; {_HOW_TO_PLACE}")
        if self.passes and (loop := self.passes.of_split(layout.split)):
            self._add_to_pass(loop, layout.names, numbers, step, epoch, advance)
            return
        progress, trains = self.progress, layout.split == TRAIN
        if step is None:
            step = progress.step + 1 if trains and advance else progress.step
        if epoch is None:
            epoch = progress.epoch
        if trains or self.leads(layout.split):
            progress.step, progress.epoch = step, epoch
        if not layout.names:
            return
        is_next = not (self.in_flight.waiting or self.timings.held)
        if trains and is_next and progress.first_row and type(numbers) is tuple:
            # The usual case. It does what the other branch would, and makes `log` a tenth cheaper.
            self.output.row(layout, numbers[:-1], step, epoch, time())
            self.tallies[TRAIN].add(layout.names, numbers)
        else:
            self.in_flight.then(self._write_logged, numbers, layout, step, epoch, time())

    def _add_to_pass(
        self, loop: Loop, names: tuple[str, ...], numbers: Numbers, step: Any, epoch: Any, advance: bool
    ) -> None:
        loop.is_under_way = True
        if step is not None:
            loop.given_step = step
        if epoch is not None:
            loop.epoch = epoch
        if self.leads(loop.split):
            self.progress.epoch = loop.epoch
            if step is not None or (loop.trains and advance and loop.batch_ends_step):
                self.count_step(loop)
        self.in_flight.then(loop.sums.add_row, numbers, names, loop.trains)

    def _write_logged(
        self, numbers: Values, layout: RowLayout, step: int, epoch: float | None, timestamp: float
    ) -> None:
        self._write(layout, numbers[:-1], step, epoch, timestamp)
        self.tallies[layout.split].add(layout.names, numbers)

    def _write(
        self, layout: RowLayout, values: Values, step: int, epoch: float | None, timestamp: float
    ) -> None:
        if layout.split != TRAIN:
            self.results.add(layout.split, zip(layout.names, values, strict=True), Evaluation(epoch, step))
        elif self.progress.first_row is None:
            self.progress.note_first_row(step, timestamp)
            self.output.begin_attempt(step)
        if layout.split == TRAIN and self.timings.held:
            self.timings.release(step, epoch)
        self.output.row(layout, values, step, epoch, timestamp)

    def _write_rate(self, numbers: Values, split: str, name: str, step: int) -> None:
        for rate_name, rate in rates({name: numbers[0]}, numbers[1]).items():
            self._write_measured((rate,), split, rate_name, step)

    def _write_measured(self, values: Values, split: str, name: str, step: int) -> None:
        layout = layout_of(split, (name,))
        self.tallies[split].add(layout.names, (*values, 1))
        if split == TRAIN:
            self.timings.add(layout, values, step)
        else:
            self._write(layout, values, step, self.progress.epoch, time())
