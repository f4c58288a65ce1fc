"""A grid of characters and styles, on which charts are painted with array operations."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.style import Style

from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import PLAIN

BLANK = ord(" ")


class Cells:
    """A character and a style for each cell of a chart."""

    def __init__(self, width: int, height: int) -> None:
        self.codes = np.full((height, width), BLANK, dtype="<u4")
        self._inks = np.zeros((height, width), dtype=np.intp)
        self._styles = {PLAIN: 0}

    def copy(self) -> "Cells":
        twin = Cells(0, 0)
        twin.codes, twin._inks, twin._styles = self.codes.copy(), self._inks.copy(), dict(self._styles)
        return twin

    def paint(self, where: Any, what: str | NDArray[Any], style: Style) -> None:
        """`where` is any index into the rows and columns; `what` is a character, or code points."""
        self.codes[where] = ord(what) if isinstance(what, str) else what
        self._inks[where] = self._styles.setdefault(style, len(self._styles))

    def lines(self) -> list[Line]:
        styles = list(self._styles)
        lines = []
        # A blank takes the style before it, which makes far fewer spans and bytes for the terminal.
        inked = np.maximum.accumulate(
            np.where(self.codes == BLANK, 0, np.arange(self.codes.shape[1])), axis=1
        )
        for codes, inks in zip(self.codes, np.take_along_axis(self._inks, inked, axis=1), strict=True):
            text = codes.tobytes().decode("utf-32-le")
            cuts = [0, *(np.flatnonzero(inks[1:] != inks[:-1]) + 1).tolist(), len(text)]
            lines.append([Span(text[start:stop], styles[inks[start]]) for start, stop in pairwise(cuts)])
        return lines
