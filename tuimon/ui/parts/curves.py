"""Which curves a metric's chart holds: its other splits, earlier attempts, or the picked runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuimon.analysis.curves.axes import XAxis, positions
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.value_range import Range
from tuimon.analysis.metrics.figures import is_sparse
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TEST, TRAIN_AVG
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.state.session import Pick

_MOST_SPLITS = 6
_MOST_ATTEMPTS = 8


def smoothing_for(series: Series, run: Run, smoothing: Smoothing) -> Smoothing:
    return RAW if is_sparse(series, run) else smoothing


def of_splits(
    run: Run, split: str, name: str, axis: XAxis, smoothing: Smoothing, *, alone: bool
) -> list[Curve]:
    """The metric asked for first, then what earlier attempts logged of it, then its namesakes."""
    asked = run.series.get(f"{split}/{name}")
    namesakes = [series for series in run.series.values() if series.name == name]
    namesakes = [series for series in namesakes if series is asked or not alone]
    namesakes = [series for series in namesakes if not asked or series.own_steps == asked.own_steps]
    namesakes.sort(key=lambda series: (series is not asked, series.split == TRAIN_AVG))
    curves = []
    for series in namesakes[:_MOST_SPLITS]:
        if (x := positions(series.by_step, run, axis)) is not None:
            chosen, colour = smoothing_for(series, run, smoothing), palette.of_split(series.split)
            curves.append(Curve(series.by_step, x, chosen, colour, series.key, _initial(series)))
    curves[1:1] = of_earlier_attempts(run, f"{split}/{name}", axis, smoothing)
    return curves if len(curves) > 1 else [replace(curve, letter="") for curve in curves]


def _initial(series: Series) -> str:
    letter = {TRAIN_AVG: "a", TEST: "e"}.get(series.split, series.split[:1])
    return letter if letter.isascii() and letter.isalnum() else "+"


def of_earlier_attempts(run: Run, key: str, axis: XAxis, smoothing: Smoothing) -> Iterator[Curve]:
    for attempt in run.attempts[-2::-1][:_MOST_ATTEMPTS]:
        if key not in attempt.series or attempt.series[key].own_steps:
            continue
        series = attempt.series[key].by_step
        first = int(np.searchsorted(series.step, attempt.superseded_from))
        if first < len(series) and (x := positions(series, run, axis)) is not None:
            chosen, label = smoothing_for(series, run, smoothing), f"attempt {attempt.number}"
            digit = str(attempt.number % 10)
            yield Curve(series, x, chosen, palette.GREY, label, digit, band=False, since=float(x[first]))


def of_runs(picks: Sequence[Pick], key: str, axis: XAxis, smoothing: Smoothing) -> list[Curve]:
    """Only the run in focus has a band, since several would hide each other."""
    curves = []
    for place, (run, letter, colour) in enumerate(picks):
        if (series := run.series.get(key)) and (x := positions(series.by_step, run, axis)) is not None:
            chosen = smoothing_for(series, run, smoothing)
            curves.append(Curve(series.by_step, x, chosen, colour, run.name, letter, band=not place))
    return curves


def extent(curves: Sequence[Curve]) -> Range:
    return (
        min((float(curve.x[0]) for curve in curves), default=0),
        max((float(curve.x[-1]) for curve in curves), default=0),
    )
