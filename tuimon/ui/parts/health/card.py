"""The card on the first screen of a run that is not well."""

import re
from dataclasses import replace
from functools import partial

from rich.cells import chop_cells
from rich.style import Style

from tuimon.analysis import humanize
from tuimon.analysis.diagnosis.diagnosis import Diagnosis
from tuimon.analysis.diagnosis.endings import Trouble
from tuimon.analysis.health.assessment import Assessment
from tuimon.model.run import Run
from tuimon.report.wording.diagnosis import Account, account
from tuimon.text import printable
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, clickable, fit, gap, join, shorten, spread, words
from tuimon.ui.drawing.palette import ACCENT, BOLD, MUTED, PLAIN, ink
from tuimon.ui.drawing.shapes import BOX_MARGIN, box, wrap
from tuimon.ui.state.session import ViewerSession

_BOXED_FROM = 18  # lines of screen
_SHARE_OF_SCREEN = 0.22  # at most, for the lines inside the box
_AGE = re.compile(r"; last step [^;]* ago")
_COLOURS = {Trouble.HANG: palette.GOLD, Trouble.STOP: palette.GREY}


def colour_of(diagnosis: Diagnosis) -> str:
    return _COLOURS.get(diagnosis.kind, palette.RED)


def card_lines(session: ViewerSession, width: int, height: int) -> list[Line]:
    """The card, or nothing for a run that is well. A short screen gets one line with no box."""
    run = session.run
    if not (diagnosis := session.diagnosis(run)):
        return []
    assessment, colour = session.assessment(run), colour_of(diagnosis)
    if assessment.is_over:  # its reason is no longer renewed, and the border tells the age
        assessment = replace(assessment, reason=_AGE.sub("", assessment.reason))
    told, show = account(run, assessment, diagnosis), partial(session.open_page, "why")
    if height < _BOXED_FROM:
        key = [gap(1), Span("W", ACCENT), gap(1)]
        return [
            clickable(spread(fit([Span(f" ! {told.summary}", ink(colour))], width - 4), key, width), show)
        ]
    body = account_lines(told, width - BOX_MARGIN, int(height * _SHARE_OF_SCREEN))
    title = [Span(shorten(told.headline, width - 6), ink(colour, bold=True))]
    when = words(_since(run, assessment, session.frame.now))
    lines = box(body, width, len(body) + 2, title, when, _keys(run, diagnosis), ink(colour))
    return [clickable(line, show) for line in lines]


def account_lines(told: Account, width: int, most: int) -> list[Line]:
    """The error and the last good step always have a line. The rest get one in turn, and then they wrap."""
    parts = [
        (told.error, BOLD),
        (told.source and shorten(f"> {told.source}", width), MUTED),
        *((detail, PLAIN) for detail in told.details),
        (told.rescue, PLAIN),
    ]
    last = len(parts) - 1
    by_urgency = [place for place in (0, last, 2, 1, *range(3, last)) if parts[place][0]]
    wrapped = {place: _wrapped(*parts[place], width) for place in by_urgency}
    room, counts = most, dict.fromkeys(wrapped, 0)
    # The first two may take a second line before the others have any.
    for place in [*by_urgency[:3], *by_urgency[:2], *by_urgency[3:], *by_urgency * most]:
        if room and counts[place] < len(wrapped[place]):
            counts[place], room = counts[place] + 1, room - 1
    return [line for place in sorted(wrapped) for line in _cut(wrapped[place], counts[place], width)]


def _wrapped(text: str, style: Style, width: int) -> list[Line]:
    """Text with a long path in it is broken anywhere, or the line before the path would stay nearly empty."""
    if max(map(len, text.split()), default=0) < width // 2:
        return wrap(text, width, style)
    return [[Span(part, style)] for part in chop_cells(printable(text), max(width, 2))]


def _cut(lines: list[Line], count: int, width: int) -> list[Line]:
    """The last line that is kept runs on into an ellipsis."""
    if not 0 < count < len(lines):
        return lines[:count]
    return [*lines[: count - 1], fit(join(lines[count - 1 : count + 1], gap(1)), width)]


def _since(run: Run, assessment: Assessment, now: float) -> str:
    last = run.vitals.last_step_at
    return f"last step {humanize.duration(now - last)} ago" if last and assessment.is_over else ""


def _keys(run: Run, diagnosis: Diagnosis) -> Line:
    cause, hang = diagnosis.cause, diagnosis.hang
    more = "traceback" if cause and cause.ending.traceback else "stacks" if hang else "more"
    is_unseen = diagnosis.kind is Trouble.HANG and not (
        hang and (hang.folds[0].busy_worker or not hang.folds[0].awaits_data)
    )
    keys = {"W": more, "W p": "ask py-spy" if is_unseen else "", "u": "output" if run.outputs else ""}
    return join(([Span(key, ACCENT), Span(f" {word}", MUTED)] for key, word in keys.items() if word), gap(2))
