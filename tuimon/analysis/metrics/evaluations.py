"""When a run has evaluated."""

from __future__ import annotations

import numpy as np

from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.schema import TRAIN


def evaluation_steps(run: Run) -> Floats:
    """The steps of the first metric outside the train rows, rising."""
    for series in run.series.values():
        if series.split != TRAIN and not series.own_steps:
            return series.by_step.step
    return np.empty(0)
