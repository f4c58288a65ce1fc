"""Which metrics stand in which panel, after the filter, the pins and the folds."""

import re
from functools import lru_cache
from typing import NamedTuple

from tuimon.analysis.metrics.importance import importance
from tuimon.schema import NONFINITE_SUFFIX, TRAIN, TRAIN_AVG
from tuimon.ui.page import found

_PREFIX = re.compile(r"[^/]+/|[^._]+[._]")
# What `track` adds to every split. They begin folded, to leave the room to the user's own metrics.
_TIMINGS = ("data_time", "step_time", "epoch_time")
_TIMING_GROUP = "*_time"


class MetricEntry(NamedTuple):
    """A metric, or a folded group of them."""

    split: str
    name: str
    label: str
    group: str = ""  # its name among the folds, if it belongs to one
    members: "tuple[MetricEntry, ...]" = ()
    place: int = 0  # in its split, which sets its colour
    average: bool = False  # its namesake in train_avg stands beside it

    @property
    def key(self) -> str:
        return f"{self.split}/{self.name}"


class Panel(NamedTuple):
    """A box of metrics."""

    split: str | None  # None for the pinned metrics
    entries: tuple[MetricEntry, ...]  # folded groups last


@lru_cache(4)
def panels(
    metrics: tuple[tuple[str, str], ...], search: str, pins: tuple[str, ...], folds: tuple[str, ...]
) -> tuple[Panel, ...]:
    """`metrics` are splits and names. Under a filter, each match has a row of its own."""
    pinned: dict[str, MetricEntry] = {}
    by_split: dict[str, dict[str, MetricEntry]] = {}
    for split, name in metrics:
        if found(search, key := f"{split}/{name}"):
            if key in pins:
                pinned[key] = MetricEntry(split, name, key)
            else:
                by_split.setdefault(split, {})[name] = MetricEntry(split, name, name)
    if not search and TRAIN in by_split and TRAIN_AVG in by_split:
        _put_averages_beside(by_split[TRAIN], by_split[TRAIN_AVG])
    for key, entry in pinned.items():
        if not search and entry.split == TRAIN and entry.name in by_split.get(TRAIN_AVG, ()):
            del by_split[TRAIN_AVG][entry.name]
            pinned[key] = entry._replace(average=True)
    made = [Panel(None, tuple(pinned[key] for key in pins if key in pinned))]
    for split, named in by_split.items():
        ranked = sorted(named.values(), key=lambda entry: importance(entry.name))
        entries = [entry._replace(place=place) for place, entry in enumerate(ranked)]
        made.append(Panel(split, tuple(entries) if search else _grouped(split, entries, folds)))
    return tuple(panel for panel in made if panel.entries)


def begins_folded(group: str) -> bool:
    return group.endswith(_TIMING_GROUP)


def _put_averages_beside(train: dict[str, MetricEntry], averages: dict[str, MetricEntry]) -> None:
    for name in list(averages):
        if name in train:
            train[name] = train[name]._replace(average=bool(averages.pop(name)))
        elif _is_added(name):
            train[name] = averages.pop(name)


def _grouped(split: str, entries: list[MetricEntry], folds: tuple[str, ...]) -> tuple[MetricEntry, ...]:
    """`folds` are the groups that the user has turned from how they begin."""
    names = {entry.name for entry in entries}
    timed = names.issuperset(_TIMINGS[:2]) and not names.issubset(_TIMINGS)
    prefixes = [
        _TIMING_GROUP if timed and _is_added(entry.name) else _prefix(entry.name) for entry in entries
    ]
    groups: dict[str, list[MetricEntry]] = {}
    for entry, prefix in zip(entries, prefixes, strict=True):
        groups.setdefault(prefix, []).append(entry)
    named = {prefix: f"{split}/{prefix}" for prefix, members in groups.items() if prefix and len(members) > 1}
    folded = {prefix: group for prefix, group in named.items() if begins_folded(group) != (group in folds)}
    pairs = zip(entries, prefixes, strict=True)
    return (
        *(entry._replace(group=named.get(prefix, "")) for entry, prefix in pairs if prefix not in folded),
        *(
            MetricEntry(split, prefix, prefix, group, tuple(groups[prefix]))
            for prefix, group in folded.items()
        ),
    )


def _is_added(name: str) -> bool:
    return name in _TIMINGS or name.endswith(NONFINITE_SUFFIX)


def _prefix(name: str) -> str:
    match = _PREFIX.match(name)
    return match[0] if match else ""
