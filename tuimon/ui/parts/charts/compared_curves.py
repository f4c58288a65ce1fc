"""The curves of several runs: each by itself, groups as a mean and a spread, or less a baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tuimon.analysis.curves.axes import XAxis, positions
from tuimon.analysis.curves.scale import blown_stretch, healthy_end
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.value_range import Range, hull, on_scale
from tuimon.analysis.memo import Memo
from tuimon.analysis.sweep.spread import band, band_difference
from tuimon.analysis.sweep.values import RunCurve, curve_of, difference
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report.wording.phrases import step_unit
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.parts.charts.curves import charted, nan_colour, nonfinite_alerts, smoothing_for
from tuimon.ui.state.session import Pick, ViewerSession

_GROUP_POINTS = 2000
_POINTS_FOR_BLOW_UP = 140  # about as many as a chart has columns


def of_compared(
    session: ViewerSession, picks: Sequence[Pick], key: str, axis: XAxis, memo: Memo
) -> list[Curve]:
    """The runs as the user has chosen to compare them."""
    if session.baseline or session.prefs.is_grouped:
        return _of_groups(session, picks, key, axis, memo)
    return list(_of_runs(session, picks, key, axis))


def _of_runs(session: ViewerSession, picks: Sequence[Pick], key: str, axis: XAxis) -> Iterator[Curve]:
    """Only the run in focus has a band, since several would hide each other."""
    for place, (run, letter, colour) in enumerate(picks):
        if (series := run.series.get(key)) and (x := positions(series.by_step, run, axis)) is not None:
            chosen = smoothing_for(series, run, session.prefs.smoothing)
            nan = nan_colour(series, nonfinite_alerts(session, run))
            curve = Curve(series.by_step, x, chosen, colour, run.name, letter, band=not place)
            yield replace(curve, nan_colour=nan, unit=step_unit(run))


def _of_groups(
    session: ViewerSession, picks: Sequence[Pick], key: str, axis: XAxis, memo: Memo
) -> list[Curve]:
    """They cost by the runs' length, so they are made from the charted runs, and `memo` keeps them."""
    smoothing, baseline = session.prefs.smoothing, session.baseline

    def logged(runs: Sequence[Run]) -> list[RunCurve]:
        return [curve for run in runs if (curve := curve_of(charted(session, run), key, axis))]

    marks, base, curves = {pick.run: pick for pick in picks}, logged(baseline.runs if baseline else ()), []
    for group in session.groups(list(marks)):
        if members := logged(group.runs):
            first, inputs = marks[group.runs[0]], ([it.series for it in members + base], axis, smoothing)
            make = partial(_of_group, members, base, first.run, smoothing)
            if curve := memo.get((key, first.run.id), make, inputs):
                is_alerted = any(nonfinite_alerts(session, run) for run in group.runs)
                nan = palette.RED if is_alerted else palette.GREY
                inked = partial(replace, colour=first.colour, nan_colour=nan, unit=step_unit(first.run))
                runs = tuple(map(inked, curve.members))
                curves.append(inked(curve, label=group.name, letter=first.letter, members=runs))
    return curves


def _of_group(
    members: Sequence[RunCurve], base: Sequence[RunCurve], run: Run, smoothing: Smoothing
) -> Curve | None:
    """With no colour or name yet. None if it shares no stretch of the axis with the baseline."""
    first, chosen = members[0].series, smoothing_for(members[0].series, run, smoothing)
    level = band(base, _GROUP_POINTS, smoothing=chosen) if base else None
    apart = members
    if level is not None:
        reference = base[0] if len(base) == 1 else _as_curve(level.x, level.mean, base)
        apart = [curve for member in members if (curve := difference(member, reference))]
    blown = hull([stretch for it in (*members, *base) if (stretch := _blown(it, chosen))])
    drawn = partial(Curve, smoothing=chosen, colour="", band=False, is_difference=bool(base), blown=blown)
    runs = [drawn(replace(it.series, direction=first.direction) if base else it.series, it.x) for it in apart]
    if len(members) == 1 or not runs:
        return runs[0] if runs else None
    group = band(members, _GROUP_POINTS, smoothing=chosen)
    group = group if level is None else band_difference(group, level)
    known = np.isfinite(group.mean)
    if not known.any():
        return runs[0]
    mean = replace(_as_curve(group.x[known], group.mean[known], members).series, direction=first.direction)
    return replace(
        runs[0], series=mean, x=group.x[known], smoothing=RAW, members=tuple(runs), spread=group.std[known]
    )


def _blown(curve: RunCurve, smoothing: Smoothing) -> Range | None:
    rows = np.linspace(0, len(curve.x) - 1, min(len(curve.x), _POINTS_FOR_BLOW_UP)).astype(np.intp)
    line = on_scale(smoothing.at(curve.series.value, rows), log=False)
    return blown_stretch(curve.x[rows], line, healthy_end(curve.series))


def _as_curve(x: Floats, mean: Floats, members: Sequence[RunCurve]) -> RunCurve:
    """A group's mean, with the steps of its longest run."""
    longest = max(members, key=lambda member: member.end)
    steps = longest.series.step[np.minimum(np.searchsorted(longest.x, x), len(longest.x) - 1)]
    return RunCurve(Series.of(longest.series.split, longest.series.name, steps, mean), x, by_batch=False)
