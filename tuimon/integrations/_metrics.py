"""Logs what a framework reports, under the splits that its keys name.

`Writer.log` raises over a script's mistake. A trainer's metrics are not written for it, so here what
cannot be stored costs one warning.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from tuimon import schema
from tuimon.host.signals import tolerate
from tuimon.splits import IN_FRAMEWORK, split_of_key
from tuimon.train.driven import DrivenWriter
from tuimon.train.inputs.keys import locate
from tuimon.train.inputs.values import to_number

_MOST_POSITIONS = 100  # of an array; enough for a score for each of COCO's 80 classes
_DEEPEST = 8  # also ends a value that holds itself


def log_named(
    writer: DrivenWriter,
    metrics: Mapping[Any, Any],
    split: str,
    step: int | None,
    epoch: int | None,
    *,
    times_steps: bool = True,
) -> None:
    """`val_loss` and `eval/loss` both become `loss` of the split `val`; an array `f1`, `f1/0` and so on.

    With `times_steps` the name `step_time` is the writer's, and the trainer's is `trainer/step_time`.
    """
    rows: dict[str, dict[str, Any]] = {}
    for key, value in metrics.items():
        own_split, name = _place(str(key), split)
        if name in schema.AXIS_KEYS:
            continue
        if times_steps and (own_split, name) == (schema.TRAIN, "step_time"):
            name = "trainer/step_time"
        for path, number in _numbers(name, value):
            if number is None or not path or locate(path, own_split, own_split)[1] in schema.AXIS_KEYS:
                reason = f"a metric needs a name of its own, and a number or up to {_MOST_POSITIONS} of them"
                writer.notices.once_for_key(own_split, name, f"{path!r} is left out: {reason}")
            else:
                rows.setdefault(own_split, {})[path] = number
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


def _numbers(path: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each number in a value, by its path. A path comes with None where there is something else."""
    if value is None:
        return
    if depth > _DEEPEST:
        yield path, None
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _numbers(f"{path}/{key}", inner, depth + 1)
    elif isinstance(value, (list, tuple)) or _size(value) != 1:
        positions = (
            found
            for position, inner in enumerate(_as_list(value))
            for found in _numbers(f"{path}/{position}", inner, depth + 1)
        )
        numbers = list(islice(positions, _MOST_POSITIONS + 1))
        yield from numbers if 0 < len(numbers) <= _MOST_POSITIONS else [(path, None)]
    else:
        yield path, to_number(value, path)


def _size(value: Any) -> int:
    """The number of elements. 0 if its shape is not known, as a ragged tensor's is not."""
    with tolerate(Exception):
        shape = getattr(value, "shape", None)
        return int(math.prod(shape)) if isinstance(shape, tuple) else 1
    return 0


def _as_list(array: Any) -> list[Any] | tuple[Any, ...]:
    """An array's elements. Empty if it is too large or cannot be read, as a sparse tensor cannot."""
    if isinstance(array, (list, tuple)):
        return array
    with tolerate(Exception):
        return list(array.tolist()) if _size(array) <= _MOST_POSITIONS else []
    return []
