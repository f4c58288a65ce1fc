"""The curves of one run's chart: a metric, its other splits and earlier attempts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.curves.axes import XAxis, positions
from tuimon.analysis.curves.scale import is_planned
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.value_range import Range
from tuimon.analysis.health.assessment import Alert
from tuimon.analysis.memo import Memo
from tuimon.analysis.metrics.figures import first_nonfinite, is_sparse
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report.wording.phrases import step_unit
from tuimon.schema import TEST, TRAIN_AVG
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.state.session import ViewerSession

_MOST_SPLITS = 6
_MOST_ATTEMPTS = 8


def smoothing_for(series: Series, run: Run, smoothing: Smoothing) -> Smoothing:
    """The smoothing that suits a series: results of whole passes, schedules and counters get none."""
    return RAW if is_planned(series) or is_sparse(series, run) else smoothing


def smoothing_alone(series: Series, run: Run, smoothing: Smoothing) -> Smoothing:
    """For a curve that is not set against other runs', and so may have a window to suit its length."""
    return smoothing_for(series, run, smoothing.for_length(len(series)))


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
    smoothing = smoothing_alone(series, run, session.prefs.smoothing)
    nan = nan_colour(series, nonfinite_alerts(session, session.run))
    letter, unit = _initial(series), step_unit(run)
    return Curve(series.by_step, x, smoothing, colour, series.key, letter, nan_colour=nan, unit=unit)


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
            chosen, label = smoothing_alone(series, run, smoothing), f"attempt {attempt.number}"
            curve = Curve(series, x, chosen, palette.GREY, label, letter=label[-1], unit=step_unit(run))
            yield replace(curve, band=False, since=float(x[first]))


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


def extent(curves: Sequence[Curve]) -> Range:
    return (
        min((float(curve.x[0]) for curve in curves), default=0),
        max((float(curve.x[-1]) for curve in curves), default=0),
    )
