"""The first few troubles, at the foot of the first screen or of the table of runs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tuimon.ui.drawing.line import Line, Span, clickable, fit, gap
from tuimon.ui.drawing.palette import ACCENT
from tuimon.ui.pages.alerts import Alerts, show_notice, wrap_notice
from tuimon.ui.parts.notices import Notice
from tuimon.ui.state.session import ViewerSession


def notice_lines(session: ViewerSession, wrong: Sequence[Notice], width: int, most: int) -> list[Line]:
    """A long one wraps if there is room."""
    lines: list[Line] = []
    for place, notice in enumerate(wrong[:most]):
        room = max(most - len(lines) - (len(wrong) - place - 1), 1)
        wrapped = wrap_notice(notice, notice.text, width - 1)
        if len(wrapped) > room:
            wrapped = wrap_notice(notice, " ".join(notice.text.split()), 10 * width)[:1]
        lines += [clickable([gap(1), *line], partial(show_notice, session, notice)) for line in wrapped]
    if len(wrong) > most:
        more = Span(f" +{len(wrong) - most} more (!) ", ACCENT, lambda: session.pages.append(Alerts(session)))
        lines[-1] = [*fit(lines[-1], width - more.width), more]
    return lines
