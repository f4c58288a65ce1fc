"""What a figure shows: its panels, and their curves reduced to a printer's resolution."""

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.curves.buckets import reduce
from tuimon.analysis.curves.scale import healthy_end
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.value_range import Range
from tuimon.analysis.metrics.figures import is_sparse
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.spread import Band, band, band_difference
from tuimon.analysis.sweep.values import RunCurve, curve_of, difference
from tuimon.model.arrays import Floats, Ints
from tuimon.model.run import Run
from tuimon.model.series import Direction

_COLUMNS = 600
_SAMPLES_A_COLUMN = 9
_SPIKE_REACHES = 3  # a spike lies this many times further from the line than most columns' extremes


class FigureLook(NamedTuple):
    """How a figure shows its curves."""

    x: XAxis = "step"
    smoothing: Smoothing = Smoothing()
    log_y: bool = False
    log_x: bool = False
    window: Range | None = None  # of the x axis; None for all of it
    y_range: Range | None = None  # None fits the runs after their opening drop
    baseline: RunGroup | None = None  # the others are drawn as their difference from it
    colours: Mapping[str, str] = MappingProxyType({})  # the screen's, by run id or by split


class Envelope(NamedTuple):
    """One run in columns: the smoothed line, and the extremes of all the raw points in each."""

    x: Floats
    line: Floats
    low: Floats
    high: Floats
    nonfinite: Floats  # the x of the columns that hold such a value
    smoothed: bool

    def spikes(self) -> tuple[Floats, Floats, Floats]:
        """The x, the line's value and the extreme of each column that stands out."""
        with np.errstate(all="ignore"):
            rise, fall = self.high - self.line, self.line - self.low
            reach = np.nan_to_num(np.fmax(rise, fall))
        far = reach > _SPIKE_REACHES * np.quantile(reach, 0.9)
        return self.x[far], self.line[far], np.where(rise >= fall, self.high, self.low)[far]


class FigureCurve(NamedTuple):
    """An entry of the legend: a run, or a group with its band."""

    label: str
    slot: int  # its place in the legend, which is the same in every panel
    colour: str | None  # None leaves it to the slot
    runs: list[Envelope]
    band: Band | None = None

    @property
    def x(self) -> Floats:
        return self.band.x if self.band else self.runs[0].x

    @property
    def line(self) -> Floats:
        return self.band.mean if self.band else self.runs[0].line


class FigurePanel(NamedTuple):
    """One pair of axes."""

    metric: str
    curves: list[FigureCurve]
    x_label: str
    healthy: Direction | None  # the end toward which the metric should move


def panels_of(groups: Sequence[RunGroup], metrics: Sequence[str], look: FigureLook) -> list[FigurePanel]:
    """A panel for each metric that can be drawn. The splits of a single run share theirs."""
    runs = [run for group in groups for run in group.runs]
    x_label = "epoch" if look.x == "step" and all(run.steps_are_epochs for run in runs) else look.x
    if len(runs) == 1 and not look.baseline:
        by_metric = _by_name(runs[0], metrics, look)
    else:
        by_metric = {metric: list(_of_groups(groups, metric, look)) for metric in metrics}
    logged = (series for run in runs for series in run.series.values())
    named = {name: series for series in logged for name in (series.key, series.name)}
    return [
        FigurePanel(metric, curves, x_label, healthy_end(named[metric]))
        for metric, curves in by_metric.items()
        if curves
    ]


def _by_name(run: Run, metrics: Sequence[str], look: FigureLook) -> dict[str, list[FigureCurve]]:
    chosen = {metric: curve for metric in metrics if (curve := curve_of(run, metric, look.x))}
    splits = list(dict.fromkeys(series.split for series in run.series.values()))
    panels: dict[str, list[FigureCurve]] = {}
    for metric, curve in chosen.items():
        series = curve.series
        slot, colour = splits.index(series.split), look.colours.get(series.split)
        drawn = FigureCurve(series.split, slot, colour, [_envelope(curve, run, look)])
        panels.setdefault(metric if run.series[metric].own_steps else series.name, []).append(drawn)
    return panels


def _of_groups(groups: Sequence[RunGroup], metric: str, look: FigureLook) -> Iterator[FigureCurve]:
    base = _curves(look.baseline, metric, look) if look.baseline else {}
    if look.baseline and not base:
        return
    level = _band(base, look) if base else None
    for slot, group in enumerate(groups):
        curves = _curves(group, metric, look)
        colour = next((look.colours[run.id] for run in group.runs if run.id in look.colours), None)
        if len(curves) == 1 and len(base) <= 1:
            [(run, curve)] = curves.items()
            if shown := difference(curve, *base.values()) if base else curve:
                yield FigureCurve(group.name, slot, colour, [_envelope(shown, run, look)])
        elif curves:
            spread = _band(curves, look)
            members = [] if level else [_envelope(curve, run, look) for run, curve in curves.items()]
            label = f"{group.name} (n={len(group.runs)})"
            yield FigureCurve(
                label, slot, colour, members, band_difference(spread, level) if level else spread
            )


def _curves(group: RunGroup, metric: str, look: FigureLook) -> dict[Run, RunCurve]:
    return {run: curve for run in group.runs if (curve := curve_of(run, metric, look.x))}


def _smoothing(run: Run, curve: RunCurve, look: FigureLook) -> Smoothing:
    return RAW if is_sparse(run.series[curve.series.key], run) else look.smoothing


def _band(curves: Mapping[Run, RunCurve], look: FigureLook) -> Band:
    """Smoothed as its first run would be by itself."""
    run, first = next(iter(curves.items()))
    return band(list(curves.values()), _COLUMNS, look.window, _smoothing(run, first, look))


def _envelope(curve: RunCurve, run: Run, look: FigureLook) -> Envelope:
    bounds = _column_bounds(curve.x, look)
    buckets, stops, sizes = reduce(curve.series, bounds), bounds[1:], np.diff(bounds)
    smoothing = _smoothing(run, curve, look)
    line = smoothing.of_columns(curve.series.value, stops, sizes, min(int(sizes.max()), _SAMPLES_A_COLUMN))
    x = curve.x[(bounds[:-1] + stops - 1) // 2]
    line = np.where(np.isnan(buckets.low), np.nan, line)
    return Envelope(x, line, buckets.low, buckets.high, x[buckets.nonfinite], smoothing != RAW)


def _column_bounds(x: Floats, look: FigureLook) -> Ints:
    """The rows at which the columns that hold points begin, and the row after the last."""
    left, right = look.window or (x[0], x[-1])
    if look.log_x and right > 0:
        edges = np.geomspace(left if left > 0 else x[x > 0].min(initial=right), right, _COLUMNS)
    else:
        edges = np.linspace(left, right, _COLUMNS)
    first, stop = np.searchsorted(x, left), np.searchsorted(x, right, "right")
    beyond = [max(first - 1, 0), first, stop, min(stop + 1, len(x))]  # so that a line reaches the edges
    return np.unique(np.concatenate([np.searchsorted(x, edges), beyond]))
