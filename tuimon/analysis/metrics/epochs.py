"""The results of a run's passes, side by side: one row for each step at which there are any."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis.metrics.figures import direction_of, is_by_epoch, is_sparse
from tuimon.analysis.metrics.importance import importance
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN


class EpochResults(NamedTuple):
    steps: Floats
    metrics: list[Series]  # in step order

    def epoch_at(self, step: float) -> float | None:
        for series in self.metrics:
            row = row_at(series, step)
            if row is not None and series.epoch is not None and np.isfinite(series.epoch[row]):
                return float(series.epoch[row])
        return None


def is_result(series: Series, run: Run) -> bool:
    return (series.split != TRAIN or is_by_epoch(series, run)) and is_sparse(series, run)


def epoch_results(run: Run) -> EpochResults:
    metrics = [series.by_step for series in run.shown.values() if is_result(series, run)]
    metrics.sort(key=lambda it: (not direction_of(it), it.split.startswith(TRAIN), importance(it.name)))
    return EpochResults(np.unique(np.concatenate([[], *(series.step for series in metrics)])), metrics)


def evaluation_steps(run: Run) -> Floats:
    """The steps of the first metric outside the train rows, rising."""
    for series in run.series.values():
        if series.split != TRAIN and not series.own_steps:
            return series.by_step.step
    return np.empty(0)


def row_at(series: Series, step: float) -> int | None:
    """The last point at just this step."""
    row = int(np.searchsorted(series.step, step, side="right")) - 1
    return row if row >= 0 and series.step[row] == step else None
