"""Sorts the keys of one `log` call into splits and names."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from tuimon import schema
from tuimon.splits import IN_WRITER, split_of_key
from tuimon.train.inputs.layouts import RowLayout, checked_split, layout_of
from tuimon.train.inputs.values import is_shard, to_number
from tuimon.train.notices import Notices


@lru_cache(maxsize=4096)
def locate(key: object, split: str | None, default_split: str) -> tuple[str, str]:
    """The split and the name that a key stands for."""
    text = str.__str__(key) if isinstance(key, str) else str(key)
    if not text:
        raise ValueError("a key must not be empty")
    if split is None:
        named, name = split_of_key(text, IN_WRITER)
        return named or default_split, name
    split = checked_split(split)
    return split, text.removeprefix(f"{split}/") or text


def locate_metric(key: str, default_split: str) -> tuple[str, str]:
    split, name = locate(key, None, default_split)
    if name in schema.AXIS_KEYS:
        raise ValueError(f"the key {key!r} is reserved: choose another name")
    return split, name


@lru_cache(maxsize=256)
def single_layout(keys: tuple[object, ...], split: str | None, default_split: str) -> RowLayout | None:
    """The layout, where the keys are distinct metrics of one split."""
    places = [locate(key, split, default_split) for key in keys]
    names = tuple(name for _, name in places)
    if len({split for split, _ in places}) != 1 or len(set(names) - set(schema.AXIS_KEYS)) != len(keys):
        return None
    return layout_of(places[0][0], names)


def group_by_split(
    metrics: Mapping[Any, Any], split: str | None, default_split: str, notices: Notices
) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """The rows by split, train first, and any `step` and `epoch`. A row of absent values stays, empty."""
    rows: dict[str, dict[str, Any]] = {}
    axes = {}
    for key, value in _flatten(metrics):
        own_split, name = locate(key, split, default_split)
        if name == "timestamp":
            raise ValueError(f"the key {key!r} is reserved for the time of the row: choose another name")
        if name in schema.AXIS_KEYS:
            axes[name] = value
            continue
        row = rows.setdefault(own_split, {})
        is_part = note_if_shard(value, key, notices)
        if (number := to_number(value, key)) is not None:
            row[name] = number
        elif value is not None and not is_part:
            notices.once_for_key(
                own_split, name, f"{key!r} is left out: a {type(value).__name__} is not a number"
            )
    return dict(sorted(rows.items(), key=lambda row: row[0] != schema.TRAIN)), axes


def note_if_shard(value: Any, key: object, notices: Notices) -> bool:
    if is_part := is_shard(value):
        advice = "call full_tensor() on every rank for the whole"
        notices.once_for_key(
            "", str(key), f"{key!r} is a DTensor, and covers only this rank's shard: {advice}"
        )
    return is_part


def _flatten(metrics: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    for key, value in metrics.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}/{inner}", leaf) for inner, leaf in _flatten(value))
        else:
            yield key, value


def unknown_key(key: str, known: list[str], what: str) -> KeyError:
    there = f"there are: {', '.join(known)}" if known else "nothing of the kind has been logged yet"
    return KeyError(f"no {what} named {key!r}; {there}")
