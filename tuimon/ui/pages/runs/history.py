"""The sparklines of the table of runs. Those of one metric share their steps and their scale."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.value_range import Range
from tuimon.analysis.metrics.figures import first_nonfinite
from tuimon.analysis.metrics.importance import main_metric
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.spread import band
from tuimon.analysis.sweep.values import curve_of
from tuimon.model.series import Series
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line
from tuimon.ui.drawing.sparkline import Spark, common_scale, sparkline
from tuimon.ui.pages.runs.standings import better_rows
from tuimon.ui.parts.charts.curves import smoothing_for

_MOST_FOR_SCALE = 24  # rows, whichever are in view, so that the scale holds still while the table scrolls
_GROUP_POINTS = 200


class Histories:
    """One column's sparklines, for rows that come best first. Without a metric, each run's main one."""

    def __init__(
        self, rows: Sequence[RunGroup], metric: str | None, width: int, smoothing: Smoothing
    ) -> None:
        self._metric, self._width, self._smoothing = metric, width, smoothing
        self._series: dict[str, tuple[Series, Smoothing] | None] = {}  # by the id of a row's first run
        self._steps: Range | None = None
        self._scale: Range | None = None
        logged = [
            run.series[metric].by_step for row in rows for run in row.runs if metric and metric in run.series
        ]
        if logged:
            self._steps = min(series.step[0] for series in logged), max(series.step[-1] for series in logged)
            better = better_rows(rows)
            sample = better[:: len(better) // _MOST_FOR_SCALE + 1]
            self._scale = common_scale([found for row in sample if (found := self._spark(row))])

    def line(self, row: RunGroup) -> Line:
        found = self._spark(row)
        return sparkline(found[0], found[1]._replace(scale=self._scale))[0] if found else []

    def _spark(self, row: RunGroup) -> tuple[Series, Spark] | None:
        if (id := row.runs[0].id) not in self._series:
            self._series[id] = self._series_of(row)
        if not (found := self._series[id]):
            return None
        series, smoothing = found
        first, last = series.by_step.step[[0, -1]]
        (start, stop), width = self._steps or (first, last), self._width
        if last < stop:  # it ends where the run has got to
            stride = (stop - start) / (width - 1)
            width = min(math.ceil((last - start) / stride) + 1, width)
            stop = max(start + stride * (width - 1), last)
        return series, Spark((start, stop), width, 1, smoothing, palette.of_split(series.split))

    def _series_of(self, row: RunGroup) -> tuple[Series, Smoothing] | None:
        """A group's is its mean, as far as all its runs have come. It is NaN where one of them first was."""
        first, metric = row.runs[0], self._metric
        curves = [curve for run in row.runs if metric and (curve := curve_of(run, metric))]
        if len(curves) < 2:
            series = first.series.get(metric) if metric else main_metric(first)
            return (series, smoothing_for(series, first, self._smoothing)) if series else None
        group, like = band(curves, _GROUP_POINTS, smoothing=self._smoothing), curves[0].series
        mean = group.mean.copy()
        for curve in curves:
            if nonfinite := first_nonfinite(curve.series):
                mean[min(int(np.searchsorted(group.x, nonfinite.step)), len(mean) - 1)] = np.nan
        kept = group.whole | np.isnan(mean)
        return replace(
            Series.of(like.split, like.name, group.x[kept], mean[kept]), direction=like.direction
        ), RAW
