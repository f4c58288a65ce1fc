"""Which curves a metric's chart holds: its other splits, earlier attempts, or the picked runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuimon.analysis.curves.axes import Axis, positions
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
    run: Run, split: str, name: str, axis: Axis, smoothing: Smoothing, *, alone: bool
) -> list[Curve]:
    """The metric asked for first, then what earlier attempts logged of it, then its namesakes."""
    asked = run.series.get(f"{split}/{name}")
    namesakes = [one for one in run.series.values() if one.name == name and (one is asked or not alone)]
    namesakes = [one for one in namesakes if not asked or one.own_steps == asked.own_steps]
    namesakes.sort(key=lambda one: (one is not asked, one.split == TRAIN_AVG))
    curves = [
        Curve(
            one.by_step,
            x,
            smoothing_for(one, run, smoothing),
            palette.of_split(one.split),
            one.key,
            _initial(one),
        )
        for one in namesakes[:_MOST_SPLITS]
        if (x := positions(one.by_step, run, axis)) is not None
    ]
    curves[1:1] = of_earlier_attempts(run, f"{split}/{name}", axis, smoothing)
    return curves if len(curves) > 1 else [replace(curve, letter="") for curve in curves]


def _initial(series: Series) -> str:
    letter = {TRAIN_AVG: "a", TEST: "e"}.get(series.split, series.split[:1])
    return letter if letter.isascii() and letter.isalnum() else "+"


def of_earlier_attempts(run: Run, key: str, axis: Axis, smoothing: Smoothing) -> Iterator[Curve]:
    for attempt in run.attempts[-2::-1][:_MOST_ATTEMPTS]:
        if key not in attempt.series or attempt.series[key].own_steps:
            continue
        series = attempt.series[key].by_step
        first = int(np.searchsorted(series.step, attempt.superseded_from))
        if first < len(series) and (x := positions(series, run, axis)) is not None:
            chosen, label = smoothing_for(series, run, smoothing), f"attempt {attempt.number}"
            yield Curve(
                series,
                x,
                chosen,
                palette.GREY,
                label,
                str(attempt.number % 10),
                band=False,
                since=float(x[first]),
            )


def of_runs(picks: Sequence[Pick], key: str, axis: Axis, smoothing: Smoothing) -> list[Curve]:
    """Only the run in focus has a band, since several would hide each other."""
    return [
        Curve(one.by_step, x, smoothing_for(one, run, smoothing), colour, run.name, letter, band=not place)
        for place, (run, letter, colour) in enumerate(picks)
        if (one := run.series.get(key)) and (x := positions(one.by_step, run, axis)) is not None
    ]


def extent(curves: Sequence[Curve]) -> Range:
    return (
        min((float(curve.x[0]) for curve in curves), default=0),
        max((float(curve.x[-1]) for curve in curves), default=0),
    )
