"""The form of a dialect. Its defaults read any log."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from tuimon.formats.items import Facts
from tuimon.formats.parsing.rows import Fields, Rows
from tuimon.schema import TRAIN, VAL
from tuimon.splits import split_of_key

Keys = tuple[str, ...]
# Puts one row into the plain form, or gives the facts that it holds, or None to pass over it.
Rewrite = Callable[[Fields], Fields | Facts | None]


class KeyRule(NamedTuple):
    """Where the keys that match go. The pattern's group `name`, if it has one, is the metric's name."""

    pattern: str
    split: str | None = None  # None: as the key or its row says
    own_steps: bool = False
    absent: float | None = None  # the tool's way to write "no value"
    keeps_name: bool = False  # a `val_` or `train_` in the name stays there
    counts_epochs: bool = False  # if such a key comes first in an event file, its steps are epochs


# The results of the COCO evaluators and their kin, which no tool marks as validation.
EVALUATION = KeyRule(r"(.+/)?(bbox|segm|keypoints|sem_seg|panoptic_seg|box_proposals|coco)/.+", VAL)


@dataclass(frozen=True)
class Dialect:
    """What the keys of one tool's logs mean.

    Keys are spelt as `naming.canonical` gives them. Of several, the first that a log has is taken.
    """

    marks: Keys = ()  # patterns; a log is in this dialect if each matches one of its keys
    lacks: Keys = ()  # and if it has none of these keys
    step: Keys = (
        *("global_step", "global_steps", "step", "_step", "iteration", "iter", "itr", "iter_num", "it"),
        *("train_step", "training_step", "train/global_step", "trainer/global_step", "training_iteration"),
    )
    # Counters that serve as the step where there is none, and are metrics otherwise.
    spare_step: Keys = (
        *("batch", "batch_idx", "num_updates", "update", "updates", "episode", "round", "generation"),
        *("timestep", "timesteps", "total_timesteps", "env_steps", "num_steps", "steps"),
        *("iterations", "iters"),
    )
    epoch: Keys = (
        *("epoch", "train/epoch", "epoch/epoch", "train_epoch"),
        *("current_epoch", "epoch_num", "ep", "epochs"),
    )
    split: Keys = ("split", "mode", "phase", "stage", "subset", "set", "type", "event", "kind")
    name_keys: Keys = ("metric", "name", "tag", "key")  # of a row that holds one `value`
    time: Keys = (
        *("timestamp", "_timestamp", "wall_time", "walltime", "unix_time"),
        *("datetime", "ts", "date", "time"),
    )
    elapsed: Keys = (
        *("elapsed", "elapsed_time", "time_elapsed"),
        *("_runtime", "total_time", "time_total", "wall", "wallclock", "wall_clock", "wallclock_time"),
    )
    step_time: Keys = (
        *("step_time", "iter_time", "batch_time", "sec_per_step", "seconds_per_step", "sec_per_iter"),
        *("time_per_step", "time_per_iter", "iteration_time", "step_duration", "dt"),
    )
    total_steps: Keys = ("total_steps", "max_steps", "max_iter", "max_iters", "total_iters")
    epochs: Keys = ("total_epochs", "max_epochs", "num_epochs")
    steps_per_epoch: Keys = ("steps_per_epoch", "iters_per_epoch")
    remaining: Keys = (
        "remaining_time",
        "time_remaining",
        "remaining_seconds",
        "eta_seconds",
        "eta_sec",
        "eta_s",
    )
    hidden: Keys = ("unnamed:_0",)  # bookkeeping that feeds nothing
    rules: tuple[KeyRule, ...] = (EVALUATION,)
    splits_in_keys: bool = True
    first_epoch: int | None = None  # None: 0 if the log has an epoch 0, else 1
    counts_from_zero: bool | None = None
    step_may_reset: bool = True  # some logs of this dialect count their steps from the start of each epoch
    line_prefix: bytes = b""  # before each line's JSON
    rewrite: Callable[[], Rewrite] | None = None

    def matches(self, keys: Collection[str]) -> bool:
        marked = all(any(map(re.compile(mark).fullmatch, keys)) for mark in self.marks)
        return marked and not any(key in keys for key in self.lacks)

    def meaning(self, key: str) -> tuple[str | None, str, KeyRule]:
        """A key's split, if it names one, its metric's name, and the rule that applied."""
        for rule in self.rules:
            if match := re.fullmatch(rule.pattern, key, re.IGNORECASE):
                name = match.groupdict().get("name", key)
                split, name = (None, name) if rule.keeps_name else self._split_of_key(name)
                # A rule for `_epoch` keys makes train_avg of train, and leaves val alone.
                if rule.split and (split is None or rule.split.startswith(split)):
                    split = rule.split
                return split, name, rule
        return *self._split_of_key(key), KeyRule("")

    def _split_of_key(self, key: str) -> tuple[str | None, str]:
        return split_of_key(key) if self.splits_in_keys else (None, key)


COUNTERS = frozenset((*Dialect.step, *Dialect.spare_step, *Dialect.epoch))


class Plan(NamedTuple):
    """What detection found out about a log."""

    dialect: Dialect
    split: str = TRAIN  # of the keys and rows that name none
    step_key: str | None = None  # the user's choice
    head: Rows | None = None  # its first rows, so that no choice hangs on how the bytes are cut
