"""The files that one source has told of: the format of each, and what has been read of those followed."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tuimon.formats import unread
from tuimon.formats.items import CONFIG, Format
from tuimon.formats.registry import LOOKED_FOR, detect, tools, why_not
from tuimon.schema import RUN_FILE
from tuimon.sources.messages import Follow, Found
from tuimon.store.grouping.files import FileSummary
from tuimon.store.grouping.run_names import RunNames
from tuimon.store.options import Options
from tuimon.store.tables.log_file import LogFile


class _Detected(NamedTuple):
    format: Format
    size: int
    written_at: float


class FoundFiles:
    """What is known of each file, by its absolute name."""

    def __init__(self, names: RunNames, options: Options) -> None:
        self.followed: dict[str, LogFile] = {}
        self.refused: set[str] = set()
        self.heads: dict[str, bytes] = {}  # to say why a named file, a table or a known kind is no run
        self._names = names
        self._options = options
        self._detected: dict[str, _Detected] = {}

    def add(self, found: Found) -> bool:
        """Whether it is in a format that is read."""
        format = detect(found.name, found.data, self._options.step_key, self._options.pattern)
        if format:
            self._detected[found.name] = _Detected(format, found.size, time.time() - found.age)
        is_first_table = found.name.endswith((".csv", ".tsv", ".jsonl")) and not self.heads
        is_telling = not format and (is_first_table or unread.kind_of(found.name, found.data))
        if found.name in self._names.roots or is_telling:
            self.heads[found.name] = found.data
        return format is not None

    def forget(self, name: str) -> None:
        for known in (self._detected, self.followed, self.heads):
            known.pop(name, None)
        self.refused.discard(name)

    def follow(self, name: str) -> Follow:
        """Make room for its contents, and give the request for them."""
        format, size, _ = self._detected[name]
        self.followed[name] = LogFile(name, format, size)
        return Follow(name, format.framing, self._options.preview, format.queries)

    def formats(self) -> dict[str, str]:
        """Of those that can be read. Without its start record, a writer's other files cannot."""
        return {
            name: file.format.name
            for name, file in self._detected.items()
            if name not in self.refused and f"{name.rpartition('/')[0]}/{RUN_FILE}" not in self.refused
        }

    def summary(self, name: str) -> FileSummary:
        written_at, file = self._detected[name].written_at, self.followed.get(name)
        if file is None:
            return FileSummary(written_at)
        progress = file.contents.table.progress
        metrics = (key for contents in file.parsing.sections.values() for key in contents.table.keys)
        return FileSummary(
            written_at,
            frozenset(metrics) if file.caught_up else None,
            has_clock=progress is not None and progress.time is not None,
            steps=(float(progress.step[0]), progress.top, len(progress)) if progress else (0, 0, 0),
            linked=file.contents.facts.linked_logs or (),
        )

    def includes(self, local: Path) -> bool:
        return local.exists() and any(
            os.path.exists(name) and local.samefile(name) for name in self._detected
        )

    def why_no_run(self, given: str) -> str:
        """`given` is the PATH as the user typed it."""
        for name, head in self.heads.items():
            return f"{given if name in self._names.roots else self._names.path(name)}: {why_not(name, head)}"
        return f"{given}: no training logs here; looked for {LOOKED_FOR}"

    def explain(self) -> Iterator[str]:
        """How each log was read, under its name."""
        for name, file in sorted(self.followed.items()):
            if file.format.name != CONFIG and (lines := file.parsing.parser.explain()):
                yield f"{self._names.path(name)}: read as {file.format.name}"
                yield from (f"  {line}" for line in lines)


def needs_summary(format: str) -> bool:
    """Whether what a file holds can change the run that it belongs to."""
    return format == "command" or (format != CONFIG and not tools()[format].layout.self_contained)
