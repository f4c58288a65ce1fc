"""What a parser has given of one file, by run."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from tuimon.formats.items import (
    Batch,
    Facts,
    Heartbeat,
    Item,
    LoneBar,
    Parser,
    Remark,
    Retraction,
    RunRecord,
    Section,
    Skipped,
)
from tuimon.model.ending import Ending
from tuimon.model.media import Pointer
from tuimon.model.output import OutputText
from tuimon.sources.messages import CHUNK_BYTES
from tuimon.store.tables.table import PointTable

# Each block that is parsed costs a little for each batch and metric. In one chunk, that would rival the
# parsing itself, so a big file's chunks are parsed several at a time.
_BYTES_A_BATCH = 320 * 1024
_BYTES_A_METRIC = 2 * 1024
_MOST_BYTES_AT_ONCE = 8 * 1024 * 1024


def overlay(facts: Iterable[Facts]) -> Facts:
    """Later facts replace earlier ones, where they say something."""
    known = Facts()
    for layer in facts:
        known = Facts._make([old if new is None else new for old, new in zip(known, layer, strict=True)])
    return known


@dataclass
class Contents:
    """What a file holds of one run."""

    name: str = ""  # of the run, in a file that holds many
    table: PointTable = field(default_factory=PointTable)
    facts: Facts = field(default_factory=Facts)
    pointers: list[Pointer] = field(default_factory=list)
    records: list[Mapping[str, Any]] = field(default_factory=list)
    printed: list[OutputText] = field(default_factory=list)
    endings: list[tuple[float, Ending]] = field(default_factory=list)  # each after the row at this position
    remarks: dict[str, None] = field(default_factory=dict)  # each once, in order
    heartbeat: Heartbeat | None = None
    bar: LoneBar | None = None
    skipped: int = 0
    first_skipped: str = ""
    position: float = -math.inf  # of the newest row
    batches: int = 0
    # When rows came while we watched: the position of the newest, and the instant on the viewer's clock.
    arrivals: list[tuple[float, float]] = field(default_factory=list)

    @property
    def ending(self) -> Ending | None:
        """The end of its newest attempt."""
        return self.endings[-1][1] if self.endings and self.endings[-1][1].state else None

    @property
    def warnings(self) -> list[str]:
        others = f" (and {self.skipped - 1:,} more skipped)" if self.skipped > 1 else "; skipped"
        return [self.first_skipped + others, *self.remarks] if self.skipped else list(self.remarks)

    def take(self, items: list[Item]) -> None:
        batches = [item for item in items if isinstance(item, Batch)]
        self.table.extend(batches)
        self.batches += len(batches)
        for item in items:
            if isinstance(item, Batch) and item.position is not None:
                self.position = max(self.position, float(item.position[-1]))
            elif isinstance(item, Ending):
                self.endings.append((self.position, item))
            elif isinstance(item, OutputText):
                self.printed.append(item)
            elif isinstance(item, Remark):
                self.remarks[item.text] = None
            elif isinstance(item, Facts):
                self.facts = overlay([self.facts, item])
            elif isinstance(item, Pointer):
                self.pointers.append(item)
            elif isinstance(item, RunRecord):
                self.records.append(item.fields)
            elif isinstance(item, Heartbeat):
                self.heartbeat = item
            elif isinstance(item, LoneBar):
                self.bar = item
            elif isinstance(item, Skipped):
                self.skipped += item.count
                self.first_skipped = self.first_skipped or item.reason


class Parsing:
    """One pass of a parser over a file, and what it has given, by section."""

    def __init__(self, parser: Parser) -> None:
        self.sections = {"": Contents()}  # what comes before any section is under ""
        self.parser = parser
        self._current = self.sections[""]
        self._held: list[bytes] = []
        self._wanted_bytes = 0

    @property
    def has_points(self) -> bool:
        return any(contents.table.tracks for contents in self.sections.values())

    def feed(self, data: bytes, *, left: int) -> None:
        """`left` bytes are known to follow."""
        self._held.append(data)
        if left >= CHUNK_BYTES and sum(map(len, self._held)) < self._wanted_bytes:
            return
        data, self._held = b"".join(self._held), []
        items = self.parser.feed(data)
        worth = (
            _BYTES_A_BATCH + _BYTES_A_METRIC * len(item.values) for item in items if isinstance(item, Batch)
        )
        self._wanted_bytes = min(sum(worth), _MOST_BYTES_AT_ONCE)
        self._take(items)
        if not left:
            self._take(self.parser.finish())

    def _take(self, items: list[Item]) -> None:
        for marker, stretch in groupby(items, lambda item: isinstance(item, (Section, Retraction)) and item):
            if isinstance(marker, Section):
                self._current = self.sections.setdefault(marker.key, Contents())
                self._current.name = marker.name
            elif isinstance(marker, Retraction):
                self._current = Contents()
                self.sections = {"": self._current}
            else:
                self._current.take(list(stretch))
