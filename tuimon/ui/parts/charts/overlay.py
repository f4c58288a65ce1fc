"""How the runs of an overlay stand: their order at one point, and the best point of them all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuimon.analysis.curves.smoothing import RAW
from tuimon.analysis.metrics import figures
from tuimon.analysis.sweep.ranking import common_point
from tuimon.analysis.sweep.values import RunCurve
from tuimon.ui.drawing.plot_area import Curve

_SMOOTHED_SAMPLES = 200


class RankedValue(NamedTuple):
    """A curve's smoothed value at the last of its points up to some x."""

    curve: Curve
    row: int | None  # None where it begins later
    value: float
    is_level: bool  # it has got that far, so it can be ranked


def level_point(curves: Sequence[Curve], *, log_x: bool) -> float:
    """The furthest x that all have reached, as the table of runs has it."""
    runs = [run for curve in curves for run in curve.members or (curve,)]
    ends = [RunCurve(run.series, 10 ** run.x[-1:] if log_x else run.x, by_batch=False) for run in runs]
    point = common_point(ends)
    return next(float(run.x[-1]) for run, end in zip(runs, ends, strict=True) if end.end == point)


def readings(curves: Sequence[Curve], point: float) -> list[RankedValue]:
    """Best first, or lowest first where no end is better. Runs that have not got so far come last."""
    sign = _sign(curves) or 1

    def order(reading: RankedValue) -> tuple[bool, float]:
        return not reading.is_level, sign * reading.value if math.isfinite(reading.value) else math.inf

    return sorted((_reading(curve, point) for curve in curves), key=order)


def best_of_all(curves: Sequence[Curve]) -> tuple[Curve, figures.Point] | None:
    """The best evaluation, or the best smoothed value, since one lucky batch makes no winner."""
    sign = _sign(curves)
    if not sign or curves[0].is_difference:
        return None
    bests = [(curve, point) for curve in curves if (point := _best(curve, sign))]
    return min(bests, key=lambda best: sign * best[1].value, default=None)


def _sign(curves: Sequence[Curve]) -> int:
    """1 where lower is better, -1 where higher is, and 0 where that is not known."""
    better = next(filter(None, (figures.direction_of(curve.series) for curve in curves)), None)
    return {"min": 1, "max": -1, None: 0}[better]


def _reading(curve: Curve, point: float) -> RankedValue:
    row = int(np.searchsorted(curve.x, point, side="right")) - 1
    if row < 0:
        return RankedValue(curve, None, math.nan, is_level=False)
    raw, smoothed = curve.series.value[row], curve.smoothing.at(curve.series.value, np.array([row]))[0]
    return RankedValue(
        curve, row, float(raw if math.isnan(smoothed) else smoothed), bool(curve.x[-1] >= point)
    )


def _best(curve: Curve, sign: int) -> figures.Point | None:
    series = curve.series
    if curve.smoothing == RAW:
        return (figures.lowest if sign > 0 else figures.highest)(figures.without_partial(series))
    first = min(curve.smoothing.window, len(series)) - 1
    rows = np.linspace(first, len(series) - 1, _SMOOTHED_SAMPLES).astype(np.intp)
    values = curve.smoothing.at(series.value, rows)
    if np.isnan(values).all():
        return None
    place = np.nanargmin(sign * values)
    return figures.Point(float(series.step[rows[place]]), float(values[place]))
