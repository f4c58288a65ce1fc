"""Logs what a framework reports, under the splits that its keys name."""

from collections.abc import Mapping
from typing import Any

from tuimon import schema
from tuimon.splits import IN_FRAMEWORK, split_of_key
from tuimon.train.writer import Writer


def log_named(
    writer: Writer, metrics: Mapping[str, Any], split: str, step: int | None, epoch: int | None
) -> None:
    """`val_loss` and `eval/loss` both become `loss` of the split `val`."""
    rows: dict[str, dict[str, Any]] = {}
    for key, value in metrics.items():
        own_split, name = _place(str(key), split)
        if name not in schema.AXIS_KEYS:
            rows.setdefault(own_split, {})[name] = value
    for own_split, row in rows.items():
        writer.log(row, split=own_split, step=step, epoch=epoch)


def _place(key: str, split: str) -> tuple[str, str]:
    named, name = split_of_key(key, IN_FRAMEWORK)
    if named is None:
        return split, key
    if named == schema.TRAIN:
        return schema.TRAIN if split == schema.TRAIN else schema.TRAIN_AVG, name
    # A model may well run its validation step, with its names, for a test.
    return schema.TEST if schema.TEST in (named, split) else schema.VAL, name
