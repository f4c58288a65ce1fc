"""The part of the x axis that a chart shows, and the cursor on it."""

from collections.abc import Sequence

import numpy as np

from tuimon.analysis.curves.value_range import Range
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.parts.charts.curves import extent

_FEWEST_POINTS = 4
_PANS_ACROSS = 3
_RECENT_SHARE, _RECENT_POINTS = 0.1, 50


class Viewport:
    """The zoom and the cursor of a chart, in units of its x axis."""

    def __init__(self) -> None:
        self.curves: Sequence[Curve] = ()  # the first is the one that the cursor follows
        self.cells = 1
        self.cursor: float | None = None
        self.span: float | None = None  # None: the whole history
        self._right: float | None = None  # None: the newest point, as it moves

    @property
    def window(self) -> Range:
        first, last = extent(self.curves)
        if self.span is None or self.span >= last - first:
            return first, last
        right = last if self._right is None else min(max(self._right, first + self.span), last)
        return right - self.span, right

    def reset(self) -> None:
        self.cursor = self.span = self._right = None

    def toggle_recent(self) -> None:
        first, last = extent(self.curves)
        recent = max((last - first) * _RECENT_SHARE, self._spacing() * _RECENT_POINTS)
        zoomed = self.span is not None
        self.reset()
        self.span = None if zoomed else min(recent, (last - first) / 2) or None

    def zoom(self, by: int, around: float | None = None) -> None:
        """In, for a positive number. The cursor's point, or else the right edge, holds still."""
        (left, right), (first, last) = self.window, extent(self.curves)
        span = max((right - left) / 2**by, self._spacing() * _FEWEST_POINTS, abs(last) * 1e-15)
        if span >= last - first:
            self.span = self._right = None
            return
        around = min(max(next(x for x in (around, self.cursor, right) if x is not None), left), right)
        self.span = span
        self._set_right(around + (right - around) * span / (right - left))

    def pan(self, by: int) -> None:
        left, right = self.window
        self._set_right(right + by * (right - left) / _PANS_ACROSS)
        left, right = self.window
        if self.cursor is not None and not left <= self.cursor <= right:
            self.cursor = None

    def x_at(self, cell: float) -> float:
        left, right = self.window
        return left + (right - left) * min(max(cell / self.cells, 0), 1)

    def go_to(self, x: float) -> None:
        left, right = self.window
        self.cursor = x
        if not left <= x <= right:
            self._set_right(x + (right - left) / 2)

    def go_to_end(self, by: int) -> None:
        self.go_to(extent(self.curves)[by > 0])

    def point_at(self, x: float) -> None:
        """Put the cursor on the point that stands out most around here."""
        half = self._cell_width() / 2
        covering = [curve for curve in self.curves if curve.x[0] - half <= x <= curve.x[-1] + half]
        for curve in (covering or self.curves)[:1]:
            start, stop = np.searchsorted(curve.x, [x - half, x + half])
            self.go_to(curve.x[_most_extreme(curve, start, stop) if stop > start else nearest_row(curve, x)])

    def step(self, by: int) -> None:
        """To the next cell that holds points, and there to the one that stands out most."""
        if self.cursor is None:
            left, right = self.window
            self.point_at(right if by < 0 else left)
            return
        left, width = self.window[0], self._cell_width()
        edge = left + (np.floor((self.cursor - left) / width) + (by > 0)) * width
        edge = max(edge, np.nextafter(self.cursor, np.inf)) if by > 0 else min(edge, self.cursor)
        for curve in self.curves:
            row = int(np.searchsorted(curve.x, edge))
            start, stop = sorted((row, int(np.searchsorted(curve.x, edge + by * width))))
            row = _most_extreme(curve, start, stop) if stop > start else row - (by < 0)
            if 0 <= row < len(curve.x):
                self.go_to(curve.x[row])
                return

    def _set_right(self, right: float) -> None:
        self._right = None if right >= extent(self.curves)[1] else right

    def _cell_width(self) -> float:
        left, right = self.window
        return (right - left) / self.cells or 1

    def _spacing(self) -> float:
        """Of the densest curve's points."""
        spacings = (
            (curve.x[-1] - curve.x[0]) / (len(curve.x) - 1) for curve in self.curves if len(curve.x) > 1
        )
        return float(min((spacing for spacing in spacings if spacing), default=0))


def nearest_row(curve: Curve, x: float) -> int:
    row = min(int(np.searchsorted(curve.x, x)), len(curve.x) - 1)
    return row - 1 if row and x - curve.x[row - 1] < curve.x[row] - x else row


def _most_extreme(curve: Curve, start: int, stop: int) -> int:
    """The first point that is not finite, or else the furthest from the rest."""
    values = curve.series.value[start:stop]
    with np.errstate(all="ignore"):
        distance = np.abs(values - values.mean())
    finite = np.isfinite(values)
    return start + int(distance.argmax() if finite.all() else finite.argmin())
