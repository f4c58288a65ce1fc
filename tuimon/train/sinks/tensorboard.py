"""A copy of the run for TensorBoard."""

from __future__ import annotations

import math
import os
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import partial

from tuimon import schema
from tuimon.train.meters.tallies import lower_median
from tuimon.train.sinks.sink import BuiltInSink, LoggedMedia, Row, RunInfo


class TensorBoard(BuiltInSink):
    """Writes scalars as `split/name`, the epoch, media and the config to an event file in `log_dir`.

    With `medians`, train metrics are the medians over the writer's window in place of the raw values.
    """

    closing_seconds = 30.0

    def __init__(
        self,
        log_dir: str | os.PathLike[str],
        *,
        keys: str | Iterable[str] | None = None,
        every: int = 1,
        medians: bool = False,
    ) -> None:
        from tuimon.train.sinks.event_file import EventFile

        super().__init__(keys, every)
        folder = os.path.abspath(os.path.expanduser(log_dir))
        self._open = partial(EventFile, folder)
        self._medians = medians

    def start(self, run: RunInfo) -> None:
        self._windows: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=run.window))
        self._file = self._open()
        self._file.config(run.config)

    def write(self, row: Row, /) -> None:
        if self._medians and row.split == schema.TRAIN:
            row = row._replace(values={name: self._median(name, value) for name, value in row.values.items()})
        super().write(row)

    def deliver(self, row: Row) -> None:
        self._file.scalars(row.split, row.step, row.timestamp, row.values, row.epoch)

    def deliver_media(self, media: LoggedMedia) -> None:
        if media.kind == "histogram":
            self._file.histogram(media.place | media.content)
        else:
            write = getattr(self._file, media.kind)
            write(media.split, media.name, media.step, media.timestamp, media.content)

    def flush(self) -> None:
        self._file.flush()

    def finish(self) -> None:
        self._file.close()

    def _median(self, name: str, value: float) -> float:
        self._windows[name].append(value)
        return lower_median(self._windows[name]) if math.isfinite(value) else value
