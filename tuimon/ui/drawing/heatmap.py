"""Histograms over time: steps across, values up, and darker where there are more of them."""

from collections.abc import Sequence

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.curves.value_range import robust_range
from tuimon.analysis.metrics.layers import shares
from tuimon.model.media import Histogram
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.cells import Cells
from tuimon.ui.drawing.line import Line, Span
from tuimon.ui.drawing.palette import BOLD, FAINT, MUTED, ink

SHADES = " ░▒▓█"

_GUTTER = 8
_DEVIATIONS = 3.5  # on each side of a record's mean, which the scale holds
_FAINTEST = 0.15  # of a shade; less is left blank


def heatmap(records: Sequence[Histogram], chosen: int, colour: str, width: int, height: int) -> list[Line]:
    """The lowest row points at the chosen record."""
    columns, bins = width - _GUTTER - 1, height - 1
    if columns < 1 or bins < 1:
        return []
    of_column = np.round(np.linspace(0, len(records) - 1, columns)).astype(np.intp)
    drawn = {place: records[place] for place in set(of_column.tolist())}
    low, high = _scale(list(drawn.values()))
    densities = {place: shares(record, (low, high), bins)[::-1] for place, record in drawn.items()}
    grid = np.column_stack([densities[place] for place in of_column])
    darkness = np.sqrt(grid.clip(0) / np.maximum(grid.max(0), 1e-12))
    levels = np.ceil(darkness * 4 - _FAINTEST).clip(0, 4).astype(np.intp)
    cells = Cells(columns, height)
    cells.paint(slice(bins), np.array([ord(shade) for shade in SHADES])[levels], ink(colour))
    cells.paint(bins, "─", FAINT)
    cells.paint((0, np.array([records[place].nonfinite > 0 for place in of_column])), "×", palette.BAD + BOLD)
    cells.paint((bins, round(max(chosen, 0) / max(len(records) - 1, 1) * (columns - 1))), "▲", BOLD)
    labels = {bins - 1: humanize.number(low), 0: humanize.number(high)}
    return [
        [Span(labels.get(row, "").rjust(_GUTTER), MUTED), Span("╰" if row == bins else "│", FAINT), *line]
        for row, line in enumerate(cells.lines())
    ]


def _scale(records: Sequence[Histogram]) -> tuple[float, float]:
    """Most of the values of most of the records, so that a blow-up does not flatten the time before."""
    lows = robust_range(
        np.array([max(record.min, record.mean - _DEVIATIONS * record.std) for record in records]), 1
    )
    highs = robust_range(
        np.array([min(record.max, record.mean + _DEVIATIONS * record.std) for record in records]), 1
    )
    low, high = max(lows[0], -1e300) if lows else 0, min(highs[1], 1e300) if highs else 0
    return (low, high) if high > low else (low - (abs(low) or 1), low + (abs(low) or 1))
