"""Reads the few kinds of line that hold rows in ESPnet's `train.log`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.dialects.interpreter import Interpreter
from tuimon.formats.dialects.naming import split_of_word
from tuimon.formats.items import Facts, Item, Retraction
from tuimon.formats.parsing import values
from tuimon.formats.parsing.lines import LineParser
from tuimon.formats.parsing.rows import Fields, rows_from_dicts
from tuimon.model.ending import Ending
from tuimon.model.state import State
from tuimon.schema import TRAIN, TRAIN_AVG

_LINE = re.compile(r"(?:\[[^\]]*\] )?(\d{4}-\d\d-\d\d [\d:,]+) \(\S+\) \w+: (.*)")
_BATCHES = re.compile(r"(\d{1,9})epoch:train:\d+-(\d{1,12})batch: (.*)")
_RESULTS = re.compile(r"(\d{1,9})epoch results: (.*)")
_SECTION = re.compile(r"\[(\w+)\] ([^\[]*)")
_STARTED = re.compile(r"\d+/(\d{1,9})epoch started")
_SAMPLER = re.compile(r"\[train\] Batch sampler: \w+\(N-batch=(\d{1,12})")
_EXIT = re.compile(r"# Ended \(code (\d+)\)")
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) (week|day|hour|minute|second)")
_SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}


class _EpochEnd(NamedTuple):
    epoch: int
    step: int


class EspnetParser(LineParser):
    """A growing `train.log`, and where its epochs lie on the step axis.

    Only an epoch's results say how many batches the whole run has had, and a resumed run may have had epochs
    of another length. So the rows before the first results are placed by a guess, and kept to be given again.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan
        self._interpreter = Interpreter(plan, self.faults)
        self._epochs: int | None = None
        self._epoch_length = 0
        self._ended = _EpochEnd(0, 0)  # the latest epoch's end
        self._early: list[tuple[Fields, int]] = []

    def is_whole(self, line: bytes) -> bool:
        return False  # nothing marks the end of a line but its line end

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        items: list[Item] = []
        rows: list[tuple[Fields, int]] = []
        endings: list[Ending] = []
        for number, line in enumerate(block.decode(errors="replace").split("\n"), first_line):
            match = _LINE.match(line)
            message = (match[2] if match else line).strip()
            self._note_lengths(message)
            endings += filter(None, [_ending(message)])
            for row in _rows(message) if match else ():
                row["timestamp"] = match and match[1]
                if self._note_epoch_end(row):
                    items, self._interpreter = [Retraction()], Interpreter(self._plan, self.faults)
                    rows = [(self._placed(early), at) for early, at in self._early]
                if not self._ended.epoch:
                    self._early.append((row, number))
                rows.append((self._placed(row), number))
        table = rows_from_dicts([row for row, _ in rows], [number for _, number in rows])
        return [*items, Facts(epochs=self._epochs), *self._interpreter.read(table), *endings]

    def _note_lengths(self, message: str) -> None:
        if match := _SAMPLER.match(message):
            self._epoch_length = self._epoch_length or int(match[1])
        elif match := _STARTED.match(message):
            self._epochs = int(match[1])

    def _note_epoch_end(self, row: Fields) -> bool:
        """Whether the row shows that the early rows were placed wrongly."""
        batches = values.whole(row.pop("total_count", None), 1)  # of all epochs so far
        epoch, before = row["epoch"], self._ended
        if row.get("split") != TRAIN_AVG or not batches or epoch <= before.epoch:
            return False
        guess = self._steps_before(epoch)
        self._ended = _EpochEnd(epoch, batches)
        if before.epoch or epoch == 1:
            self._epoch_length = max((batches - before.step) // (epoch - before.epoch), 1)
            return False
        # `num_iters_per_epoch` overrides the sampler's length, and then the lines do not fit that.
        counts = [early["batch"] for early, _ in self._early if "batch" in early]
        if counts and not counts[-1] <= self._epoch_length < counts[-1] + counts[0]:
            self._epoch_length = counts[-1]
        return self._steps_before(epoch) != guess

    def _steps_before(self, epoch: int) -> int:
        return max(self._ended.step + (epoch - 1 - self._ended.epoch) * self._epoch_length, 0)

    def _placed(self, row: Fields) -> Fields:
        placed, length = dict(row), self._epoch_length
        placed["step"] = self._steps_before(row["epoch"]) + placed.pop("batch", length)
        total = self._steps_before(self._epochs + 1) if self._epochs and length else None
        return {**placed, "steps_per_epoch": length or None, "total_steps": total}


def _ending(message: str) -> Ending | None:
    if message.startswith(("The training was finished at", "[Early stopping]")):
        return Ending(State.FINISHED)
    if (match := _EXIT.match(message)) and match[1] != "0":
        return Ending(State.FAILED, error=f"exit status {match[1][:9]}")
    return None


def _rows(message: str) -> Iterator[Fields]:
    if match := _BATCHES.match(message):
        yield {**_figures(match[3]), "epoch": int(match[1]), "batch": int(match[2])}
    elif match := _RESULTS.match(message):
        for section, text in _SECTION.findall(match[2]):
            if split := split_of_word(section):  # the others only time the drawing of plots
                figures = {name: value for name, value in _figures(text).items() if name != "batch"}
                yield {**figures, "epoch": int(match[1]), "split": TRAIN_AVG if split == TRAIN else split}


def _figures(text: str) -> Fields:
    """From "loss=2.5, time=1 hour, 2 minutes and 3.5 seconds"."""
    figures: Fields = {}
    for entry in re.split(r", (?=[^\s=,]+=)", text.strip(", ")):
        key, _, value = entry.partition("=")
        spans = _DURATION.findall(value[:100])
        figures[key] = sum(float(amount) * _SECONDS[unit] for amount, unit in spans) if spans else value
    return figures
