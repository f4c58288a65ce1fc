"""What is worth marking on a chart: the best point, alerts, restarts, checkpoints and the first NaN."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from tuimon.analysis.alerts.alert import place
from tuimon.analysis.health.assessment import Alert
from tuimon.analysis.metrics import figures
from tuimon.model.run import Run
from tuimon.report.wording import phrases
from tuimon.ui.drawing.palette import GOOD, MUTED, ink
from tuimon.ui.drawing.plot_area import Curve, Mark
from tuimon.ui.parts.charts.overlay import best_of_all
from tuimon.ui.parts.health.notices import alert_style

_MOST_CHECKPOINTS = 200  # the newest


class Annotation(NamedTuple):
    """A mark on the chart, and the words for it below."""

    mark: Mark
    text: str
    is_routine: bool = False  # its words are shown only at the cursor


def annotations(run: Run, alerts: Sequence[Alert], curves: Sequence[Curve]) -> list[Annotation]:
    """Of one run's curves, from left to right."""
    current = [curve for curve in curves if curve.since is None]
    if not current:
        return []
    found = [*_events(run, alerts, current), *_best(current), *_nonfinite(current)]
    return sorted(found, key=lambda note: note.mark.x)


def overlay_annotations(run: Run, alerts: Sequence[Alert], curves: Sequence[Curve]) -> list[Annotation]:
    """The best point and the non-finite values are of all the runs. The rest is of the run in focus."""
    of_focus = [curve for curve in curves[:1] if curve.label == run.name and not curve.members]
    found = [*(_events(run, alerts, of_focus) if of_focus else ()), *_nonfinite(curves)]
    if best := best_of_all(curves):
        curve, point = best
        text = f"best: {curve.letter} {curve.label} {phrases.point(point, curve.unit)}"
        found.append(Annotation(Mark(x_of_step(curve, point.step), "★", GOOD, point.value), text))
    return sorted(found, key=lambda note: note.mark.x)


def x_of_step(curve: Curve, step: float) -> float:
    return float(curve.x[min(int(np.searchsorted(curve.series.step, step)), len(curve.x) - 1)])


def _events(run: Run, alerts: Sequence[Alert], curves: Sequence[Curve]) -> list[Annotation]:
    ruler = max(curves, key=lambda curve: len(curve.x))
    return [*_checkpoints(run, ruler), *_restarts(run, ruler), *_alerts(alerts, curves, ruler)]


def _checkpoints(run: Run, ruler: Curve) -> Iterator[Annotation]:
    """A hollow sign stands for one whose file is gone."""
    current = [saved for saved in run.checkpoints if not saved.superseded and not ruler.series.own_steps]
    for saved in current[-_MOST_CHECKPOINTS:]:
        fate = ", since overwritten" if saved.overwritten else ", since removed" if saved.removed else ""
        text = f"checkpoint {PurePosixPath(saved.path).name} at {place(run, saved.step)}{fate}"
        yield Annotation(
            Mark(x_of_step(ruler, saved.step), "◇" if fate else "◆", MUTED), text, is_routine=True
        )


def _restarts(run: Run, ruler: Curve) -> Iterator[Annotation]:
    for attempt in run.attempts[1:]:
        if len(attempt.step) and attempt.step[0] < attempt.superseded_from:
            mark = Mark(x_of_step(ruler, attempt.step[0]), "↻", MUTED, ruled=True)
            yield Annotation(mark, f"attempt {attempt.number} began at {place(run, attempt.step[0])}")


def _best(curves: Sequence[Curve]) -> Iterator[Annotation]:
    # Among splits the best evaluation counts, more than the luckiest batch.
    judged = min(curves, key=lambda curve: curve.series.split.startswith("train"))
    if best := figures.best(judged.series):
        text = f"best {judged.series.key} {phrases.point(best, judged.unit)}"
        yield Annotation(Mark(x_of_step(judged, best.step), "★", GOOD, best.value), text)


def _nonfinite(curves: Sequence[Curve]) -> Iterator[Annotation]:
    for curve in curves:
        for run in curve.members or (curve,):
            if bad := figures.first_nonfinite(run.series):
                text = f"{curve.label}: {phrases.point(bad, curve.unit)}"
                yield Annotation(Mark(x_of_step(run, bad.step), "×", ink(curve.nan_colour)), text)


def _alerts(alerts: Sequence[Alert], curves: Sequence[Curve], ruler: Curve) -> Iterator[Annotation]:
    by_key = {curve.series.key: curve for curve in reversed(curves)}
    for alert in alerts:
        if alert.step is not None and (alert.metric in by_key or not ruler.series.own_steps):
            x = x_of_step(by_key.get(alert.metric or "", ruler), alert.step)
            yield Annotation(Mark(x, "!", alert_style(alert)), alert.message)
