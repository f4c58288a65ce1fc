"""What is worth marking on a chart: the best point, alerts, restarts and the first non-finite value."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.health.assessment import Alert
from tuimon.analysis.metrics import figures
from tuimon.model.run import Run
from tuimon.report import phrases
from tuimon.ui.drawing.palette import BAD, GOOD, MUTED
from tuimon.ui.drawing.plot_area import Curve, Mark
from tuimon.ui.parts.notices import alert_style


class Annotation(NamedTuple):
    """A mark on the chart, and the words for it below."""

    mark: Mark
    text: str


def annotations(run: Run, alerts: Sequence[Alert], curves: Sequence[Curve]) -> list[Annotation]:
    """From left to right."""
    current = [curve for curve in curves if curve.since is None]
    if not current:
        return []
    ruler = max(current, key=lambda curve: len(curve.x))
    found = [*_restarts(run, ruler), *_extremes(current), *_alerts(alerts, current, ruler)]
    return sorted(found, key=lambda note: note.mark.x)


def x_of_step(curve: Curve, step: float) -> float:
    return float(curve.x[min(int(np.searchsorted(curve.series.step, step)), len(curve.x) - 1)])


def _restarts(run: Run, ruler: Curve) -> Iterator[Annotation]:
    for attempt in run.attempts[1:]:
        if len(attempt.step) and attempt.step[0] < attempt.superseded_from:
            mark = Mark(x_of_step(ruler, attempt.step[0]), "↻", MUTED, ruled=True)
            yield Annotation(mark, f"attempt {attempt.number} began at step {humanize.step(attempt.step[0])}")


def _extremes(curves: Sequence[Curve]) -> Iterator[Annotation]:
    # Among splits the best evaluation counts, more than the luckiest batch.
    judged = min(curves, key=lambda curve: curve.series.split.startswith("train"))
    if best := figures.best(judged.series):
        text = f"best {judged.series.key} {phrases.point(best)}"
        yield Annotation(Mark(x_of_step(judged, best.step), "★", GOOD, best.value), text)
    for curve in curves:
        if bad := figures.first_nonfinite(curve.series):
            text = f"{curve.label}: {phrases.point(bad)}"
            yield Annotation(Mark(x_of_step(curve, bad.step), "×", BAD), text)


def _alerts(alerts: Sequence[Alert], curves: Sequence[Curve], ruler: Curve) -> Iterator[Annotation]:
    by_key = {curve.series.key: curve for curve in reversed(curves)}
    for alert in alerts:
        if alert.step is not None and (alert.metric in by_key or not ruler.series.own_steps):
            x = x_of_step(by_key.get(alert.metric or "", ruler), alert.step)
            yield Annotation(Mark(x, "!", alert_style(alert)), alert.message)
