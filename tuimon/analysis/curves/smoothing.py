"""Smoothed values, worked out only at the points that are drawn."""

from __future__ import annotations

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tuimon.analysis.quantiles import row_medians
from tuimon.model.arrays import Floats, Ints
from tuimon.schema import WINDOW

SmoothingKind = Literal["median", "mean", "ema", "none"]

KINDS: tuple[SmoothingKind, ...] = ("median", "mean", "ema", "none")
_WINDOWS = (3, 5, 10, WINDOW, 50, 100, 200, 500)
_WEIGHTS = (0.3, 0.6, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99)
_WINDOWS_A_CURVE = 5  # at least
_NEGLIGIBLE = 1e-7  # the weight at which an average forgets a point


@dataclass(frozen=True)
class Smoothing:
    """A way to smooth, and its strength as an index into the windows or the weights."""

    kind: SmoothingKind = "median"
    strength: int = _WINDOWS.index(WINDOW)

    @property
    def window(self) -> int:
        return 1 if self.kind == "none" else _WINDOWS[self.strength % len(_WINDOWS)]

    @property
    def weight(self) -> float:
        return _WEIGHTS[self.strength % len(_WEIGHTS)]

    @property
    def reach(self) -> int:
        """How many points bear on one smoothed value."""
        return math.ceil(math.log(_NEGLIGIBLE, self.weight)) if self.kind == "ema" else self.window

    def __str__(self) -> str:
        if self.kind == "none":
            return "no smoothing"
        return f"EMA {self.weight}" if self.kind == "ema" else f"{self.kind} {self.window}"

    def next_kind(self) -> Smoothing:
        return replace(self, kind=KINDS[(KINDS.index(self.kind) + 1) % len(KINDS)])

    def stronger(self, by: int) -> Smoothing:
        return replace(self, strength=min(max(self.strength + by, 0), len(_WINDOWS) - 1))

    def for_length(self, points: int) -> Smoothing:
        """The default window is narrowed for a short curve, which would lag far behind its own points."""
        if self != Smoothing():
            return self
        fitting = bisect_right(_WINDOWS, min(points / _WINDOWS_A_CURVE, WINDOW))
        return replace(self, strength=fitting - 1) if fitting else RAW

    def at(self, values: Floats, rows: Ints) -> Floats:
        """The smoothed value that ends at each row. Non-finite points count for nothing; NaN if all are."""
        back = rows[:, None] - np.arange(min(self.reach, len(values)))  # newest first
        windows = values[np.maximum(back, 0)]
        finite = np.isfinite(windows) & (back >= 0)
        if self.kind in ("median", "none"):
            return row_medians(np.where(finite, windows, np.nan))
        weights = finite.astype(np.float64)
        if self.kind == "ema":  # dividing by the weights' sum is TensorBoard's debiasing
            weights *= (self.weight ** np.arange(self.reach + 1))[finite.cumsum(1)]
        with np.errstate(all="ignore"):
            weights /= weights.sum(1, keepdims=True)
            smoothed: Floats = (np.where(finite, windows, 0) * weights).sum(1)
        return smoothed

    def of_columns(self, values: Floats, stops: Ints, sizes: Ints, samples: int) -> Floats:
        """For each column of rows, the middle of some smoothed values, which is steadier than its last."""
        rows = stops[:, None] - 1 - np.arange(samples) * sizes[:, None] // samples
        return row_medians(self.at(values, rows.ravel()).reshape(rows.shape))

    def last(self, values: Floats) -> float:
        return float(self.at(values, np.array([len(values) - 1]))[0])


RAW = Smoothing("none")
