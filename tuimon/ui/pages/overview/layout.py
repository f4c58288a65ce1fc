"""Shares the screen among the panels: spare room makes charts taller, and what does not fit scrolls."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tuimon.analysis.metrics.importance import importance
from tuimon.schema import TRAIN_AVG
from tuimon.ui.pages.overview.panels import MetricEntry, Panel

GridRow = Sequence[MetricEntry]

_BORDERS = 2
_ROW_WIDTH = 85
_CARD_WIDTH, _CARD_HEIGHT, _CARD_ASPECT = 36, 6, 4.5
_CARDS_FROM = 116  # the width inside a panel from which metrics get charts with axes
_WEIGHTS = (5, 5, 3.5, 2.5, 2.5, 2.2, 2.2, 2.2, 0.9, 0.9, 0.9)  # a claim on height, by importance


class Arrangement(NamedTuple):
    """How the metrics stand in every panel."""

    cards: bool  # the name above a braille chart, rather than beside a sparkline
    across: int

    def least_height(self, row: GridRow) -> int:
        return _CARD_HEIGHT if self.cards and not row[0].members else 1

    def grid(self, panel: Panel) -> list[GridRow]:
        """Rows that are about equally full, and then one for each folded group."""
        metrics = [entry for entry in panel.entries if not entry.members]
        across = self.across
        if self.cards and metrics:
            across = math.ceil(len(metrics) / math.ceil(len(metrics) / across))
        rows = [metrics[start : start + across] for start in range(0, len(metrics), across)]
        return [*rows, *([entry] for entry in panel.entries[len(metrics) :])]


def arrange(panels: Sequence[Panel], width: int, height: int, *, comparing: bool) -> Arrangement:
    """Several runs can only be overlaid in cards."""
    most, room = max(width // _CARD_WIDTH, 1), height - _BORDERS * len(panels)
    metrics = [sum(not entry.members for entry in panel.entries) for panel in panels]
    entries = sum(len(panel.entries) for panel in panels)
    misfit = {}
    for across in range(1, most + 1) if any(metrics) and (comparing or width >= _CARDS_FROM) else ():
        tall = (room - entries + sum(metrics)) / sum(math.ceil(count / across) for count in metrics)
        if tall >= _CARD_HEIGHT:
            misfit[across] = abs(math.log(width / across / tall / _CARD_ASPECT))
    if misfit:
        return Arrangement(True, min(misfit, key=misfit.__getitem__))
    if comparing and height >= _CARD_HEIGHT + _BORDERS:
        return Arrangement(True, most)
    return Arrangement(False, 1 if entries <= room else max(width // _ROW_WIDTH, 1))


def panels_in_view(panels: Sequence[Panel], arrangement: Arrangement, height: int) -> int:
    if len(panels) * ((_CARD_HEIGHT if arrangement.cards else 1) + _BORDERS) <= height:
        return len(panels)
    return max(height // ((_CARD_HEIGHT if arrangement.cards else 2) + _BORDERS), 1)


def rows_in_view(grids: Sequence[list[GridRow]], arrangement: Arrangement, height: int) -> list[int]:
    """How many of each panel's rows. The panels take turns."""
    room, counts = height - _BORDERS * len(grids), [0] * len(grids)
    claims = sorted(
        (_urgency(row, place), panel)
        for panel, grid in enumerate(grids)
        for place, row in enumerate(grid[: max(room, 1)])
    )
    for _, panel in claims:
        grid = grids[panel]
        if counts[panel] and room < arrangement.least_height(grid[counts[panel]]):
            continue
        room -= arrangement.least_height(grid[counts[panel]])
        counts[panel] += 1
    return counts


def heights(rows: Sequence[GridRow], arrangement: Arrangement, room: int) -> list[int]:
    """Each spare line goes to the row that is shortest for its weight."""
    tall = [arrangement.least_height(row) for row in rows]
    weights = [_weight(row) ** (0.3 if arrangement.cards else 1) for row in rows]
    for _ in range(room - sum(tall)):
        tall[max(range(len(rows)), key=lambda place: weights[place] / (tall[place] + 1))] += 1
    return tall


def _urgency(row: GridRow, place: int) -> tuple[bool, bool, int]:
    """Lower comes first: each panel's first row, then the rows that matter, by their place."""
    return place > 0, _weight(row) < 1, (place + 1) * (2 if row[0].split == TRAIN_AVG else 1)


def _weight(row: GridRow) -> float:
    entry = row[0]
    weight = 0 if entry.members else _WEIGHTS[importance(entry.name)]
    return min(weight, 2) if entry.split == TRAIN_AVG else weight
