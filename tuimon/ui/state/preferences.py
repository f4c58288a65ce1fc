"""The user's choices, remembered for each set of paths in the user's own state folder."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from platformdirs import user_state_path

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.sources.paths import split_remote


class Preferences(msgspec.Struct):
    """How the user has chosen to see the runs."""

    smoothing: Smoothing = Smoothing()
    log: bool = False
    axis: XAxis = "step"
    log_x: bool = False
    outliers: bool = False
    alone: bool = False  # a chart without the metric's other splits
    filter: str = ""
    pins: list[str] = []  # metric keys
    folds: list[str] = []  # "split/prefix"
    picked: dict[str, int] = {}  # each run's colour, by its id
    columns: list[str] | None = None  # the metrics in the table of runs; None leaves the choice to us
    best: bool = False
    sort: str = ""  # a column's id; without one, best first
    reverse: bool = False
    level: bool = True  # the table's values are at the point that all runs have reached, not last or best
    group_by: list[str] = []  # config keys
    by_seed: bool = False  # group the runs that differ only in their seed
    baseline: str = ""  # a run's id
    hidden: list[str] = []  # ids
    notes: dict[str, str] = {}  # by id

    @property
    def is_grouped(self) -> bool:
        return self.by_seed or bool(self.group_by)

    def next_smoothing(self) -> None:
        self.smoothing = self.smoothing.next_kind()

    def smooth_more(self, by: int) -> None:
        self.smoothing = self.smoothing.stronger(by)

    def flip(self, flag: Literal["log", "outliers", "alone"]) -> None:
        setattr(self, flag, not getattr(self, flag))

    def toggle_pick(self, *run_ids: str) -> None:
        """The runs of a group share one colour."""
        if not [self.picked.pop(id) for id in run_ids if id in self.picked]:
            self.picked |= dict.fromkeys(run_ids, self.free_slot())

    def toggle_best(self) -> None:
        """Between the best values and the last."""
        self.level, self.best = False, self.level or not self.best

    def toggle_level(self) -> None:
        """Between the values at an equal point and the last."""
        self.level, self.best = not self.level, False

    def toggle_hidden(self, run_ids: list[str]) -> None:
        """A hidden run is neither picked nor the baseline."""
        for id in run_ids:
            toggle(self.hidden, id)
            self.picked.pop(id, None)
        self.baseline = "" if self.baseline in run_ids else self.baseline

    def toggle_seeds(self) -> None:
        self.regroup([], by_seed=not self.is_grouped)

    def regroup(self, keys: list[str], *, by_seed: bool = False) -> None:
        """Picked runs that have shared a group's colour each get their own."""
        self.group_by, self.by_seed = keys, by_seed
        taken: set[int] = set()
        for id, slot in self.picked.items():
            self.picked[id] = self.free_slot() if slot in taken else slot
            taken.add(slot)

    def free_slot(self) -> int:
        return min(set(range(len(self.picked) + 1)) - set(self.picked.values()))


def toggle(chosen: list[str], item: str) -> None:
    if item in chosen:
        chosen.remove(item)
    else:
        chosen.append(item)


def recall(paths: list[str]) -> Preferences:
    try:
        return msgspec.json.decode(_file(paths).read_bytes(), type=Preferences)
    except (OSError, ValueError, msgspec.DecodeError):
        return Preferences()


def remember(paths: list[str], prefs: Preferences) -> None:
    # A home folder that is full or read-only is no reason to stop watching.
    with suppress(OSError, ValueError):
        file = _file(paths)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(msgspec.json.encode(prefs))


def _file(paths: list[str]) -> Path:
    names = sorted(path.rstrip("/") if split_remote(path) else os.path.realpath(path) for path in paths)
    return user_state_path("tuimon") / "views" / f"{sha256(ascii(names).encode()).hexdigest()[:24]}.json"
