"""The numbers beside a metric on the first screen."""

from __future__ import annotations

import math

from tuimon.analysis import humanize
from tuimon.analysis.curves.smoothing import Smoothing
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.metric_names import direction
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report import phrases
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BAD, BOLD, GOOD, MUTED, WARNING


def current(series: Series, smoothing: Smoothing) -> float:
    """The last value itself where the window holds no finite one."""
    value = smoothing.last(series.value)
    return float(series.value[-1]) if math.isnan(value) else value


def value_and_trend(series: Series, smoothing: Smoothing) -> Line:
    trend = figures.trend(series, smoothing.window)
    better = {"min": -1, "max": 1, None: 0}[direction(series.name)]
    return [
        Span(
            humanize.number(current(series, smoothing)),
            BOLD if math.isfinite(series.value[-1]) else BAD + BOLD,
        ),
        Span(" " + " ▲▼"[trend], MUTED if not better else GOOD if trend == better else WARNING),
    ]


def note(series: Series, run: Run) -> Line:
    """The first value that is not finite, or else the best or highest."""
    if bad := figures.first_nonfinite(series):
        return [Span(phrases.point(bad), BAD)]
    better = direction(series.name)
    point = figures.best(series) or figures.highest(series)
    word = "best" if better and figures.is_sparse(series, run) else better or "max"
    return [Span(f"{word} {humanize.number(point.value)}", MUTED)] if point else []
