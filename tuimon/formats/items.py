"""What parsers give the store."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from tuimon.model.arrays import Floats
from tuimon.model.hardware import Gpu
from tuimon.model.media import Pointer
from tuimon.model.run import Pass
from tuimon.model.state import State
from tuimon.sources.messages import Framing


@dataclass(frozen=True)
class Batch:
    """Points of the metrics that were logged in the very same rows. All arrays have one length, above 0.

    Sparse keys make several batches. Each metric's points come in logged order. With no values, a batch
    only says that training has reached its steps.
    """

    split: str
    step: Floats  # finite
    values: Mapping[str, Floats]
    time: Floats | None = None  # NaN in a row that has none; likewise epoch
    epoch: Floats | None = None
    # Each row's rising place in its file, to cut other tools' logs at a restart. Format 1 has no need of it.
    position: Floats | None = None
    own_steps: bool = False  # counted in another unit than the run's, so no use for progress or restarts


@dataclass(frozen=True)
class Facts:
    """What a file says about its run. None says nothing, and a later value replaces an earlier one."""

    total_steps: int | None = None  # 0: the log counts epochs, so a config's total of steps does not apply
    epochs: int | None = None
    steps_per_epoch: int | None = None
    steps_are_epochs: bool | None = None
    counts_from_zero: bool | None = None  # left out: only if the first train row is at step 0
    relative_clock: bool | None = None  # times are seconds since the start, not Unix time
    config: Mapping[str, Any] | None = None
    end_state: State | None = None
    error: str | None = None
    dropped_rows: int | None = None
    remaining_seconds: float | None = None  # the trainer's own estimate in its newest row; 0 in its last
    # The rest come from format 1's start record.
    process: Mapping[str, Any] | None = None  # as `tuimon.host.processes.identity` gives it
    role: str | None = None
    resume_step: int | None = None


@dataclass(frozen=True)
class Skipped:
    """Lines or records that could not be read."""

    count: int
    reason: str  # for the first of them: "line 12 is not JSON"


@dataclass(frozen=True)
class Heartbeat:
    """One version of live.json."""

    timestamp: float | None = None  # by the writer's clock
    passes: tuple[Pass, ...] = ()  # outermost first
    gpus: tuple[Gpu, ...] = ()
    dropped_rows: int = 0
    batch_timestamp: float | None = None  # when a tracked pass last moved, by the writer's clock
    step: int | None = None
    write_error: str | None = None


@dataclass(frozen=True)
class RunRecord:
    """A record of format 1 that has its meaning only together with those of the run's other folders."""

    fields: Mapping[str, Any]


@dataclass(frozen=True)
class Section:
    """In a file that holds many runs: the items that follow are of this run. It may come up again."""

    key: str  # steady as the file grows
    name: str


Item = Batch | Facts | Pointer | Skipped | Heartbeat | Section | RunRecord


CONFIG = "config"  # the name of the format of a file of settings


class RefusedError(Exception):
    """The file cannot be read at all; the text says why, and what to do."""


class RereadError(Exception):
    """The line that `finish` took for whole has grown: read the file again with a new parser."""


class Parser(Protocol):
    """Turns one file's bytes into items, and keeps what it needs of those before."""

    def feed(self, data: bytes) -> list[Item]:
        """Take the next bytes, cut anywhere. A "whole" file comes in one call, to a new parser each time."""

    def finish(self) -> list[Item]:
        """The file ends here for now. Take a last line with no line end, if it reads as a whole row."""

    @property
    def unfinished(self) -> bool:
        """Part of a line or record is waiting for its rest."""


@dataclass(frozen=True)
class Format:
    """How to read one file."""

    name: str  # "tuimon", "tensorboard", "detectron2", "csv", ...; or CONFIG
    framing: Framing
    parser: Callable[[], Parser]
