"""What is wrong with the runs on show, most serious first."""

from __future__ import annotations

from typing import NamedTuple

from rich.style import Style

from tuimon.analysis.health.assessment import Alert
from tuimon.model.run import Run
from tuimon.report import phrases
from tuimon.ui.drawing.palette import BAD, MUTED, WARNING
from tuimon.ui.scene import Scene

_GRAVE_ALERTS = ("nonfinite", "diverging", "stalled")


class Trouble(NamedTuple):
    sign: str
    style: Style
    text: str
    run: Run | None = None
    alert: Alert | None = None


def alert_style(alert: Alert) -> Style:
    return BAD if alert.kind in _GRAVE_ALERTS else WARNING


def of_state(scene: Scene, run: Run) -> list[Trouble]:
    """Why the run is in its state, unless all is well."""
    assessment = scene.monitor.assess(run)
    told = assessment.state == "stalled" and any(alert.kind == "stalled" for alert in assessment.alerts)
    # The source's own problem says why a link is down.
    if (
        assessment.state in ("running", "finished", "disconnected")
        or not (assessment.reason and run.id)
        or told
    ):
        return []
    style = {"failed": BAD, "dead": BAD, "stalled": WARNING}.get(assessment.state)
    return [Trouble("!" if style else "·", style or MUTED, f"{assessment.state}: {assessment.reason}", run)]


def of_run(scene: Scene, run: Run) -> list[Trouble]:
    assessment = scene.monitor.assess(run)
    return [
        *of_state(scene, run),
        *(Trouble("!", alert_style(alert), alert.message, run, alert) for alert in assessment.alerts),
        *(Trouble("·", MUTED, note, run) for note in phrases.notes(run, assessment)),
    ]


def of_sources(scene: Scene) -> list[Trouble]:
    return [Trouble("!", WARNING, problem.text) for problem in scene.snapshot.problems]
