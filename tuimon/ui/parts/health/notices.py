"""What is wrong with the runs on show, most serious first."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from rich.style import Style

from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.health.assessment import Alert, Assessment
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.report.wording import phrases
from tuimon.report.wording.diagnosis import account
from tuimon.ui.drawing.line import Line, Span, clickable, fit, gap
from tuimon.ui.drawing.palette import ACCENT, BAD, BOLD, MUTED, WARNING, ink
from tuimon.ui.drawing.shapes import wrap
from tuimon.ui.parts.health.card import colour_of
from tuimon.ui.state.session import ViewerSession

_GRAVE_ALERTS = (AlertKind.NONFINITE, AlertKind.DIVERGING, AlertKind.STALLED)
_STYLES = {State.FAILED: BAD, State.DEAD: BAD, State.STALLED: WARNING}


class RunNotice(NamedTuple):
    """An alert, the reason for a state, or a note on a log."""

    sign: str
    style: Style
    text: str
    run: Run | None = None
    alert: Alert | None = None
    page: str = "alerts"  # which tells more of it


def alert_style(alert: Alert) -> Style:
    return BAD if alert.kind in _GRAVE_ALERTS else WARNING


def of_run(session: ViewerSession, run: Run) -> list[RunNotice]:
    """For a page with no card: its diagnosis in one notice, and then the rest."""
    rest = beside_card(session, run)
    if not (diagnosis := session.diagnosis(run)):
        return rest
    summary = account(run, session.assessment(run), diagnosis).summary
    return [RunNotice("!", ink(colour_of(diagnosis)), summary, run, page="why"), *rest]


def beside_card(session: ViewerSession, run: Run) -> list[RunNotice]:
    """Those that the card does not tell."""
    every, diagnosis = in_full(session, run), session.diagnosis(run)
    if diagnosis is None:
        return every
    state = _of_state(run, session.assessment(run)) if diagnosis.cause else []
    return [notice for notice in every if notice not in state and notice.alert not in diagnosis.alerts]


def in_full(session: ViewerSession, run: Run) -> list[RunNotice]:
    """A full disk and a lost GPU come before the alerts, so that a short screen has room for them."""
    assessment, error = session.assessment(run), run.vitals.write_error
    notes = phrases.notes(run, assessment)
    grave = [note for note in notes if error and error in note]
    lost = [history for history in session.gpus(run) if history.gpu.lost]
    return [
        *(RunNotice("!", BAD, note, run) for note in grave),
        *_of_state(run, assessment),
        *(RunNotice("!", BAD, f"GPU {gpu.gpu.index} on {gpu.host} no longer answers", run) for gpu in lost),
        *(RunNotice("!", alert_style(alert), alert.message, run, alert) for alert in assessment.alerts),
        *(RunNotice("·", MUTED, note, run) for note in notes if note not in grave),
    ]


def _of_state(run: Run, assessment: Assessment) -> list[RunNotice]:
    """Why the run is in its state, unless all is well. The source's own problem says why a link is down."""
    state, style = assessment.state, _STYLES.get(assessment.state)
    told = state == State.STALLED and any(alert.kind == AlertKind.STALLED for alert in assessment.alerts)
    if told or state in (State.RUNNING, State.FINISHED, State.DISCONNECTED) or not assessment.reason:
        return []
    return [
        RunNotice("!" if style else "·", style or MUTED, f"{state}: {phrases.reason(run, assessment)}", run)
    ]


def of_sources(session: ViewerSession) -> list[RunNotice]:
    return [RunNotice("!", WARNING, problem.text) for problem in session.frame.snapshot.problems]


def open_chart(session: ViewerSession, notice: RunNotice) -> bool:
    """Show an alert on its metric's chart. False if it has none."""
    run, alert = notice.run, notice.alert
    if run and alert and (series := run.series.get(alert.metric or "")):
        session.open_page("chart", focus=run.id, metric=(series.split, series.name), step=alert.step)
        return True
    return False


def wrapped(notice: RunNotice, text: str, width: int) -> list[Line]:
    lines = wrap(text, width - 2, notice.style if notice.sign == "!" else MUTED)
    sign = Span(f"{notice.sign} ", notice.style + BOLD)
    return [[gap(2) if row else sign, *line] for row, line in enumerate(lines)]


def first_few(session: ViewerSession, notices: Sequence[RunNotice], width: int, most: int) -> list[Line]:
    """For the foot of a page. A long one wraps if there is room."""

    def show(notice: RunNotice) -> None:
        if not open_chart(session, notice):
            session.open_page(notice.page)

    lines: list[Line] = []
    for place, notice in enumerate(notices[:most]):
        room = max(most - len(lines) - (len(notices) - place - 1), 1)
        own = wrapped(notice, notice.text, width - 1)
        if len(own) > room:
            own = wrapped(notice, " ".join(notice.text.split()), 10 * width)[:1]
        lines += [clickable([gap(1), *line], partial(show, notice)) for line in own]
    if len(notices) > most:
        more = Span(f" +{len(notices) - most} more (!) ", ACCENT, partial(session.open_page, "alerts"))
        lines[-1] = [*fit(lines[-1], width - more.width), more]
    return lines
