"""Which metrics stand in which panel, after the filter, the pins and the folds."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from tuimon.analysis.metrics.figures import nonfinite_count
from tuimon.analysis.metrics.importance import Importance, is_constant, ranking
from tuimon.analysis.metrics.metric_names import is_learning_rate
from tuimon.model.series import Series
from tuimon.schema import NONFINITE_SUFFIX, TRAIN, TRAIN_AVG
from tuimon.ui.drawing.labels import distinct_labels
from tuimon.ui.page import found

TIMINGS = ("data_time", "step_time", "epoch_time")  # what `track` adds to every split

_PREFIX = re.compile(r"[^/]+/|[^._]+[._]")
# Two groups begin folded, to leave the room to the metrics that matter.
_MINOR, _DETAILS = "*minor", "*details"
_FEWEST_FOLDED = {_MINOR: 2, _DETAILS: 7}
_LONGEST_LABEL = 26
_MOST_PARTNERS = 2
_FEWEST_FOR_CURVE = 3


class MetricEntry(NamedTuple):
    """A metric, or a folded group of them."""

    split: str
    name: str
    label: str
    importance: Importance = Importance.OTHER
    has_curve: bool = True  # it moves, and has enough points to be worth more than a line
    group: str = ""  # its name among the folds, if it belongs to one
    members: "tuple[MetricEntry, ...]" = ()
    place: int = 0  # in its split, which sets its colour
    average: bool = False  # its namesake in train_avg stands beside it
    card: bool = False  # its name stands above a braille chart, and not beside a sparkline
    partners: tuple[str, ...] = ()  # the splits whose namesakes share its card
    guest: bool = False  # it stands in the panel of another split

    @property
    def key(self) -> str:
        return f"{self.split}/{self.name}"

    @property
    def keys(self) -> list[str]:
        return [f"{split}/{self.name}" for split in (self.split, *self.partners)]


class Panel(NamedTuple):
    """A box of metrics."""

    split: str | None  # None for the pinned metrics
    entries: tuple[MetricEntry, ...]  # cards first, and folded groups last


def ranked_entries(metrics: Mapping[str, Series]) -> tuple[MetricEntry, ...]:
    """The most important first in each split. A split that holds the run's goal comes before the others."""
    ranks = ranking(metrics)
    by_split: dict[str, list[MetricEntry]] = {series.split: [] for series in metrics.values()}
    for key, rank in ranks.items():
        series = metrics[key]
        if rank > Importance.SCHEDULE and nonfinite_count(series):
            rank = Importance.SCHEDULE  # small, but never folded out of sight
        by_split[series.split].append(
            MetricEntry(series.split, series.name, series.name, rank, _has_curve(series))
        )
    splits = sorted(by_split.values(), key=lambda entries: entries[0].importance != Importance.GOAL)
    return tuple(entry for entries in splits for entry in entries)


def partners_in(metrics: Mapping[str, Series]) -> dict[str, tuple[str, ...]]:
    """By a train metric's key, the splits that evaluate it along the same steps."""
    partners: dict[str, tuple[str, ...]] = {}
    for series in metrics.values():
        train = metrics.get(f"{TRAIN}/{series.name}") or metrics.get(f"{TRAIN_AVG}/{series.name}")
        if train and series.split not in (TRAIN, TRAIN_AVG) and series.own_steps == train.own_steps:
            partners[train.key] = (*partners.get(train.key, ()), series.split)[:_MOST_PARTNERS]
    return partners


@lru_cache(4)
def panels(
    metrics: tuple[MetricEntry, ...], search: str, pins: tuple[str, ...], folds: tuple[str, ...]
) -> tuple[Panel, ...]:
    """Of ranked entries. Under a filter, each match has a row of its own."""
    pinned: dict[str, MetricEntry] = {}
    by_split: dict[str, dict[str, MetricEntry]] = {}
    for entry in metrics:
        if found(search, entry.key):
            if entry.key in pins:
                pinned[entry.key] = entry._replace(label=entry.key)
            else:
                by_split.setdefault(entry.split, {})[entry.name] = entry
    if not search and TRAIN in by_split and TRAIN_AVG in by_split:
        _put_averages_beside(by_split[TRAIN], by_split[TRAIN_AVG])
    for key, entry in pinned.items():
        if not search and entry.split == TRAIN and entry.name in by_split.get(TRAIN_AVG, ()):
            del by_split[TRAIN_AVG][entry.name]
            pinned[key] = entry._replace(average=True)
    made = [Panel(None, tuple(_labelled([pinned[key] for key in pins if key in pinned])))]
    for split, named in by_split.items():
        entries = _labelled([entry._replace(place=place) for place, entry in enumerate(named.values())])
        made.append(Panel(split, tuple(entries) if search else _grouped(split, entries, folds)))
    return tuple(panel for panel in made if panel.entries)


def begins_folded(group: str) -> bool:
    return group.endswith((_MINOR, _DETAILS))


def _has_curve(series: Series) -> bool:
    return len(series) >= _FEWEST_FOR_CURVE and series.step[0] != series.step[-1] and not is_constant(series)


def _labelled(entries: list[MetricEntry]) -> list[MetricEntry]:
    labels = distinct_labels([entry.label for entry in entries], _LONGEST_LABEL)
    return [entry._replace(label=label) for entry, label in zip(entries, labels, strict=True)]


def _put_averages_beside(train: dict[str, MetricEntry], averages: dict[str, MetricEntry]) -> None:
    for name, entry in list(averages.items()):
        if name in train:
            train[name] = train[name]._replace(average=bool(averages.pop(name)))
        elif _kind_of(entry) == _MINOR:
            train[name] = averages.pop(name)


def _grouped(split: str, entries: list[MetricEntry], folds: tuple[str, ...]) -> tuple[MetricEntry, ...]:
    """`folds` are the groups that the user has turned from how they begin."""
    # Of the learning rates of several parameter groups, one is enough to see.
    rates = [
        entry for entry in entries if entry.importance == Importance.SCHEDULE and is_learning_rate(entry.name)
    ]
    kinds = [_MINOR if entry in rates[1:] else _kind_of(entry) for entry in entries]
    # A panel that has nothing better to show folds nothing.
    many = {kind for kind, count in Counter(kinds).items() if kind and count >= _FEWEST_FOLDED[kind]}
    many = many if not many.issuperset(kinds) else set()
    prefixes = [
        kind if kind in many else _prefix(entry.name) for entry, kind in zip(entries, kinds, strict=True)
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
            MetricEntry(
                split, prefix, prefix, Importance.CONSTANT, group=group, members=tuple(groups[prefix])
            )
            for prefix, group in folded.items()
        ),
    )


def _kind_of(entry: MetricEntry) -> str:
    """The group that begins folded to which it would belong, if any."""
    if entry.importance >= Importance.COUNTER or entry.name.endswith(NONFINITE_SUFFIX):
        return _MINOR
    return _DETAILS if entry.importance == Importance.DETAIL else ""


def _prefix(name: str) -> str:
    match = _PREFIX.match(name)
    return match[0] if match else ""
