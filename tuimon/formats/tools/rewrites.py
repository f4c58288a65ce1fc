"""For the dialects whose rows cannot be read by their keys alone: one row in, one plain row out."""

from __future__ import annotations

from tuimon.formats.config import settings
from tuimon.formats.dialects.naming import split_of_word
from tuimon.formats.items import Facts
from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import Fields
from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL
from tuimon.splits import split_of_key

SUMMARY = "summary"
VAL_BATCH = "val_batch"


def mmcv(row: Fields) -> Fields | Facts | None:
    """The first line holds the config as Python. In validation rows, `iter` counts their own batches."""
    if "mode" not in row and "iter" not in row:
        source = values.text(row.get("config"))
        return settings.facts_of(settings.from_python(source.encode())) if source else None
    if split_of_word(str(row.get("mode"))) in (VAL, TEST):
        row.pop("iter", None)
    return row


class MMEngine:
    """A validation row has no learning rate, and its `step` may be the epoch."""

    def __init__(self) -> None:
        self._step = 0.0

    def __call__(self, row: Fields) -> Fields:
        step = values.bounded(row.get("step"))
        if any(key.endswith("lr") for key in row):
            self._step = step or 0.0
            return row
        return {"split": VAL, **row, "step": max(step or 0.0, self._step)}


class Dllogger:
    """`step` is a number, "PARAMETER", or a list: [], [epoch], [epoch, iter] or [epoch, iter, iters]."""

    def __init__(self) -> None:
        self._parameters: Fields = {}
        self._counts_batches = False

    def __call__(self, record: Fields) -> Fields | Facts | None:
        step, data = record.get("step"), values.mapping(record.get("data"))
        if record.get("type") != "LOG":
            return None
        if step == "PARAMETER":
            self._parameters.update(data)
            return settings.facts_of(self._parameters)
        place = [values.bounded(part) for part in (step if isinstance(step, list) else [step])]
        row = {SUMMARY: data} if not place or None in place else {**data, **self._axis(place, data)}
        return {**row, "timestamp": record.get("timestamp")}

    def _axis(self, place: list[float | None], row: Fields) -> Fields:
        if len(place) == 1:
            return {"epoch": place[0], "split": TRAIN_AVG} if self._counts_batches else {"step": place[0]}
        splits = {split_of_key(key)[0] for key in row}
        if TRAIN not in splits and not splits.isdisjoint((VAL, TEST)):
            return {"epoch": place[0], "split": VAL_BATCH if len(place) > 2 else VAL}
        self._counts_batches = True
        return {"epoch": place[0], "step": place[1], "steps_per_epoch": place[2] if len(place) > 2 else None}
