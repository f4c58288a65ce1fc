"""The few numbers that sum up one metric. Each costs by blocks, not by points."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis.metrics.metric_names import direction, is_perplexity
from tuimon.analysis.quantiles import finite_median, roughness
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import BLOCK, Direction, Series
from tuimon.schema import TRAIN, WINDOW

_DENSE_POINTS, _DENSE_SPACING = 5 * WINDOW, 4  # another split is as dense as train only with both
_CALLS_AN_EPOCH = 4  # wandb counts each call of `log` as a step
LASTING_ROWS = 3  # of NaN; fewer may be a bad batch
_TREND_PARTS, _TREND_SAMPLES = 10, 200  # the last tenth of the run is set against the tenth before
_TREND_NOISE = 3.2  # times the median second difference: three standard errors


class Point(NamedTuple):
    step: float
    value: float


def median(series: Series) -> float | None:
    return finite_median(series.value[-WINDOW:])


def lowest(series: Series) -> Point | None:
    return _extreme(series, series.blocks.low, 1)


def highest(series: Series) -> Point | None:
    return _extreme(series, series.blocks.high, -1)


def direction_of(series: Series) -> Direction | None:
    """Which end is better: as the user or the log has said, or else as the name tells."""
    if series.direction:
        return series.direction
    if is_perplexity(series.name) and series.value[-1] > series.value[0]:
        return None  # it may be a codebook's, which should rise
    return direction(series.name)


def best(series: Series) -> Point | None:
    """The best point, if the metric's name tells which way is better. Never an evaluation cut short."""
    better = direction_of(series)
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


def finite_end(series: Series) -> int:
    """The row after the last finite value; 0 if there is none."""
    start = len(series.blocks.nonfinite) * BLOCK
    if not np.isfinite(series.value[start:]).any():
        blocks = np.flatnonzero(series.blocks.nonfinite < BLOCK)
        start = int(blocks[-1]) * BLOCK if len(blocks) else 0
    finite = np.flatnonzero(np.isfinite(series.value[start : start + BLOCK]))
    return start + int(finite[-1]) + 1 if len(finite) else 0


def is_by_epoch(series: Series, run: Run) -> bool:
    """Whether each point is an epoch's: the steps count epochs, or a tracker's few calls in each."""
    if run.steps_are_epochs:
        return True
    if series.epoch is None:
        return False
    epochs, steps = series.epoch[-1] - series.epoch[0], series.step[-1] - series.step[0]
    return bool(0 < len(series) - 1 <= epochs and steps <= _CALLS_AN_EPOCH * epochs)


def is_sparse(series: Series, run: Run) -> bool:
    """Whether these are results of whole passes, whose median of 20 would lag by 20 epochs."""
    if is_by_epoch(series, run):
        return True
    steps_apart = (run.step or 0) / len(series)
    if series.split == TRAIN:
        return len(series) < WINDOW < steps_apart
    return len(series) < _DENSE_POINTS or steps_apart > _DENSE_SPACING


def trend(series: Series, window: int) -> int:
    """1 rising, -1 falling, 0 where the change is lost in the noise."""
    series = without_partial(series)
    reach = min(len(series) // 2, max(window, len(series) // _TREND_PARTS))
    stride = max(1, reach // _TREND_SAMPLES)
    if not reach:
        return 0
    before, after = series.value[-2 * reach : -reach : stride], series.value[-reach::stride]
    old, new = finite_median(before), finite_median(after)
    if old is None or new is None:
        return 0
    noise = _TREND_NOISE * roughness(np.append(before, after), 2) / len(after) ** 0.5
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
