"""What is wrong with the runs on show, most serious first."""

from __future__ import annotations

from typing import NamedTuple

from rich.style import Style

from tuimon.analysis.health.assessment import Alert
from tuimon.model.run import Run
from tuimon.report import phrases
from tuimon.ui.drawing.palette import BAD, MUTED, WARNING
from tuimon.ui.state.session import ViewerSession

_GRAVE_ALERTS = ("nonfinite", "diverging", "stalled")


class Notice(NamedTuple):
    sign: str
    style: Style
    text: str
    run: Run | None = None
    alert: Alert | None = None


def alert_style(alert: Alert) -> Style:
    return BAD if alert.kind in _GRAVE_ALERTS else WARNING


def of_state(session: ViewerSession, run: Run) -> list[Notice]:
    """Why the run is in its state, unless all is well."""
    assessment = session.monitor.assess(run)
    told = assessment.state == "stalled" and any(alert.kind == "stalled" for alert in assessment.alerts)
    # The source's own problem says why a link is down.
    if (
        assessment.state in ("running", "finished", "disconnected")
        or not (assessment.reason and run.id)
        or told
    ):
        return []
    style = {"failed": BAD, "dead": BAD, "stalled": WARNING}.get(assessment.state)
    return [Notice("!" if style else "·", style or MUTED, f"{assessment.state}: {assessment.reason}", run)]


def of_run(session: ViewerSession, run: Run) -> list[Notice]:
    assessment = session.monitor.assess(run)
    return [
        *of_state(session, run),
        *(Notice("!", alert_style(alert), alert.message, run, alert) for alert in assessment.alerts),
        *(Notice("·", MUTED, note, run) for note in phrases.notes(run, assessment)),
    ]


def of_sources(session: ViewerSession) -> list[Notice]:
    return [Notice("!", WARNING, problem.text) for problem in session.snapshot.problems]
