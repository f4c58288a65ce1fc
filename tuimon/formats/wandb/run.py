"""The records of one run as items: its history, settings, output and end."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tuimon.formats.config import settings
from tuimon.formats.dialects.dialect import Plan
from tuimon.formats.items import Facts, Item
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.parsing.protobuf import text
from tuimon.formats.parsing.rows import Fields
from tuimon.formats.tool import numbers_in
from tuimon.formats.trackers.axis import TRACKER_TIME
from tuimon.formats.trackers.logged_rows import LoggedRows
from tuimon.formats.wandb import messages
from tuimon.formats.wandb.console import ConsoleOutput
from tuimon.formats.wandb.history import HistoryReader, unfold
from tuimon.formats.wandb.records import BLOCK_BYTES
from tuimon.model.media import MediaKind
from tuimon.model.series import Direction

_MEDIA: dict[str, MediaKind] = {
    **dict.fromkeys(("image-file", "images/separated"), "image"),
    **dict.fromkeys(("audio-file", "audio"), "audio"),
    **dict.fromkeys(("html-file", "html", "table-file"), "text"),
    "histogram": "histogram",
}
_GOALS: dict[int, Direction] = {1: "min", 2: "max"}
_FLUSH_SECONDS = 15.0
_FLUSHES_ON_TIME = [0, 32]  # from this version on; an older client may wait until a block is full


class RunReader:
    """Reads one file's records with one key for the step, and gathers what they say of the run."""

    def __init__(self, plan: Plan, step_key: str) -> None:
        self._plan = plan
        self._faults = Faults()
        self._history = HistoryReader(self._faults)
        self._rows = LoggedRows(plan, step_key, _MEDIA, "files", self._faults)
        self._console = ConsoleOutput()
        self._config: Fields = {}
        self._directions: dict[str, Direction] = {}
        self._is_preempted = False
        self._began: float | None = None  # known only of a client that flushes by the block

    def read(self, records: list[bytes], file_length: int) -> Iterator[Item]:
        merged = messages.merged(records, self._faults)
        yield from self._settings(merged)
        rows, dicts = self._history.read(merged.histories[:])
        yield from self._rows.read(rows, dicts)
        if self._began and (times := rows.numbers(TRACKER_TIME)) is not None and times[-1] > self._began:
            block_seconds = (times[-1] - self._began) * BLOCK_BYTES / max(file_length, BLOCK_BYTES)
            yield Facts(flush_seconds=max(float(block_seconds), _FLUSH_SECONDS))
        if pieces := [*merged.lines, *merged.pieces]:
            printed_at = np.array([piece.time.seconds + piece.time.nanos / 1e9 for piece in pieces])
            yield from self._console.read(pieces, self._rows.steps_at(printed_at))
        self._is_preempted |= bool(merged.preemptions)
        for exit in merged.exits:
            if not exit.goes_on:  # one process of several that share the run
                yield self._console.ending(exit.code, is_preempted=self._is_preempted)
        yield from self._faults.take()

    def _settings(self, merged: Any) -> Iterator[Facts]:
        for run in merged.runs:
            version = numbers_in(text(run.telemetry.client_version))
            self._began = self._began or (run.start.seconds if version < _FLUSHES_ON_TIME else None)
            yield Facts(name=text(run.name) or None, flush_seconds=_FLUSH_SECONDS, tells_end=True)
        if configs := [*(run.config for run in merged.runs), *merged.configs]:
            for config in configs:
                unfold(config.updated, self._config, self._faults)
                for item in config.removed:
                    self._config.pop("/".join(messages.path_of(item)), None)
            self._config.pop("_wandb", None)  # the client's own notes
            yield settings.facts_of(self._config)
        if merged.metrics:
            self._directions.update(filter(None, map(self._direction, merged.metrics)))
            yield Facts(directions=dict(self._directions))

    def _direction(self, metric: Any) -> tuple[str, Direction] | None:
        """From `define_metric`'s goal, or else from a summary that keeps one end only."""
        summary = metric.summary
        kept: Direction | None = None if summary.min == summary.max else "min" if summary.min else "max"
        direction = _GOALS.get(metric.goal, kept)
        split, name, _ = self._plan.dialect.meaning(text(metric.name or metric.glob))
        return direction and (f"{split or '*'}/{name}", direction)
