"""The first few troubles, at the foot of the first screen or of the table of runs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tuimon.ui.drawing.line import Line, Span, clickable, fit, gap
from tuimon.ui.drawing.palette import ACCENT
from tuimon.ui.pages.alerts import Alerts, show_trouble, wrap_trouble
from tuimon.ui.scene import Scene
from tuimon.ui.troubles import Trouble


def trouble_lines(scene: Scene, wrong: Sequence[Trouble], width: int, most: int) -> list[Line]:
    """A long one wraps if there is room."""
    lines: list[Line] = []
    for place, trouble in enumerate(wrong[:most]):
        room = max(most - len(lines) - (len(wrong) - place - 1), 1)
        wrapped = wrap_trouble(trouble, trouble.text, width - 1)
        if len(wrapped) > room:
            wrapped = wrap_trouble(trouble, " ".join(trouble.text.split()), 10 * width)[:1]
        lines += [clickable([gap(1), *line], partial(show_trouble, scene, trouble)) for line in wrapped]
    if len(wrong) > most:
        more = Span(f" +{len(wrong) - most} more (!) ", ACCENT, lambda: scene.pages.append(Alerts(scene)))
        lines[-1] = [*fit(lines[-1], width - more.width), more]
    return lines
