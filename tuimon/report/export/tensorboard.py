"""`tuimon export --to tensorboard`: what the TensorBoard sink would have written."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from heapq import merge
from itertools import repeat
from pathlib import Path

from tuimon.formats.items import RefusedError
from tuimon.model.media import Histogram, Image, Text
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report.streams import complain
from tuimon.store.loader import Loader
from tuimon.store.on_demand.media import MediaReader
from tuimon.train.sinks.event_file import EventFile
from tuimon.train.sinks.sink import Row

_ROWS_AT_ONCE = 10_000


def write_events(loader: Loader, runs: Sequence[Run], folder: Path) -> None:
    """Write the runs as event files. Several get a folder each."""
    folders = [folder / _inside(run.name) if len(runs) > 1 else folder for run in runs]
    for taken in folders:
        if any(taken.glob("*tfevents*")):
            raise FileExistsError(f"{taken} holds event files already, and TensorBoard would mix the two")
    for run, run_folder in zip(runs, folders, strict=True):
        with closing(EventFile(run_folder)) as file:
            file.config(run.config)
            for row in merge(*(_rows(group) for group in _logged_together(run)), key=lambda row: row.step):
                file.scalars(row.split, row.step, row.timestamp, row.values, row.epoch)
            _copy_media(loader, run, file)


def _inside(name: str) -> Path:
    return Path(*(re.sub(r"^\.+$|\0", "_", part) for part in name.split("/") if part))


def _logged_together(run: Run) -> list[list[Series]]:
    groups: dict[tuple[str, int], list[Series]] = {}
    for series in run.shown.values():
        groups.setdefault((series.split, id(series.step)), []).append(series)
    return list(groups.values())


def _rows(group: list[Series]) -> Iterator[Row]:
    first, names = group[0], [series.name for series in group]
    for start in range(0, len(first), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        times = repeat(math.nan) if first.time is None else first.time[rows].tolist()
        epochs = repeat(None) if first.epoch is None else first.epoch[rows].tolist()
        steps, columns = first.step[rows].tolist(), [series.value[rows].tolist() for series in group]
        for step, time, epoch, *values in zip(steps, times, epochs, *columns, strict=False):
            yield Row(first.split, step, epoch, time, dict(zip(names, values, strict=True)))


def _copy_media(loader: Loader, run: Run, file: EventFile) -> None:
    for media in run.media:
        for piece in MediaReader(loader, run).read([media]):
            if isinstance(piece, RefusedError):
                complain(f"{run.path}: {piece}")
            elif isinstance(piece, Histogram):
                file.histogram(vars(piece) | {"timestamp": piece.time})
            elif isinstance(piece, Text):
                file.text(piece.split, piece.name, piece.step, media.pointer.time, piece.text)
            else:
                write = file.image if isinstance(piece, Image) else file.audio
                write(piece.split, piece.name, piece.step, media.pointer.time, piece.data)
