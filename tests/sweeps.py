"""Runs to compare: in memory, and a ragged sweep on disk whose right answers are known."""

import numpy as np

from tests.runs import rows, write_attempt
from tuimon.model.run import Run
from tuimon.model.series import Series


def run_of(name, metrics, **config):
    """`metrics` holds each key's values by step."""
    series = {
        key: Series.of(*key.split("/", 1), *np.array(sorted(points.items()), dtype=float).T)
        for key, points in metrics.items()
    }
    step = max((max(points) for points in metrics.values()), default=None)
    return Run(name, name, name, series=series, config=config, step=step)


def write_trial(folder, name, steps, level, *, end="finished", batch=10, **config):
    """Its val/loss is `level + 100 / step` every 100 steps, and it sees `batch` tokens a step."""
    train = rows(range(1, steps + 1), loss=lambda step: level, tokens=lambda step: step * batch)
    val = rows(
        range(100, steps + 1, 100), loss=lambda step: level + 100 / step, acc=lambda step: 1 - level / 10
    )
    return write_attempt(
        folder / name, {"train": train, "val": val}, end=end, config=config, total_steps=2000
    )


def write_ragged(folder):
    """At step 500, lr 0.1 has 1.2 and 1.22, and lr 0.01 has 1.3 and 1.34 but then goes lower than either."""
    write_trial(folder, "fast-a", 500, 1.0, lr=0.1, seed=1)
    write_trial(folder, "fast-b", 550, 1.02, lr=0.1, seed=2)
    write_trial(folder, "slow-a", 2000, 1.1, batch=5, lr=0.01, seed=1)
    write_trial(folder, "slow-b", 2000, 1.14, batch=5, lr=0.01, seed=2)
    write_trial(folder, "young", 100, 0.5, lr=0.5, seed=1)
    return folder
