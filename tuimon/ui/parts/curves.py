"""Which curves a metric's chart holds: its other splits, earlier attempts, or the picked runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.curves.axes import XAxis, positions
from tuimon.analysis.curves.scale import blown_stretch, healthy_end, is_planned
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.value_range import Range, hull
from tuimon.analysis.health.assessment import Alert
from tuimon.analysis.memo import Memo
from tuimon.analysis.metrics.figures import first_nonfinite, is_sparse
from tuimon.analysis.sweep.spread import band, band_difference
from tuimon.analysis.sweep.values import RunCurve, curve_of, difference
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TEST, TRAIN_AVG
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.state.session import Pick, ViewerSession

_MOST_SPLITS = 6
_MOST_ATTEMPTS = 8
_GROUP_POINTS = 2000
_POINTS_FOR_BLOW_UP = 140  # about as many as a chart has columns


def smoothing_for(series: Series, run: Run, smoothing: Smoothing) -> Smoothing:
    """Results of whole passes, schedules and counters have no noise to smooth away."""
    return RAW if is_planned(series) or is_sparse(series, run) else smoothing


def strongest_smoothing(curves: Sequence[Curve]) -> Smoothing:
    runs = (run for curve in curves for run in curve.members or (curve,))
    return max((run.smoothing for run in runs), key=lambda smoothing: smoothing.reach, default=RAW)


def nonfinite_alerts(session: ViewerSession, run: Run) -> list[Alert]:
    return [alert for alert in session.assessment(run).alerts if alert.kind == AlertKind.NONFINITE]


def nan_colour(series: Series | None, alerts: Sequence[Alert]) -> str:
    """Red where one of the `nonfinite_alerts` names the metric, or came before its first NaN.

    Otherwise grey: some tools log NaN by design, as for the mean of no episodes.
    """
    first = first_nonfinite(series) if series and alerts else None
    if series and first and any(it.metric == series.key or (it.step or 0) <= first.step for it in alerts):
        return palette.RED
    return palette.GREY


def of_series(session: ViewerSession, run: Run, series: Series, x: Floats, colour: str) -> Curve:
    """One of a single run's curves."""
    smoothing = smoothing_for(series, run, session.prefs.smoothing.for_length(len(series)))
    nan = nan_colour(series, nonfinite_alerts(session, session.run))
    return Curve(series.by_step, x, smoothing, colour, series.key, _initial(series), nan_colour=nan)


def of_splits(session: ViewerSession, split: str, name: str, axis: XAxis) -> list[Curve]:
    """The metric asked for first, then what earlier attempts logged of it, then its namesakes."""
    run, prefs = session.run, session.prefs
    asked = run.series.get(f"{split}/{name}")
    namesakes = [series for series in run.series.values() if series.name == name]
    namesakes = [series for series in namesakes if series is asked or not prefs.alone]
    namesakes = [series for series in namesakes if not asked or series.own_steps == asked.own_steps]
    namesakes.sort(key=lambda series: (series is not asked, series.split == TRAIN_AVG))
    curves = [
        of_series(session, run, series, x, palette.of_split(series.split))
        for series in namesakes[:_MOST_SPLITS]
        if (x := positions(series.by_step, run, axis)) is not None
    ]
    curves[1:1] = of_earlier_attempts(run, f"{split}/{name}", axis, prefs.smoothing)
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
            chosen = smoothing_for(series, run, smoothing.for_length(len(series)))
            label, digit = f"attempt {attempt.number}", str(attempt.number % 10)
            yield Curve(series, x, chosen, palette.GREY, label, digit, band=False, since=float(x[first]))


def of_runs(picks: Sequence[Pick], key: str, axis: XAxis, smoothing: Smoothing) -> list[Curve]:
    """Only the run in focus has a band, since several would hide each other."""
    curves = []
    for place, (run, letter, colour) in enumerate(picks):
        if (series := run.series.get(key)) and (x := positions(series.by_step, run, axis)) is not None:
            chosen = smoothing_for(series, run, smoothing)
            curves.append(Curve(series.by_step, x, chosen, colour, run.name, letter, band=not place))
    return curves


def of_compared(
    session: ViewerSession, picks: Sequence[Pick], key: str, axis: XAxis, memo: Memo | None = None
) -> list[Curve]:
    """The runs as the user compares them: each group as its mean and spread, all less the baseline.

    Both cost by the runs' length, so they are made from the charted runs, and `memo` keeps them.
    """
    smoothing, baseline, memo = session.prefs.smoothing, session.baseline, memo or Memo()
    if baseline is None and not session.prefs.is_grouped:
        alerts = {pick.run.name: nonfinite_alerts(session, pick.run) for pick in picks}
        drawn = of_runs(picks, key, axis, smoothing)
        return [replace(curve, nan_colour=nan_colour(curve.series, alerts[curve.label])) for curve in drawn]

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
                inked = partial(replace, colour=first.colour, nan_colour=nan)
                runs = tuple(map(inked, curve.members))
                curves.append(inked(curve, label=group.name, letter=first.letter, members=runs))
    return curves


def on_log_axis(curves: Sequence[Curve], axis: XAxis, memo: Memo) -> list[Curve]:
    """With x in powers of ten. Zero has no place there, so it stands at half the first x above it."""
    firsts = [curve.x[np.searchsorted(curve.x, 0, side="right") :][:1] for curve in curves]
    floor = float(min(np.concatenate([[], *firsts]), default=2)) / 2

    def powers(x: Floats | float) -> Floats:
        return np.asarray(np.log10(np.maximum(x, floor)))

    def moved(curve: Curve, place: tuple[int, ...]) -> Curve:
        x = memo.get(place, lambda: powers(curve.x), inputs=(curve.series, axis, floor))
        members = tuple(moved(member, (*place, row)) for row, member in enumerate(curve.members))
        since = None if curve.since is None else float(powers(curve.since))
        blown = curve.blown and (float(powers(curve.blown[0])), float(powers(curve.blown[1])))
        return replace(curve, x=x, members=members, since=since, blown=blown)

    return [moved(curve, (place,)) for place, curve in enumerate(curves)]


def charted(session: ViewerSession, run: Run) -> Run:
    """The run as of the last second's start, for charts that are too costly to draw in every frame."""
    return session.frame.charted.get(run.id, run)


def _of_group(
    members: Sequence[RunCurve], base: Sequence[RunCurve], run: Run, smoothing: Smoothing
) -> Curve | None:
    """With no colour or name yet. None if it shares no stretch of the axis with the baseline."""
    first, chosen = members[0].series, smoothing_for(members[0].series, run, smoothing)
    level = band(base, _GROUP_POINTS, smoothing=chosen) if base else None
    if level is not None:
        reference = base[0] if len(base) == 1 else _as_curve(level.x, level.mean, base)
        apart = [curve for member in members if (curve := difference(member, reference))]
    else:
        apart = list(members)
    blown = hull([stretch for it in (*members, *base) if (stretch := _blown(it, chosen))])
    runs = [
        Curve(it.series, it.x, chosen, "", band=False, is_difference=bool(base), blown=blown) for it in apart
    ]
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
    return blown_stretch(curve.x[rows], smoothing.at(curve.series.value, rows), healthy_end(curve.series))


def _as_curve(x: Floats, mean: Floats, members: Sequence[RunCurve]) -> RunCurve:
    """A group's mean, with the steps of its longest run."""
    longest = max(members, key=lambda member: member.end)
    steps = longest.series.step[np.minimum(np.searchsorted(longest.x, x), len(longest.x) - 1)]
    return RunCurve(Series.of(longest.series.split, longest.series.name, steps, mean), x, by_batch=False)


def extent(curves: Sequence[Curve]) -> Range:
    return (
        min((float(curve.x[0]) for curve in curves), default=0),
        max((float(curve.x[-1]) for curve in curves), default=0),
    )
