"""Shares the screen among the panels: spare room makes charts taller, and what does not fit scrolls."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tuimon.analysis.ordering import importance
from tuimon.schema import TRAIN_AVG
from tuimon.ui.pages.overview.panels import Entry, Panel

_BORDERS = 2
_ROW_WIDTH = 85
_CARD_WIDTH, _CARD_HEIGHT, _CARD_ASPECT = 36, 5, 5
_CARDS_FROM = 116  # the width inside a panel from which metrics get charts with axes
_WEIGHTS = (5, 3.5, 2, 2, 1.6, 0.7)  # a metric's claim on height, by its importance


class Shape(NamedTuple):
    cards: bool  # the name above a braille chart, rather than beside a sparkline
    across: int

    @property
    def least_height(self) -> int:
        return _CARD_HEIGHT if self.cards else 1

    def grid(self, panel: Panel) -> list[Sequence[Entry]]:
        """Rows that are about equally full."""
        entries = panel.entries
        across = (
            math.ceil(len(entries) / math.ceil(len(entries) / self.across)) if self.cards else self.across
        )
        return [entries[start : start + across] for start in range(0, len(entries), across)]


def choose_shape(panels: Sequence[Panel], width: int, height: int, *, comparing: bool) -> Shape:
    """Several runs can only be overlaid in cards."""
    most, room = max(width // _CARD_WIDTH, 1), height - _BORDERS * len(panels)
    fitting = {}
    for across in range(1, most + 1) if comparing or width >= _CARDS_FROM else ():
        tall = room / sum(math.ceil(len(panel.entries) / across) for panel in panels)
        if tall >= _CARD_HEIGHT:
            fitting[across] = abs(math.log(width / across / tall / _CARD_ASPECT))
    if fitting:
        return Shape(True, min(fitting, key=fitting.__getitem__))
    if comparing and height >= _CARD_HEIGHT + _BORDERS:
        return Shape(True, most)
    in_one_column = sum(len(panel.entries) for panel in panels) <= room
    return Shape(False, 1 if in_one_column else max(width // _ROW_WIDTH, 1))


def panels_in_view(panels: Sequence[Panel], shape: Shape, height: int) -> int:
    if len(panels) * (shape.least_height + _BORDERS) <= height:
        return len(panels)
    return max(height // (max(shape.least_height, 2) + _BORDERS), 1)


def share_height(panels: Sequence[Panel], shape: Shape, height: int) -> list[list[int]]:
    """For each panel, the height of each row that is in view."""
    room, least = height - _BORDERS * len(panels), shape.least_height
    weights = [[_weight(row[0]) for row in shape.grid(panel)[: max(room, 1)]] for panel in panels]
    claims = [
        (row > 0, weight < 1, (row + 1) * (2 if panels[place].split == TRAIN_AVG else 1), place)
        for place, of_panel in enumerate(weights)
        for row, weight in enumerate(of_panel)
    ]
    heights: list[list[int]] = [[] for _ in panels]
    for *_, place in sorted(claims)[: max(room // least, len(panels))]:
        heights[place].append(least)
    rows = [(place, row) for place, of_panel in enumerate(heights) for row in range(len(of_panel))]
    evenness = 0.3 if shape.cards else 1
    for _ in range(room - least * len(rows)):
        place, row = max(rows, key=lambda at: weights[at[0]][at[1]] ** evenness / (heights[at[0]][at[1]] + 1))
        heights[place][row] += 1
    return heights


def _weight(entry: Entry) -> float:
    weight = _WEIGHTS[4 if entry.folded else importance(entry.name)]
    return min(weight, 1.5) if entry.split == TRAIN_AVG else weight
