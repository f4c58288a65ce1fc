"""Shares the screen among the panels: spare room makes charts taller, and what does not fit scrolls."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from tuimon.analysis.metrics.importance import Importance
from tuimon.schema import TRAIN_AVG
from tuimon.ui.pages.overview.panels import MetricEntry, Panel

GridRow = Sequence[MetricEntry]
Partners = Mapping[str, tuple[str, ...]]  # by a train metric's key, the other splits that log it

_BORDERS = 2
_ROW_WIDTH = 70
_CARD_WIDTH, _CARD_HEIGHT, _CARD_ASPECT = 36, 6, 4.5
_GOOD_CARD_HEIGHT = 9  # from which a card says more than sparklines would
_WIDE = 116  # the width inside a panel from which any metric may get a card
_MOST_NARROW_CARDS = 2
_CARD_WEIGHT = 14
# A row's claim on height.
_WEIGHTS = {
    Importance.GOAL: 8,
    Importance.LOSS: 5,
    Importance.SCORE: 3.5,
    Importance.LOSS_PART: 2.5,
    Importance.GRADIENT: 2.5,
    Importance.OTHER: 2.2,
    Importance.DETAIL: 1.5,
    Importance.SCHEDULE: 1.2,
}
_MINOR_WEIGHT = 0.9
_LEAD_BOOST = 1.5
_LEAD_SHARE = 6  # of so many lines, one is kept for the first metric, even if others then scroll


class Arrangement(NamedTuple):
    """The panels with their cards chosen, and how many cards or sparklines stand side by side."""

    panels: tuple[Panel, ...] = ()
    cards_across: int = 1
    rows_across: int = 1

    def grid(self, panel: Panel) -> list[GridRow]:
        """Rows of cards that are about equally full, rows of sparklines, and one for each folded group."""
        grid: list[GridRow] = []
        for (card, folded), alike in groupby(panel.entries, lambda entry: (entry.card, bool(entry.members))):
            entries, across = list(alike), 1 if folded else self.rows_across
            if card:
                across = math.ceil(len(entries) / math.ceil(len(entries) / self.cards_across))
            grid += [entries[start : start + across] for start in range(0, len(entries), across)]
        return grid


def arrange(
    panels: tuple[Panel, ...], partners: Partners, width: int, height: int, *, comparing: bool
) -> Arrangement:
    """As many cards as get a good height while all else stays in view. Runs can only be overlaid in cards."""
    most_cards, most_rows = max(width // _CARD_WIDTH, 1), max(width // _ROW_WIDTH, 1)
    if comparing and height >= _CARD_HEIGHT + _BORDERS:
        carded = _with_cards(panels, {entry.key for panel in panels for entry in panel.entries}, {})
        return _best_fit(carded, width, height, _CARD_HEIGHT) or Arrangement(carded, most_cards)
    count = sum(len(panel.entries) for panel in panels)
    for chosen in _choices(panels, partners, wide=width >= _WIDE) if count <= 2 * height * most_rows else ():
        if fitting := _best_fit(_with_cards(panels, chosen, partners), width, height, _GOOD_CARD_HEIGHT):
            return fitting
    return Arrangement(panels, 1, 1 if count <= height - _BORDERS * len(panels) else most_rows)


def panels_in_view(panels: Sequence[Panel], height: int) -> int:
    least = [_least_height(panel.entries) for panel in panels]
    if sum(least) + _BORDERS * len(panels) <= height:
        return len(panels)
    return max(height // (max(*least, 2) + _BORDERS), 1)


def rows_in_view(grids: Sequence[list[GridRow]], height: int) -> list[int]:
    """How many of each panel's rows. Some lines are kept for the first metric; then the panels take turns."""
    room, counts = height - _BORDERS * len(grids), [0] * len(grids)
    lead = grids[0][0][0]
    if _deserves_room(lead) and lead.importance <= Importance.LOSS_PART and not lead.card:
        room -= room // _LEAD_SHARE
    claims = sorted(
        (_urgency(row, place), panel)
        for panel, grid in enumerate(grids)
        for place, row in enumerate(grid[: max(room, 1)])
    )
    for _, panel in claims:
        least = _least_height(grids[panel][counts[panel]])
        if room >= least or not counts[panel]:
            room -= least
            counts[panel] += 1
    return counts


def heights(rows: Sequence[GridRow], room: int, lead: MetricEntry) -> list[int]:
    """Each spare line goes to the row that is shortest for its weight."""
    tall = [_least_height(row) for row in rows]
    weights = [_weight(row) * (_LEAD_BOOST if lead in row and not lead.card else 1) for row in rows]
    for _ in range(room - sum(tall)):
        tall[max(range(len(rows)), key=lambda place: weights[place] / (tall[place] + 1))] += 1
    return tall


def _choices(panels: Sequence[Panel], partners: Partners, *, wide: bool) -> Iterator[set[str]]:
    """Sets of metrics that could have cards, the largest first. A narrow screen has one, or two pairs."""
    entries = [entry for panel in panels for entry in panel.entries if not entry.members]
    if wide:
        for least in (Importance.OTHER, Importance.LOSS_PART, Importance.SCORE, Importance.LOSS):
            yield {entry.key for entry in entries if entry.importance <= least and entry.has_curve}
    if all(_is_paired(entry, partners) for entry in entries[:_MOST_NARROW_CARDS]):
        yield {entry.key for entry in entries[:_MOST_NARROW_CARDS]}
    yield {entry.key for entry in entries[:1] if _deserves_room(entry) or _is_paired(entry, partners)}


def _deserves_room(entry: MetricEntry) -> bool:
    """As the first metric on the screen."""
    return entry.has_curve and entry.importance <= Importance.OTHER


def _is_paired(entry: MetricEntry, partners: Partners) -> bool:
    return entry.key in partners and entry.importance <= Importance.LOSS_PART


def _with_cards(panels: Sequence[Panel], chosen: set[str], partners: Partners) -> tuple[Panel, ...]:
    """A train metric's card takes in its namesakes from the other panels."""

    def carded(entry: MetricEntry) -> MetricEntry:
        if entry.key not in chosen or entry.members:
            return entry
        return entry._replace(card=True, partners=partners.get(entry.key, ()))

    marked = [[carded(entry) for entry in panel.entries] for panel in panels]
    taken = {key for entries in marked for entry in entries for key in entry.keys[1:]}
    kept = [
        sorted((it for it in entries if it.key not in taken), key=lambda it: not it.card)
        for entries in marked
    ]
    # A panel that is left with only folded groups is not worth its borders, so they follow its metrics.
    for entries, before in zip(kept, marked, strict=True):
        if len(entries) < len(before) and all(entry.members for entry in entries):
            host = next(others for others in kept if any(other.partners for other in others))
            host += [entry._replace(guest=True) for entry in entries]
            entries.clear()
    pairs = zip(panels, kept, strict=True)
    return tuple(Panel(panel.split, tuple(entries)) for panel, entries in pairs if entries)


def _best_fit(panels: tuple[Panel, ...], width: int, height: int, least: int) -> Arrangement | None:
    """The one whose cards have the best shape, of those in which everything is in view."""
    misfit = {}
    for across in range(1, max(width // _CARD_WIDTH, 1) + 1):
        arrangement = Arrangement(panels, across, max(width // _ROW_WIDTH, 1))
        rows = [row for panel in panels for row in arrangement.grid(panel)]
        cards = [row for row in rows if row[0].card]
        tall = (height - _BORDERS * len(panels) - len(rows) + len(cards)) / len(cards) if cards else 0
        if tall >= least:
            misfit[across] = abs(math.log(width / max(map(len, cards)) / tall / _CARD_ASPECT))
    return arrangement._replace(cards_across=min(misfit, key=misfit.__getitem__)) if misfit else None


def _least_height(row: GridRow) -> int:
    return _CARD_HEIGHT if row[0].card else 1


def _urgency(row: GridRow, place: int) -> tuple[bool, bool, int]:
    """Lower comes first: each panel's first row, then the rows that matter, by their place."""
    return (
        place > 0,
        row[0].importance >= Importance.DETAIL,
        (place + 1) * (2 if row[0].split == TRAIN_AVG else 1),
    )


def _weight(row: GridRow) -> float:
    entry = row[0]
    weight = 0 if entry.members else _WEIGHTS.get(entry.importance, _MINOR_WEIGHT)
    if not entry.card and not any(other.has_curve for other in row):
        weight = min(weight, _MINOR_WEIGHT)
    return _CARD_WEIGHT * weight**0.6 if entry.card else weight
