"""The `trainer_state.json` of Transformers, which is written whole at each checkpoint."""

import re
from collections.abc import Collection
from functools import partial
from posixpath import basename, dirname

from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.items import Facts, Format, Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import load_object
from tuimon.formats.parsing.lines import Faults, WholeParser
from tuimon.formats.parsing.rows import Fields, rows_from_dicts
from tuimon.formats.tool import Head, Layout, Precedence, Tool, numbers_in
from tuimon.model.ending import Ending
from tuimon.model.state import State
from tuimon.schema import TRAIN, TRAIN_AVG

EVENTS_FOLDER = r"/runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*(/\d+\.\d+)?"
_CHECKPOINT = r"/(checkpoint-\d+|last-checkpoint)"
_DIALECT = Dialect(
    step=("step",), time=(), elapsed=("train_runtime",), counts_from_zero=False, step_may_reset=False
)
_SETTINGS = ("max_steps", "num_train_epochs", "train_batch_size", "logging_steps", "eval_steps", "save_steps")
_CLOSING_TAG = re.compile(r"train/train_(?P<name>runtime|loss|\w+_per_second)")
_WITH_TOKEN_COUNTS = ("runtime", "tokens_per_second")  # a Trainer that counts tokens has these in every row


class TrainerStateParser(WholeParser):
    """One version of a `trainer_state.json`."""

    def __init__(self, plan: Plan) -> None:
        from tuimon.formats.dialects.interpreter import Interpreter

        super().__init__(self._read_state)
        self._counts_steps = not plan.step_key
        self._faults = Faults()
        self._interpreter = Interpreter(plan, self._faults)

    def explain(self) -> list[str]:
        return self._interpreter.explain()

    def _read_state(self, data: bytes) -> list[Item]:
        state = load_object(data)
        history = values.mappings(state.get("log_history"))
        total, step = values.whole(state.get("max_steps"), 1), values.whole(state.get("global_step"))
        facts = Facts(
            total_steps=total if self._counts_steps else None,
            epochs=values.whole(state.get("num_train_epochs"), 1),
            config=values.settings({key: state[key] for key in _SETTINGS if key in state}),
            sparse=True,
        )
        is_summed_up = any(_sums_up(entry) and entry.get("step") == step for entry in history)
        ending = Ending(State.FINISHED if is_summed_up or (total and step and step >= total) else None)
        entries = [_as_averages(entry) if _sums_up(entry) else entry for entry in history]
        if step and total and self._counts_steps:  # the last step need not have been logged
            entries.append({"step": step, "epoch": state.get("epoch"), "max_steps": total})
        items = self._interpreter.read(rows_from_dicts(entries, range(1, len(entries) + 1)))
        return [*items, facts, ending, *self._faults.take()]


def _sums_up(entry: Fields) -> bool:
    """When training ends, one entry has figures of the whole run. Its runtime alone does not mark it."""
    return "train_runtime" in entry and not entry.keys().isdisjoint(("train_loss", "total_flos"))


def _as_averages(entry: Fields) -> Fields:
    return {key.removeprefix("train_"): value for key, value in entry.items()} | {"split": TRAIN_AVG}


def key_of_tag(tag: str, tags: Collection[str]) -> str:
    """In an event file, the figures of the whole run open with the runtime. `tags` are those up to this."""
    closing = _CLOSING_TAG.fullmatch(tag)
    if closing is None or "train/train_runtime" not in tags:
        return tag
    is_in_every_row = closing["name"] in _WITH_TOKEN_COUNTS and "train/num_input_tokens_seen" in tags
    return f"{TRAIN if is_in_every_row else TRAIN_AVG}/{closing['name']}"


def _recognise(head: Head) -> Format | None:
    if b"{" not in head.text[:256] or not re.search(rb'"log_history":\s*\[', head.text):
        return None
    return Format(TOOL.name, "whole", partial(TrainerStateParser, Plan(_DIALECT, step_key=head.step_key)))


def _newest(names: list[str]) -> list[str]:
    """The last checkpoint's state and the final one. Which of the two is newer shows only inside."""
    saved = [name for name in names if re.search(f"{_CHECKPOINT}$", dirname(name))]
    last_saved = sorted(saved, key=lambda name: numbers_in(basename(dirname(name))))[-1:]
    return last_saved + [name for name in names if name not in saved][-1:]


TOOL = Tool(
    "transformers",
    Precedence.CHECKPOINT,
    recognise=_recognise,
    layout=Layout(log_subfolder=_CHECKPOINT, guest_subfolder=EVENTS_FOLDER, select=_newest, cumulative=True),
)
