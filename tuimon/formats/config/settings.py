"""Files of settings beside a log, which often hold the total that the log lacks."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tuimon.formats.config import python_source
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import CONFIG, Facts, Format, Item
from tuimon.formats.parsing import values
from tuimon.formats.parsing.json_objects import try_object
from tuimon.formats.parsing.limits import MAX_CONFIG_BYTES
from tuimon.formats.parsing.lines import whole_file
from tuimon.formats.parsing.rows import Fields
from tuimon.formats.tool import Head

_FILE = re.compile(
    r"(?!tokenizer|generation|adapter|(pre)?processor|dataset|ds_|deepspeed)([\w.-]+[_.-])?"
    r"(config|configs|cfg|args|arguments|hparams|params|hyperparams|hyperparameters|opts?|options|settings)"
)
_TOTAL_STEPS = (
    *("total_timesteps", "max_train_steps", "total_steps", "max_steps", "max_iter", "max_iters"),
    *("total_iters", "total_iter", "num_train_steps", "num_training_steps", "train_steps", "training_steps"),
    *("n_timesteps", "max_updates", "max_update", "num_iters", "num_iterations", "iterations", "max_step"),
    *("train_iters", "max_iterations"),
)
_EPOCHS = ("max_epochs", "max_epoch", "epochs", "num_epochs", "n_epochs", "num_train_epochs", "total_epochs")
_STEPS_PER_EPOCH = ("steps_per_epoch", "iters_per_epoch", "num_iters_per_epoch")
# Elsewhere `max_iter` or `max_steps` is as likely an optimizer's or an environment's.
_SECTION = re.compile(r"solver|runner|args|params|hparams|hyper_?param\w*|config|cfg|fit|run|train\w*")


def recognise(head: Head) -> Format | None:
    path = head.path
    if not _FILE.fullmatch(path.stem.lower()):
        return None
    load: Callable[[bytes], Fields | None]
    if path.suffix in (".yaml", ".yml"):
        load = from_yaml
    elif path.suffix == ".py":
        load = python_source.load
    elif path.suffix in (".json", ".txt") and b"{" in head.text[:16]:
        load = try_object
    else:
        return None
    return whole_file(CONFIG, partial(_read, load))


def _read(load: Callable[[bytes], Fields | None], data: bytes) -> list[Item]:
    settings = load(data) if len(data) <= MAX_CONFIG_BYTES else None
    return [facts_of(settings)] if settings else []


def from_yaml(data: bytes) -> Fields | None:
    from tuimon.formats.config import yaml_source

    return yaml_source.load(data)


def facts_of(found: Fields | None) -> Facts:
    settings = values.settings(found) or {}
    if "wandb_version" in settings or "_wandb" in settings:
        entries = ((key, values.mapping(entry)) for key, entry in settings.items() if key != "_wandb")
        settings = {key: entry["value"] for key, entry in entries if "value" in entry}
    counts = {key: count for key, value in _entries(settings) if (count := values.whole(value, 1))}
    total, epochs, steps_per_epoch = (
        next((counts[key] for key in keys if key in counts), None)
        for keys in (_TOTAL_STEPS, _EPOCHS, _STEPS_PER_EPOCH)
    )
    return Facts(total_steps=total, epochs=epochs, steps_per_epoch=steps_per_epoch, config=settings or None)


def _entries(settings: Fields) -> Iterator[tuple[str, Any]]:
    """The outermost come last, and so win."""
    for key, value in settings.items():
        if isinstance(value, dict) and _SECTION.fullmatch(canonical(key)):
            yield from _entries(value)
    yield from ((canonical(key), value) for key, value in settings.items())
