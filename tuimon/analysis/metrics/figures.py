"""The few numbers that sum up one metric. Each costs by blocks, not by points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tuimon.analysis.metrics.metric_names import direction
from tuimon.analysis.quantiles import middle
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import BLOCK, Series
from tuimon.schema import TRAIN, WINDOW

_MANY_POINTS = 5 * WINDOW


class Point(NamedTuple):
    step: float
    value: float


def lower_median(values: Floats) -> float | None:
    """Of the finite values, as `torch.median` takes it."""
    finite = values[np.isfinite(values)]
    return middle(finite) if len(finite) else None


def median(series: Series) -> float | None:
    return lower_median(series.value[-WINDOW:])


def lowest(series: Series) -> Point | None:
    return _extreme(series, series.blocks.low, 1)


def highest(series: Series) -> Point | None:
    return _extreme(series, series.blocks.high, -1)


def best(series: Series) -> Point | None:
    """The best point, if the metric's name tells which way is better. Never an evaluation cut short."""
    better = direction(series.name)
    if better is None:
        return None
    return (lowest if better == "min" else highest)(without_partial(series))


def without_partial(series: Series) -> Series:
    """The steps and values without the evaluations that were cut short. That may leave none."""
    if not series.partial:
        return series
    step, value = np.delete(series.step, series.partial), np.delete(series.value, series.partial)
    return Series.of(series.split, series.name, step, value)


def nonfinite_count(series: Series) -> int:
    rest = series.value[len(series.blocks.low) * BLOCK :]
    return int(series.blocks.nonfinite.sum()) + len(rest) - int(np.isfinite(rest).sum())


def first_nonfinite(series: Series) -> Point | None:
    row = first_nonfinite_row(series)
    return None if row is None else Point(float(series.step[row]), float(series.value[row]))


def first_nonfinite_row(series: Series) -> int | None:
    marked = np.flatnonzero(series.blocks.nonfinite)
    start = (marked[0] if len(marked) else len(series.blocks.low)) * BLOCK
    bad = start + np.flatnonzero(~np.isfinite(series.value[start : start + BLOCK]))
    return int(bad[0]) if len(bad) else None


def is_sparse(series: Series, run: Run) -> bool:
    """Results of whole passes, for which a median of the last 20 would lag by 20 epochs."""
    if run.steps_are_epochs:
        return True
    steps_apart = (run.step or 0) / len(series)
    if series.split == TRAIN:
        return len(series) < WINDOW < steps_apart
    # Another split is as dense as train only if it is logged nearly every step.
    return len(series) < _MANY_POINTS or steps_apart > 4


def trend(series: Series, window: int) -> int:
    """1 rising, -1 falling, 0 where the change is lost in the noise."""
    series = without_partial(series)
    # The last tenth of the run against the tenth before, by a bounded number of samples.
    reach = min(len(series) // 2, max(window, len(series) // 10))
    stride = max(1, reach // 200)
    if not reach:
        return 0
    before, after = series.value[-2 * reach : -reach : stride], series.value[-reach::stride]
    old, new = lower_median(before), lower_median(after)
    if old is None or new is None:
        return 0
    # Second differences measure the noise and not the slope. This is three standard errors.
    with np.errstate(all="ignore"):
        wobble = lower_median(np.abs(np.diff(np.append(before, after), 2))) or 0
    noise = 3.2 * wobble / len(after) ** 0.5
    return int(new - old > noise) - int(old - new > noise)


def _extreme(series: Series, of_blocks: Floats, sign: int) -> Point | None:
    """The first of the lowest points, after multiplying by `sign`."""
    rows = np.arange(len(of_blocks) * BLOCK, len(series))
    if len(of_blocks):
        block = of_blocks.argmin() if sign > 0 else of_blocks.argmax()
        rows = np.concatenate([np.arange(block * BLOCK, (block + 1) * BLOCK), rows])
    rows = rows[np.isfinite(series.value[rows])]
    if not len(rows):
        return None
    row = rows[(sign * series.value[rows]).argmin()]
    return Point(float(series.step[row]), float(series.value[row]))
