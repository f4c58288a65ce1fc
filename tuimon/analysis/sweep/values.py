"""One run's metric along an x axis, and its value at any point of that axis."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tuimon.analysis.curves.axes import XAxis, positions
from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.memo import Memo, memo_of
from tuimon.analysis.metrics.figures import best, is_by_epoch, without_partial
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN

MEDIAN = Smoothing()

ReadAt = float | Literal["last", "best"]  # a point on the x axis, or each run's own


@dataclass(frozen=True, eq=False)
class RunCurve:
    """A series in step order, with the rising x of each point. It remembers what is worked out from it."""

    series: Series
    x: Floats
    by_batch: bool  # its points are single batches, and not the results of whole passes
    memo: Memo = field(default_factory=Memo, repr=False)

    @property
    def end(self) -> float:
        return float(self.x[-1])

    def at(self, point: float) -> float | None:
        """The value at a point; None before the first. It is NaN where the run has logged that."""
        if point < self.x[0]:
            return None
        row = int(self.x.searchsorted(point, "right")) - 1
        if not self.by_batch:
            return float(self.series.value[row])
        return self.memo.get("at", lambda: float(self.along(self.x[row : row + 1])[0]), inputs=row)

    def read(self, reading: ReadAt) -> float | None:
        """The value at a point, the last or the best. Where neither end is better, the best is the last."""
        if not isinstance(reading, str):
            return self.at(reading)
        found = self.memo.get("best", lambda: best(self.series)) if reading == "best" else None
        return found.value if found else self.at(self.end)

    def along(self, points: Floats, smoothing: Smoothing = MEDIAN) -> Floats:
        """At each point, the last evaluation up to it, or the smoothed batches. NaN before the first.

        Nothing that was logged after a point bears on it, so runs of any length are treated alike.
        """
        counts = np.searchsorted(self.x, points, side="right")
        rows = np.maximum(counts - 1, 0)
        values = self.series.value[rows]
        if self.by_batch:
            smoothed = smoothing.at(self.series.value, rows)
            values = np.where(np.isnan(smoothed), values, smoothed)
        return np.where(counts > 0, values, np.nan)


def curve_of(run: Run, metric: str, axis: XAxis = "step") -> RunCurve | None:
    """None if the run lacks the metric or the axis. Evaluations that were cut short are left out."""
    if metric not in run.series:
        return None
    return memo_of(run).get((metric, axis), lambda: _curve(run, metric, axis))


def _curve(run: Run, metric: str, axis: XAxis) -> RunCurve | None:
    series = run.series[metric].by_step
    if (x := positions(series, run, axis)) is None:
        return None
    if series.partial:
        series, x = replace(without_partial(series), direction=series.direction), np.delete(x, series.partial)
    if not len(x):
        return None
    return RunCurve(series, x, series.split == TRAIN and not is_by_epoch(series, run))


def difference(curve: RunCurve, baseline: RunCurve) -> RunCurve | None:
    """The curve less the baseline, over the stretch that both cover; None if there is none.

    The baseline is interpolated between its points, so the two need not be logged at the same steps.
    """
    rows = slice(np.searchsorted(curve.x, baseline.x[0]), np.searchsorted(curve.x, baseline.end, "right"))
    series, x = curve.series, curve.x[rows]
    if not len(x):
        return None
    with np.errstate(all="ignore"):
        value = series.value[rows] - np.interp(x, baseline.x, baseline.series.value)
    return RunCurve(Series.of(series.split, series.name, series.step[rows], value), x, curve.by_batch)
