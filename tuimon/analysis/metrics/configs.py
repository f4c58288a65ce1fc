"""Runs' settings as flat keys, and the keys in which runs differ."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def differing(configs: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys in which flat configs differ. A run with no config at all differs from none."""
    configs = [config for config in configs if config]
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if _differ([config.get(key) for config in configs])]


def _differ(values: Sequence[Any]) -> bool:
    """Whether any are spelled differently. Spelling is slow, so plainly equal values are passed over."""
    first = values[0]
    return any(
        spell(value) != spell(first) for value in values if type(value) is not type(first) or value != first
    )


def spell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
