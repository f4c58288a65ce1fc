"""All that has been read from one followed file."""

import copy
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from tuimon.formats.items import (
    Batch,
    Facts,
    Format,
    Heartbeat,
    Item,
    Parser,
    Retraction,
    RunRecord,
    Section,
    Skipped,
)
from tuimon.model.ending import Ending
from tuimon.model.media import Pointer
from tuimon.model.output import OutputText
from tuimon.sources.messages import CHUNK_BYTES, Chunk, Preview
from tuimon.store.tables.table import PointTable

# Each block that is parsed costs a little for each batch and metric. In one chunk, that would rival the
# parsing itself, so a big file's chunks are parsed several at a time.
_BYTES_A_BATCH = 320 * 1024
_BYTES_A_METRIC = 2 * 1024
_MOST_BYTES_AT_ONCE = 8 * 1024 * 1024


def overlay(facts: Iterable[Facts]) -> Facts:
    """Later facts replace earlier ones, where they say something."""
    said = {name: value for layer in facts for name, value in vars(layer).items() if value is not None}
    return replace(Facts(), **said)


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
    heartbeat: Heartbeat | None = None
    skipped: int = 0
    first_skipped: str = ""
    position: float = -math.inf  # of the newest row

    @property
    def ending(self) -> Ending | None:
        """The end of its newest attempt."""
        return self.endings[-1][1] if self.endings and self.endings[-1][1].state else None

    def take(self, items: list[Item]) -> None:
        self.table.extend([item for item in items if isinstance(item, Batch)])
        for item in items:
            if isinstance(item, Batch) and item.position is not None:
                self.position = max(self.position, float(item.position[-1]))
            elif isinstance(item, Ending):
                self.endings.append((self.position, item))
            elif isinstance(item, OutputText):
                self.printed.append(item)
            elif isinstance(item, Facts):
                self.facts = overlay([self.facts, item])
            elif isinstance(item, Pointer):
                self.pointers.append(item)
            elif isinstance(item, RunRecord):
                self.records.append(item.fields)
            elif isinstance(item, Heartbeat):
                self.heartbeat = item
            elif isinstance(item, Skipped):
                self.skipped += item.count
                self.first_skipped = self.first_skipped or item.reason


class Parsing:
    """One pass of a parser over a file, and what it has given, by section."""

    def __init__(self, parser: Parser) -> None:
        self.sections = {"": Contents()}  # what comes before any section is under ""
        self._parser = parser
        self._current = self.sections[""]
        self._held: list[bytes] = []
        self._wanted_bytes = 0

    @property
    def unfinished(self) -> bool:
        return self._parser.unfinished

    @property
    def has_points(self) -> bool:
        return any(contents.table.tracks for contents in self.sections.values())

    def feed(self, data: bytes, *, left: int) -> None:
        """`left` bytes are known to follow."""
        self._held.append(data)
        if left >= CHUNK_BYTES and sum(map(len, self._held)) < self._wanted_bytes:
            return
        data, self._held = b"".join(self._held), []
        items = self._parser.feed(data)
        worth = (
            _BYTES_A_BATCH + _BYTES_A_METRIC * len(item.values) for item in items if isinstance(item, Batch)
        )
        self._wanted_bytes = min(sum(worth), _MOST_BYTES_AT_ONCE)
        self._take(items)
        if not left:
            self._take(self._parser.finish())

    def _take(self, items: list[Item]) -> None:
        for is_marker, stretch in groupby(items, lambda item: isinstance(item, (Section, Retraction))):
            if not is_marker:
                self._current.take(list(stretch))
                continue
            for marker in stretch:
                if isinstance(marker, Section):
                    self._current = self.sections.setdefault(marker.key, Contents())
                    self._current.name = marker.name
                else:
                    self._current = Contents()
                    self.sections = {"": self._current}


class LogFile:
    """A followed file: how much of it has been read, when it was written, and its contents."""

    def __init__(self, name: str, format: Format, size: int) -> None:
        self.name = name
        self.format = format
        self.read = 0
        self.left = size
        self.caught_up = False
        self.seen_at = 0.0  # when its newest bytes came
        self.written_at: float | None = None  # when they were written; both on the viewer's clock
        self.grew = False  # it changed while we watched
        self._whole = Parsing(format.parser())
        self._preview: Parsing | None = None
        self._section = ""
        self._last_data = b""

    @property
    def parsing(self) -> Parsing:
        """The preview stands in until the whole file has been read."""
        return self._preview or self._whole

    @property
    def contents(self) -> Contents:
        return self.parsing.sections[self._section]

    @property
    def previewed(self) -> bool:
        return self._preview is not None

    def section(self, key: str) -> "LogFile":
        """The file as it is now, with one of its many runs for its contents."""
        view = copy.copy(self)
        view._section = key
        return view

    def take_preview(self, preview: Preview) -> None:
        self._note_time(preview.age, changed=self.previewed)
        self._preview = self._preview or Parsing(self.format.parser())
        self._preview.feed(preview.data, left=1)  # it is never the file's end

    def take_chunk(self, chunk: Chunk) -> None:
        if self.format.framing == "whole":
            self._replace(chunk)
        else:
            self.read += len(chunk.data)
            self._whole.sections[""].table.expect(1 + chunk.left / max(self.read, 1))
            self._whole.feed(chunk.data, left=chunk.left)
            if not self.previewed and (chunk.data or not self.caught_up):
                self._note_time(chunk.age, changed=self.caught_up)
        self.left = chunk.left
        if not chunk.left:
            self.caught_up = True
            self._preview = None

    def _replace(self, chunk: Chunk) -> None:
        if self.caught_up and chunk.data == self._last_data:
            return
        self._note_time(chunk.age, changed=self.caught_up)
        self._last_data, self.read = chunk.data, len(chunk.data)
        parsing = Parsing(self.format.parser())
        parsing.feed(chunk.data, left=0)
        contents = parsing.sections[""]
        # A file caught half written must not blank what its last version showed.
        if parsing.has_points or contents.heartbeat or not self._whole.has_points:
            contents.heartbeat = contents.heartbeat or self.contents.heartbeat
            self._whole = parsing

    def _note_time(self, age: float, *, changed: bool) -> None:
        now = time.time()
        # A change is no older than our last look, whatever a file server's clock says.
        believable = age >= 0 and not (changed and age > now - self.seen_at)
        self.written_at = now - age if believable else now
        self.seen_at = now
        self.grew |= changed
