"""TensorBoard's event files, as PyTorch, tensorboardX and Keras write them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from posixpath import basename, dirname

from tuimon.formats.dialects.dialect import EVALUATION, Dialect, KeyRule, Plan
from tuimon.formats.dialects.naming import split_of_folder, split_of_word, words
from tuimon.formats.items import Format
from tuimon.formats.tool import Head, Layout, Precedence, Tool, no_label, numbers_in
from tuimon.formats.tools import lightning, transformers, ultralytics
from tuimon.schema import TRAIN
from tuimon.splits import split_of_key

_DIALECT = Dialect(
    step=("global_step", "iter", "iteration"),  # an event has its own step, so these are only hidden
    epoch=("epoch", "train/epoch"),
    time=(),
    elapsed=(),
    total_steps=(),
    remaining=("eta_seconds",),
    hidden=("hp_metric",),
    rules=(
        *lightning.RULES,
        KeyRule(r".+ vs (samples|tokens)", own_steps=True),  # Megatron's twins of its other tags
        ultralytics.SCORES,
        EVALUATION,
    ),
    step_may_reset=False,
)
# In train/ and validation/, where Keras writes.
_KERAS_RULES = (
    KeyRule(r"epoch_(?P<name>.+)", counts_epochs=True),
    KeyRule(r"batch_.+|.+_vs_iterations", own_steps=True),
)
_MOST_SIDE_DEPTH = 3


def _recognise(head: Head) -> Format | None:
    """By its first record, since a TFRecord dataset has the same frame; if that is damaged, by its name."""
    opens_with_event = head.data[3:8] == bytes(5) and b"brain.Event:" in head.data[12:64]
    if not (opens_with_event or (".tfevents." in head.path.name and b"\0" in head.data)):
        return None
    from tuimon.formats.tfevents.parser import EventParser

    split = split_of_folder(head.path.parent, has_test_folder=True)
    dialect = replace(_DIALECT, rules=(*_KERAS_RULES, *_DIALECT.rules)) if split else _DIALECT
    key_of_tag = partial(_key_of_tag, head.path.parent.name)
    has_yaml = head.path.parent.name.startswith("version_")  # Lightning's, which has the settings unflattened
    # The set outlives a parser, so that the next one knows what made it read the file again.
    parser = partial(
        EventParser, Plan(dialect, split or TRAIN), key_of_tag, set(), reads_hparams=not has_yaml
    )
    return Format(TOOL.name, "records", parser)


def _key_of_tag(folder: str, tag: str, tags: Collection[str]) -> str:
    """PyTorch's add_scalars("Loss", {"val": x}) writes the tag "Loss" into the folder "Loss_val"."""
    line = folder.removeprefix(tag.replace("/", "_") + "_")
    if line == folder:
        return transformers.key_of_tag(tag, tags)
    if (split := split_of_word(line)) and not split_of_key(tag)[0]:
        return f"{split}/{tag}"
    return f"{tag}/{line}" if split_of_key(f"{tag}/{line}")[0] else tag


def _side_files(names: Sequence[str]) -> dict[str, str]:
    """add_scalars("Loss", {"val": x}) writes into `Loss_val` or `Loss/val`, and add_hparams into a date."""
    writers = {(dirname(name), _writer(name)) for name in names}
    found = {}
    for name in names:
        folder = basename(dirname(name))
        if any(map(split_of_word, words(folder))) or re.fullmatch(r"\d{10}\.\d+", folder):
            above = map(str, PurePosixPath(name).parents[1 : 1 + _MOST_SIDE_DEPTH])
            if home := next((home for home in above if (home, _writer(name)) in writers), None):
                found[name] = home
    return found


def _writer(name: str) -> str:
    """The host that wrote an event file, and the process if the name has it."""
    return re.sub(r"^.*?tfevents\.\d+|\.\d+$", "", basename(name))


def _by_date(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: numbers_in(basename(name).partition("tfevents")[2]))


TOOL = Tool(
    "tensorboard",
    Precedence.EVENTS,
    recognise=_recognise,
    file_names=("*tfevents*",),
    layout=Layout(has_test_folder=True, side_files=_side_files, label=no_label, select=_by_date),
)
