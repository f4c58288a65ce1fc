"""All that has been read from one followed file."""

import copy
import math
import time
from collections.abc import Iterable
from contextlib import suppress

from tuimon.formats.items import Format, RereadError
from tuimon.model.arrays import Floats
from tuimon.sources.messages import Chunk, Preview
from tuimon.store.tables.contents import Contents, Parsing

_MOST_ARRIVALS = 2048  # past this, the older half is thinned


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

    @property
    def outline(self) -> object:
        """What changes when the file may have come to belong to another run."""
        tracks = sum(len(contents.table.tracks) for contents in self.parsing.sections.values())
        return self.caught_up, tracks, self.contents.facts.linked_logs or ()

    def section(self, key: str) -> "LogFile":
        """The file as it is now, with one of its many runs for its contents."""
        view = copy.copy(self)
        view._section = key
        return view

    def take_preview(self, preview: Preview) -> None:
        self._note_time(preview.age, changed=self.previewed)
        self._preview = self._preview or Parsing(self.format.parser())
        with suppress(RereadError):  # the whole file is on its way
            self._preview.feed(preview.data, left=1)  # a preview is never the file's end

    def take_chunk(self, chunk: Chunk) -> None:
        if self.format.framing == "whole":
            self._replace(chunk)
        else:
            self._append(chunk)
        self.left = chunk.left
        if not chunk.left:
            self.caught_up = True
            self._preview = None

    def _append(self, chunk: Chunk) -> None:
        sections = self._whole.sections
        before = {key: (contents.batches, contents.position) for key, contents in sections.items()}
        was_written = self.written_at
        self.read += len(chunk.data)
        sections[""].table.expect(1 + chunk.left / max(self.read, 1))
        self._whole.feed(chunk.data, left=chunk.left)
        if not self.previewed and (chunk.data or not self.caught_up):
            self._note_time(chunk.age, changed=self.caught_up)
        if not (self.caught_up and was_written and self.written_at):
            return
        for key, contents in self._whole.sections.items():
            batches, position = before.get(key, (0, -math.inf))
            if contents.batches != batches:
                if not contents.arrivals and math.isfinite(position):
                    contents.arrivals.append((position, was_written))
                if len(contents.arrivals) > _MOST_ARRIVALS:
                    del contents.arrivals[1 : _MOST_ARRIVALS // 2 : 2]
                contents.arrivals.append((contents.position, self.written_at))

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


def timelines(files: Iterable[LogFile]) -> list[tuple[Floats, Floats]]:
    """The steps and times of each file that has a clock."""
    axes = (file.contents.table.progress for file in files)
    return [(axis.step, axis.time) for axis in axes if axis and axis.time is not None]
