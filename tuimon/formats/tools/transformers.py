"""The `trainer_state.json` of Transformers, which is written whole at each checkpoint."""

from __future__ import annotations

import re

from tuimon.formats.dialects.interpreter import Interpreter, Plan
from tuimon.formats.items import Facts, Item, Skipped
from tuimon.formats.json.objects import BadJsonError, load_object
from tuimon.formats.parsing import values
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import rows_from_dicts
from tuimon.model.state import State
from tuimon.schema import TRAIN_AVG

_SETTINGS = ("max_steps", "num_train_epochs", "train_batch_size", "logging_steps", "eval_steps", "save_steps")


def matches(head: bytes) -> bool:
    return b"{" in head[:256] and bool(re.search(rb'"log_history":\s*\[', head))


def read(plan: Plan, data: bytes) -> list[Item]:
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
        end_state=State.FINISHED if summed_up or (total and step and step >= total) else None,
    )
    if step and total and not plan.step_key:  # the last step need not have been logged
        entries.append({"step": step, "epoch": state.get("epoch"), "max_steps": total})
    faults = Faults()
    items = Interpreter(plan, faults).read(rows_from_dicts(entries, range(1, len(entries) + 1)))
    return [*items, facts, *faults.take()]
