"""All that has been read from one followed file."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tuimon.formats.items import Batch, Facts, Format, Heartbeat, Item, Parser, Skipped
from tuimon.model.media import Pointer
from tuimon.sources.messages import Chunk, Preview
from tuimon.store.tables.table import PointTable


def overlay(facts: Iterable[Facts]) -> Facts:
    """Later facts replace earlier ones, where they say something."""
    said = {name: value for one in facts for name, value in vars(one).items() if value is not None}
    return replace(Facts(), **said)


@dataclass
class Contents:
    parser: Parser
    table: PointTable = field(default_factory=PointTable)
    facts: Facts = field(default_factory=Facts)
    pointers: list[Pointer] = field(default_factory=list)
    heartbeat: Heartbeat | None = None
    skipped: int = 0
    first_skipped: str = ""

    def feed(self, data: bytes, *, last: bool) -> None:
        self._take(self.parser.feed(data))
        if last:
            self._take(self.parser.finish())

    def _take(self, items: list[Item]) -> None:
        self.table.extend([item for item in items if isinstance(item, Batch)])
        for item in items:
            if isinstance(item, Facts):
                self.facts = overlay([self.facts, item])
            elif isinstance(item, Pointer):
                self.pointers.append(item)
            elif isinstance(item, Heartbeat):
                self.heartbeat = item
            elif isinstance(item, Skipped):
                self.skipped += item.count
                self.first_skipped = self.first_skipped or item.reason


class LogFile:
    def __init__(self, name: str, format: Format, size: int) -> None:
        self.name = name
        self.format = format
        self.read = 0
        self.left = size
        self.caught_up = False
        self.seen_at = 0.0  # when its newest bytes came
        self.written_at: float | None = None  # when they were written; both on the viewer's clock
        self.grew = False  # it changed while we watched
        self._whole = Contents(format.parser())
        self._preview: Contents | None = None
        self._last_data = b""

    @property
    def contents(self) -> Contents:
        """The preview stands in until the whole file has been read."""
        return self._preview or self._whole

    @property
    def previewed(self) -> bool:
        return self._preview is not None

    def take_preview(self, preview: Preview) -> None:
        self._note_time(preview.age, changed=self.previewed)
        self._preview = self._preview or Contents(self.format.parser())
        self._preview.feed(preview.data, last=False)

    def take_chunk(self, chunk: Chunk) -> None:
        if self.format.framing == "whole":
            self._replace(chunk)
        else:
            self.read += len(chunk.data)
            self._whole.table.expect(1 + chunk.left / max(self.read, 1))
            self._whole.feed(chunk.data, last=not chunk.left)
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
        contents = Contents(self.format.parser())
        contents.feed(chunk.data, last=True)
        # A file caught half written must not blank what its last version showed.
        if contents.table.tracks or contents.heartbeat or not self._whole.table.tracks:
            contents.heartbeat = contents.heartbeat or self._whole.heartbeat
            self._whole = contents

    def _note_time(self, age: float, *, changed: bool) -> None:
        now = time.time()
        # A change is no older than our last look, whatever a file server's clock says.
        believable = age >= 0 and not (changed and age > now - self.seen_at)
        self.written_at = now - age if believable else now
        self.seen_at = now
        self.grew |= changed
