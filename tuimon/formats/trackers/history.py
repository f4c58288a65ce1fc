"""A whole history in one JSON document: a dict of lists or a list of dicts, at the top or one level down."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from tuimon.formats.config import settings
from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.dialects.interpreter import Interpreter
from tuimon.formats.dialects.naming import canonical, split_of_word, words
from tuimon.formats.dialects.sniff import names_a_metric
from tuimon.formats.items import BadJsonError, Batch, Facts, Item, Section
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import load_value
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.rows import Fields, Rows, rows_from_dicts, without_nan
from tuimon.model.arrays import Floats
from tuimon.schema import VAL
from tuimon.splits import split_of_key

_COUNTERS = {*Dialect.step, *Dialect.epoch, "episode", "round", "generation"} - {"epochs"}
_LIST_COUNTERS = {*_COUNTERS, "epochs", "steps", "iterations", "iters"}
_HISTORY_WORD = re.compile(r"hist(ory|ories)?|curves?|logs?|loss(es)?|progress")
_LOSS_WORD = re.compile(r"[a-z]*loss(es)?")
# What has a value for each of these is no curve over time.
_OTHER_AXIS = re.compile(
    r"(.+_)?(folds?|seeds?|trials?|thresholds|fit_time|labels?|classes|pred(iction)?s?|ids?|idx|index|prompts?"
    r"|images?|file_?names?|y_true)"
)
_SETTINGS_KEYS = ("config", "args", "hparams", "params", "hyperparameters")
_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"?|[\[\]{},]')


def holds_history(start: bytes, file_name: str, *, is_cut: bool) -> bool:
    """From the first bytes of a file."""
    with suppress(BadJsonError):
        return bool(_histories(load_value(_closed(start) if is_cut else start), file_name))
    return False


def read(plan: Plan, file_name: str, data: bytes) -> list[Item]:
    """Histories under `train` and `val` are one run. Under keys such as models' names, each is a run."""
    document = load_value(data)
    histories = _histories(document, file_name)
    stated = (values.mapping(values.mapping(document).get(key)) for key in _SETTINGS_KEYS)
    items: list[Item] = [settings.facts_of(config) for config in stated if config]
    splits = set(filter(None, map(_split_named, histories)))
    is_one_run = len(histories) in (1, len(splits))
    if is_one_run and all(isinstance(history, dict) for history in histories.values()):
        histories = {
            "": {_in_split(key, name): cells for key in histories for name, cells in histories[key].items()}
        }
    for key, history in histories.items():
        items += [] if is_one_run else [Section(key, values.without_surrogates(key))]
        items += _read_history(plan._replace(split=_split_named(key) or plan.split), history)
    return items


def _closed(start: bytes) -> bytes:
    """The start of a document up to its last comma, with the brackets that close it there."""
    closers, cut, closers_at_cut = b"", 0, b""
    for token in _TOKEN.finditer(start):
        if token[0] == b",":
            cut, closers_at_cut = token.start(), closers
        elif token[0] in (b"[", b"{"):
            closers = (b"]" if token[0] == b"[" else b"}") + closers
        elif token[0] in (b"]", b"}"):
            closers = closers[1:]
    return start[:cut] + closers_at_cut


def _histories(document: Any, file_name: str) -> dict[str, Any]:
    """The document itself under "", or else its parts that are histories."""
    if history := _history(document, file_name):
        return {"": history}
    parts = values.mapping(document).items()
    return {key: history for key, part in parts if (history := _history(part, f"{file_name} {key}"))}


def _history(part: Any, name: str) -> list[Fields] | Fields | None:
    """Its rows or its lists of numbers, if a rising counter, a loss or the name shows them to be one."""
    is_named = any(map(_HISTORY_WORD.fullmatch, words(name)))
    history: list[Fields] | Fields
    if is_named and isinstance(part, dict):  # with no such name, the numbers may be of classes
        part = _numbered_as_list({key: _numbered_as_list(cells) for key, cells in part.items()})
    if isinstance(part, dict):
        history = {key: cells for key, cells in part.items() if _are_numbers(cells)}
        keys, counters = [key for key, cells in part.items() if isinstance(cells, list)], _LIST_COUNTERS
        rows = _rows_of_lists(history)
    else:
        history = values.mappings(part)
        rows = rows_from_dicts(history, range(len(history)))
        keys, counters = rows.keys, _COUNTERS
    measured = [key for group in rows.groups for key in group.columns if canonical(key) not in counters]
    has_loss = any(_LOSS_WORD.fullmatch(word) for key in measured for word in words(key))
    says_training = is_named and "training" in words(name)
    has_metric = has_loss or names_a_metric(measured) or (says_training and bool(measured))
    if counts := [rows.numbers(key) for key in keys if canonical(key) in counters]:
        is_history = (has_metric or (is_named and bool(measured))) and any(map(_rises, counts))
    elif any(_OTHER_AXIS.fullmatch(canonical(key)) for key in keys):
        is_history = False
    elif isinstance(part, dict):
        is_history = has_loss or (is_named and has_metric)
    else:
        is_history = is_named and has_loss and not rows.texts
    return history if is_history else None


def _numbered_as_list(part: Any) -> Any:
    """A dict whose keys count from 0 or 1, as pandas' `to_json` writes a column, is a list.

    Numbered parts that hold lists themselves are folds or seeds.
    """
    if not (isinstance(part, dict) and part):
        return part
    first = 0 if "0" in part else 1
    is_numbered = all(key == str(number) for number, key in enumerate(part, first))
    cells = (cell for row in part.values() for cell in values.mapping(row).values())
    return list(part.values()) if is_numbered and not any(isinstance(cell, list) for cell in cells) else part


def _are_numbers(cells: object) -> bool:
    """Some scripts write each as a string, and some write null where there was none."""
    if not isinstance(cells, list):
        return False
    return any(cell is not None for cell in cells) and all(
        c is None or values.number(c) is not None for c in cells
    )


def _rises(counts: Floats | None) -> bool:
    """Mostly: a counter may start again, or serve both a train row and a val row."""
    changes = np.diff(without_nan(counts)) if counts is not None else -np.ones(1)
    return len(changes) < 2 or (changes > 0).sum() > 2 * (changes < 0).sum()


def _rows_of_lists(lists: Fields) -> Rows:
    rows = Rows(np.arange(max(map(len, lists.values()), default=0)))
    for key, cells in lists.items():
        rows.add_cells(values.without_surrogates(key), np.arange(len(cells)), cells)
    return rows


def _split_named(key: str) -> str | None:
    """The split in `val` or `train_history`."""
    return split_of_word(key) or split_of_key(key)[0]


def _in_split(part: str, key: str) -> str:
    split = _split_named(part)
    return f"{split}/{key}" if split and not split_of_key(key)[0] else key


def _read_history(plan: Plan, history: list[Fields] | Fields) -> Iterator[Item]:
    faults = Faults()
    if isinstance(history, list):
        yield from Interpreter(plan, faults).read(rows_from_dicts(history, range(1, len(history) + 1)))
    else:
        yield from _read_lists(plan, history, faults)
    yield from faults.take()


def _read_lists(plan: Plan, lists: Fields, faults: Faults) -> Iterator[Item]:
    """Lists of one length share their rows. The longest set the pace, and the rest count on their own."""
    longest = max(map(len, lists.values()))
    # Between training and validation, the lists of the one are a row ahead.
    paced = {key: cells for key, cells in lists.items() if len(cells) >= longest - 1}
    yield from Interpreter(plan, faults).read(_rows_of_lists(paced))
    has_counter = not _LIST_COUNTERS.isdisjoint(map(canonical, paced))
    if not has_counter and any(split_of_key(key)[0] == VAL for key in paced):
        yield Facts(total_steps=0, steps_are_epochs=True)
    for length in {len(cells) for cells in lists.values()} - {longest, longest - 1}:
        alike = {key: cells for key, cells in lists.items() if len(cells) == length}
        found = Interpreter(plan._replace(step_key=None), faults).read(_rows_of_lists(alike))
        yield from (batch._replace(own_steps=True) for batch in found if isinstance(batch, Batch))
