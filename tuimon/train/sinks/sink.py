"""What a sink is, and what it is given."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Protocol

from tuimon import schema
from tuimon.text import matches
from tuimon.train.inputs.values import to_whole
from tuimon.train.meters.tallies import combined
from tuimon.train.progress import Progress

MediaKind = Literal["histogram", "image", "audio", "text"]


class Row(NamedTuple):
    """One row of a run."""

    split: str
    step: int
    epoch: float | None
    timestamp: float
    values: dict[str, float]


class Sink(Protocol):
    """Both methods are called from one thread, which is not the training thread."""

    def write(self, row: Row, /) -> None: ...

    def close(self) -> None: ...


def checked_sinks(sinks: Iterable[Sink]) -> list[Sink]:
    if not isinstance(sinks, Iterable):
        raise TypeError(f"sinks must be a list, such as [Console()]; not a {type(sinks).__name__}")
    listed = list(sinks)
    for sink in listed:
        if isinstance(sink, type) or not (hasattr(sink, "write") and hasattr(sink, "close")):
            raise TypeError(
                f"a sink is an object with write(row) and close(), such as Console(); not {sink!r}"
            )
    return listed


class LoggedMedia(NamedTuple):
    """One histogram, image, sound or text, ready to be stored."""

    kind: MediaKind
    split: str
    name: str
    step: int
    timestamp: float
    content: Any  # a histogram's fields, the bytes of a PNG or WAV file, or text

    @property
    def place(self) -> dict[str, Any]:
        return {"split": self.split, "name": self.name, "step": self.step, "timestamp": self.timestamp}

    @property
    def suffix(self) -> str:
        return "png" if self.kind == "image" else "wav"


class RunInfo(NamedTuple):
    """What a built-in sink is told of its run."""

    run_dir: str
    config: dict[str, Any]
    window: int
    progress: Progress


class BuiltInSink:
    """Chooses keys and averages steps; a subclass has only to deliver."""

    closing_seconds = 10.0

    def __init__(self, keys: str | Iterable[str] | None, every: int) -> None:
        self._globs = None if keys is None else (keys,) if isinstance(keys, str) else tuple(keys)
        self._every = to_whole(every, "every", 1)
        self._gathered: dict[str, list[float]] = {}
        self._last: Row | None = None  # the newest of the gathered rows

    def start(self, run: RunInfo) -> None:
        """Called before all else, on the sink's thread."""

    def deliver(self, row: Row) -> None:
        raise NotImplementedError

    def deliver_media(self, media: LoggedMedia) -> None:
        """Most sinks take none."""

    def flush(self) -> None:
        """Called when nothing more is waiting."""

    def finish(self) -> None:
        """Called last."""

    def write(self, row: Row, /) -> None:
        trains = row.split == schema.TRAIN
        # Only another row shows that a step is over, since a step may have several.
        if last := self._last:
            next_step = row.step if trains else last.step + 1
            if (next_step - 1) // self._every != (last.step - 1) // self._every:
                self._deliver_gathered()
        values = {name: value for name, value in row.values.items() if self._wants(row.split, name)}
        if values and trains and self._every > 1:
            for name, value in values.items():
                self._gathered.setdefault(name, []).append(value)
            self._last = row
        elif values:
            self.deliver(row._replace(values=values))

    def write_media(self, media: LoggedMedia) -> None:
        if self._wants(media.split, media.name):
            self.deliver_media(media)

    def close(self) -> None:
        try:
            self._deliver_gathered()
        finally:
            self.finish()

    def _wants(self, split: str, name: str) -> bool:
        return self._globs is None or matches(split, name, self._globs)

    def _deliver_gathered(self) -> None:
        gathered, last = self._gathered, self._last
        self._gathered, self._last = {}, None
        if last:
            means = {name: combined(values, [1] * len(values)) for name, values in gathered.items()}
            self.deliver(last._replace(values=means))
