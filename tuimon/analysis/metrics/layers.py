"""A model's parameters over time, from their histograms, and which of them went wrong first."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tuimon.analysis.quantiles import row_medians
from tuimon.model.arrays import Floats
from tuimon.model.media import Histogram
from tuimon.schema import TRAIN, WINDOW

_JUMP = 10
_FEWEST_BEFORE = 3


class Onset(NamedTuple):
    """The step at which a layer first leapt in size."""

    step: float
    growth: float  # over its usual size; infinite where it was not finite


@dataclass(eq=False)
class Layer:
    """The histograms of one parameter."""

    name: str
    weights: list[Histogram] = field(default_factory=list)  # in step order; likewise gradients
    gradients: list[Histogram] = field(default_factory=list)

    @cached_property
    def sizes(self) -> Floats:
        """The root mean square of the gradient at each record, or of the weights where there is none."""
        return np.array([size(record) for record in self.gradients or self.weights])

    @cached_property
    def onset(self) -> Onset | None:
        """When the size first leapt far above its recent median, or stopped being finite."""
        sizes = self.sizes
        back = np.arange(len(sizes))[:, None] - np.arange(1, WINDOW + 1)
        usual = row_medians(np.where(back >= 0, sizes[np.maximum(back, 0)], np.nan))
        usual[:_FEWEST_BEFORE] = np.nan
        growth = np.divide(sizes, usual, out=np.zeros(len(sizes)), where=usual > 0)
        growth[np.isnan(sizes)] = np.inf
        leaps = np.flatnonzero(growth > _JUMP)
        if not len(leaps):
            return None
        return Onset((self.gradients or self.weights)[leaps[0]].step, float(growth[leaps[0]]))


def size(record: Histogram) -> float:
    return math.nan if record.nonfinite else math.hypot(record.mean, record.std)


def layers(records: Iterable[Histogram]) -> list[Layer]:
    """Records, in logged order, by parameter. One that goes back to a step supersedes those from there on."""
    found: dict[str, Layer] = {}
    for record in records:
        name, is_gradient = _parameter(record)
        layer = found.setdefault(name, Layer(name))
        history = layer.gradients if is_gradient else layer.weights
        while history and history[-1].step >= record.step:
            history.pop()
        history.append(record)
    return list(found.values())


def record_at(history: Sequence[Histogram], step: float) -> Histogram | None:
    """The last record up to a step."""
    after = bisect_right(history, step, key=lambda record: record.step)
    return history[after - 1] if after else None


def shares(record: Histogram, values: tuple[float, float], bins: int) -> Floats:
    """The share of the record's values in each of some equal bins; those beyond count to the outer ones."""
    edges, counts = np.asarray(record.edges, dtype=np.float64), np.asarray(record.counts, dtype=np.float64)
    if len(edges) != len(counts) + 1 or not counts.sum() > 0:
        return np.zeros(bins)
    below = np.interp(np.linspace(*values, bins + 1)[1:-1], edges, np.append(0, counts.cumsum()))
    return np.asarray(np.diff(below / counts.sum(), prepend=0, append=1))


def _parameter(record: Histogram) -> tuple[str, bool]:
    split = "" if record.split == TRAIN else f"{record.split}/"
    kind, _, name = record.name.partition("/")
    if name and kind in ("weights", "gradients"):
        return split + name, kind == "gradients"
    name, _, kind = record.name.rpartition("/")
    if name and kind in ("grad", "gradient", "gradients"):
        return split + name, True
    return split + record.name, False
