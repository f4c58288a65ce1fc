"""NVIDIA's DLLogger: JSON lines that each begin with `DLLL`."""

from functools import partial

from tuimon.formats.config import settings
from tuimon.formats.dialects.dialect import Dialect, KeyRule
from tuimon.formats.items import Facts, Format
from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import Fields
from tuimon.formats.tool import Head, Precedence, Tool
from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL
from tuimon.splits import split_of_key

_SUMMARY = "summary"  # the split of its closing figures
_VAL_BATCH = "val_batch"


class _DlloggerRows:
    """Turns its records into plain rows.

    `step` is a number, "PARAMETER", or a list: [], [epoch], [epoch, iter] or [epoch, iter, iters].
    """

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
        row = {_SUMMARY: data} if not place or None in place else {**data, **self._axis(place, data)}
        return {**row, "timestamp": record.get("timestamp")}

    def _axis(self, place: list[float | None], row: Fields) -> Fields:
        if len(place) == 1:
            return {"epoch": place[0], "split": TRAIN_AVG} if self._counts_batches else {"step": place[0]}
        splits = {split_of_key(key)[0] for key in row}
        if TRAIN not in splits and not splits.isdisjoint((VAL, TEST)):
            return {"epoch": place[0], "split": _VAL_BATCH if len(place) > 2 else VAL}
        self._counts_batches = True
        return {"epoch": place[0], "step": place[1], "steps_per_epoch": place[2] if len(place) > 2 else None}


_DIALECT = Dialect(
    step=("step",),
    rules=(KeyRule(rf"{_SUMMARY}/(?P<name>.+)", _SUMMARY, keeps_name=True),),
    line_prefix=b"DLLL ",
    rewrite=_DlloggerRows,
)


def _recognise(head: Head) -> Format | None:
    if not head.text.lstrip().startswith(_DIALECT.line_prefix + b"{"):
        return None
    from tuimon.formats.json.parser import JsonLogParser

    return Format(TOOL.name, "lines", partial(JsonLogParser, head.plan(_DIALECT)))


TOOL = Tool("dllogger", Precedence.FRAMEWORK, recognise=_recognise)
