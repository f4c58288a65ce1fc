"""What a writer goes on from, whether a checkpoint held it or the run's own files."""

from __future__ import annotations

from typing import NamedTuple

from tuimon.train.meters.results import Results
from tuimon.train.meters.tallies import Tally


class State(NamedTuple):
    step: int | None  # None: nothing has been trained
    epoch: float | None
    counts_from_zero: bool
    steps_per_epoch: int | None
    results: Results
    tallies: dict[str, dict[str, Tally]]
