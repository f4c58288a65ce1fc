"""Which metrics stand in which panel, after the filter, the pins and the folds."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from tuimon.analysis.ordering import importance
from tuimon.ui.page import found

_PREFIX = re.compile(r"[^/]+/|[^._]+[._]")


class Entry(NamedTuple):
    split: str
    name: str  # of a metric, or the prefix of a folded group
    label: str
    group: str = ""  # "split/prefix", if it shares its prefix
    folded: int = 0  # how many metrics it stands for

    @property
    def key(self) -> str:
        return f"{self.split}/{self.name}"


class Panel(NamedTuple):
    split: str | None  # None for the pinned metrics
    entries: tuple[Entry, ...]


@lru_cache(4)
def panels(
    metrics: tuple[tuple[str, str], ...], search: str, pins: tuple[str, ...], folds: tuple[str, ...]
) -> tuple[Panel, ...]:
    """`metrics` are splits and names. A filter looks inside folded groups."""
    pinned: dict[str, Entry] = {}
    by_split: dict[str, list[str]] = {}
    for split, name in metrics:
        if not found(search, key := f"{split}/{name}"):
            continue
        if key in pins:
            pinned[key] = Entry(split, name, key)
        else:
            by_split.setdefault(split, []).append(name)
    top = Panel(None, tuple(pinned[key] for key in pins if key in pinned))
    rest = [
        Panel(split, _entries(split, names, () if search else folds)) for split, names in by_split.items()
    ]
    return (top, *rest) if top.entries else tuple(rest)


def _entries(split: str, names: list[str], folds: tuple[str, ...]) -> tuple[Entry, ...]:
    prefixes = {name: match[0] if (match := _PREFIX.match(name)) else "" for name in names}
    sizes = Counter(prefixes.values())
    entries: dict[Entry, None] = {}
    for name in sorted(names, key=importance):
        prefix = prefixes[name]
        group = f"{split}/{prefix}" if prefix and sizes[prefix] > 1 else ""
        folded = bool(group) and group in folds
        entries[
            Entry(split, prefix, prefix, group, sizes[prefix]) if folded else Entry(split, name, name, group)
        ] = None
    return tuple(entries)
