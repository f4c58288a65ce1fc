"""The `trainer_state.json` of Transformers, which is written whole at each checkpoint."""

import re
from functools import partial
from posixpath import basename, dirname

from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.dialects.interpreter import Interpreter
from tuimon.formats.items import Facts, Format, Item, Skipped
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import BadJsonError, load_object
from tuimon.formats.parsing.lines import Faults, WholeParser
from tuimon.formats.parsing.rows import rows_from_dicts
from tuimon.formats.tool import Head, Layout, Precedence, Tool, numbers_in
from tuimon.model.ending import Ending
from tuimon.model.state import State
from tuimon.schema import TRAIN_AVG

EVENTS_FOLDER = r"/runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*(/\d+\.\d+)?"
_CHECKPOINT = r"/(checkpoint-\d+|last-checkpoint)"
_DIALECT = Dialect(step=("step",), counts_from_zero=False, step_may_reset=False)
_SETTINGS = ("max_steps", "num_train_epochs", "train_batch_size", "logging_steps", "eval_steps", "save_steps")


def _read(plan: Plan, data: bytes) -> list[Item]:
    try:
        state = load_object(data)
    except BadJsonError as error:
        return [Skipped(1, f"the file {error}")]
    history = values.mappings(state.get("log_history"))
    # When training ends, one entry sums up the whole run.
    entries = [{**entry, "split": TRAIN_AVG} if "train_runtime" in entry else entry for entry in history]
    total, step = values.whole(state.get("max_steps"), 1), values.whole(state.get("global_step"))
    summed_up = any("train_runtime" in entry and entry.get("step") == step for entry in history)
    facts = Facts(
        total_steps=None if plan.step_key else total,
        epochs=values.whole(state.get("num_train_epochs"), 1),
        config=values.settings({key: state[key] for key in _SETTINGS if key in state}),
    )
    ending = Ending(State.FINISHED if summed_up or (total and step and step >= total) else None)
    if step and total and not plan.step_key:  # the last step need not have been logged
        entries.append({"step": step, "epoch": state.get("epoch"), "max_steps": total})
    faults = Faults()
    items = Interpreter(plan, faults).read(rows_from_dicts(entries, range(1, len(entries) + 1)))
    return [*items, facts, ending, *faults.take()]


def _recognise(head: Head) -> Format | None:
    if b"{" not in head.text[:256] or not re.search(rb'"log_history":\s*\[', head.text):
        return None
    return Format(
        TOOL.name, "whole", partial(WholeParser, partial(_read, Plan(_DIALECT, step_key=head.step_key)))
    )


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
