"""ESPnet's `train.log`: a text log, of which a few kinds of line hold rows."""

import re
from collections.abc import Iterator
from functools import partial
from posixpath import basename

from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.dialects.interpreter import Interpreter
from tuimon.formats.dialects.naming import split_of_word
from tuimon.formats.items import Facts, Format, Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.lines import LineParser
from tuimon.formats.parsing.rows import Fields, rows_from_dicts
from tuimon.formats.tool import Head, Layout, Precedence, Tool, dated_label, numbers_in
from tuimon.model.ending import Ending
from tuimon.model.state import State
from tuimon.schema import TRAIN, TRAIN_AVG

_DIALECT = Dialect(
    step=("step",), time=("timestamp",), splits_in_keys=False, first_epoch=1, counts_from_zero=False
)
_MARK = re.compile(rb"espnet2[./]bin[./]\w*train|INFO: \d+(/\d+epoch started|epoch:train:)")
_LINE = re.compile(r"(?:\[[^\]]*\] )?(\d{4}-\d\d-\d\d [\d:,]+) \(\S+\) \w+: (.*)")
_BATCHES = re.compile(r"(\d{1,9})epoch:train:\d+-(\d{1,12})batch: (.*)")
_RESULTS = re.compile(r"(\d{1,9})epoch results: (.*)")
_SECTION = re.compile(r"\[(\w+)\] ([^\[]*)")
_STARTED = re.compile(r"\d+/(\d{1,9})epoch started")
_SAMPLER = re.compile(r"\[train\] Batch sampler: \w+\(N-batch=(\d{1,12})")
_EXIT = re.compile(r"# Ended \(code (\d+)\)")
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) (week|day|hour|minute|second)")
_SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}


class EspnetParser(LineParser):
    """A growing `train.log`, and the length of an epoch as its lines have told it."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._interpreter = Interpreter(plan, self.faults)
        self._epoch_length: int | None = None

    def is_whole(self, line: bytes) -> bool:
        return False  # nothing marks the end of a line but its line end

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        items: list[Item] = []
        rows: list[Fields] = []
        lines: list[int] = []
        for number, line in enumerate(block.decode(errors="replace").split("\n"), first_line):
            match = _LINE.match(line)
            message = (match[2] if match else line).strip()
            if facts := self._facts(message):
                items.append(facts)
            for row in self._rows(message) if match else ():
                rows.append({**row, "timestamp": match and match[1], "steps_per_epoch": self._epoch_length})
                lines.append(number)
        return items + self._interpreter.read(rows_from_dicts(rows, lines))

    def _facts(self, message: str) -> Facts | Ending | None:
        if match := _SAMPLER.match(message):
            self._epoch_length = self._epoch_length or int(match[1])
        elif match := _STARTED.match(message):
            return Facts(epochs=int(match[1]))
        elif message.startswith(("The training was finished at", "[Early stopping]")):
            return Ending(State.FINISHED)
        elif (match := _EXIT.match(message)) and match[1] != "0":
            return Ending(State.FAILED, error=f"exit status {match[1][:9]}")
        return None

    def _rows(self, message: str) -> Iterator[Fields]:
        if match := _BATCHES.match(message):
            yield {**_figures(match[3]), "epoch": int(match[1]), "step": int(match[2])}
        elif match := _RESULTS.match(message):
            epoch = int(match[1])
            for section, text in _SECTION.findall(match[2]):
                figures, split = _figures(text), split_of_word(section)
                batches = values.whole(figures.pop("total_count", None), 1)  # of all epochs so far
                if split == TRAIN and batches and epoch:
                    self._epoch_length = max(round(batches / epoch), 1)
                if split:  # the others only time the drawing of plots
                    split = TRAIN_AVG if split == TRAIN else split
                    yield {**figures, "epoch": epoch, "step": self._epoch_length, "split": split}


def _figures(text: str) -> Fields:
    """From "loss=2.5, time=1 hour, 2 minutes and 3.5 seconds"."""
    figures: Fields = {}
    for entry in re.split(r", (?=[^\s=,]+=)", text.strip(", ")):
        key, _, value = entry.partition("=")
        spans = _DURATION.findall(value[:100])
        figures[key] = sum(float(amount) * _SECONDS[unit] for amount, unit in spans) if spans else value
    return figures


def _recognise(head: Head) -> Format | None:
    """A shell script that starts the training names it too, but has no log lines."""
    if not (_MARK.search(head.text) and re.search(rb"(?m)^# Started at |\(\w+:\d+\) INFO: ", head.text)):
        return None
    return Format(TOOL.name, "lines", partial(EspnetParser, Plan(_DIALECT, step_key=head.step_key)))


def _oldest_first(names: list[str]) -> list[str]:
    """At each start, train.log becomes train.1.log."""
    return sorted(names, key=lambda name: numbers_in(basename(name)), reverse=True)


TOOL = Tool(
    "espnet",
    Precedence.FRAMEWORK,
    recognise=_recognise,
    layout=Layout(label=dated_label, select=_oldest_first),
)
