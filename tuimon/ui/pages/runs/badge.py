"""A run's state as the table shows it."""

from typing import NamedTuple

from tuimon.analysis.health.assessment import Assessment
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import ink


class Badge(NamedTuple):
    glyph: str
    word: str
    colour: str

    @property
    def line(self) -> Line:
        return [Span(f"{self.glyph} {self.word}", ink(self.colour, bold=True))]


def badge(assessment: Assessment) -> Badge:
    glyph, colour = palette.of_state(assessment.state)
    return Badge(glyph, str(assessment.state), colour)
