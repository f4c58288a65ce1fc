"""What parsers give the store."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from tuimon.model.arrays import Floats
from tuimon.model.ending import Ending
from tuimon.model.hardware import Gpu
from tuimon.model.launch import Launch
from tuimon.model.media import Pointer
from tuimon.model.output import OutputText
from tuimon.model.resources import Resources
from tuimon.model.run import Pass
from tuimon.model.series import Direction
from tuimon.model.stacks import RankStacks
from tuimon.sources.messages import Framing


class Batch(NamedTuple):
    """Points of the metrics that were logged in the very same rows. All arrays have one length, above 0.

    Sparse keys make several batches. Each metric's points come in logged order. With no values, a batch
    only says that training has reached its steps.
    """

    split: str
    step: Floats  # finite
    values: Mapping[str, Floats]
    time: Floats | None = None  # NaN in a row that has none; likewise epoch
    epoch: Floats | None = None
    # Each row's rising place in its file, to cut other tools' logs at a restart. In a console log, its byte.
    position: Floats | None = None
    own_steps: bool = False  # counted in another unit than the run's, so no use for progress or restarts


class Facts(NamedTuple):
    """What a file says about its run. None says nothing, and a later value replaces an earlier one."""

    total_steps: int | None = None  # 0: the log counts epochs, so a config's total of steps does not apply
    epochs: int | None = None
    steps_per_epoch: int | None = None
    steps_are_epochs: bool | None = None
    counts_from_zero: bool | None = None  # left out: only if the first train row is at step 0
    relative_clock: bool | None = None  # times are seconds since the start, not Unix time
    config: Mapping[str, Any] | None = None
    name: str | None = None  # of the run, as its tool gives it
    directions: Mapping[str, Direction] | None = None  # by "split/name" or a glob
    total_seconds: float | None = None  # of a run that trains for a time
    flush_seconds: float | None = None  # how late the tool may write a row
    sparse: bool | None = None  # rows appear only at checkpoints, so a silence near the total is no end
    is_job: bool | None = None  # the text is surely a job's output, and so a run even with no points
    dropped_rows: int | None = None
    remaining_seconds: float | None = None  # the trainer's own estimate; 0 in its last row; inf withdraws it
    deleted: bool | None = None  # the user has deleted the run in its tracker
    tells_end: bool | None = None  # the tool records its own end, so reaching the total is none
    clock_lacks_zone: bool | None = None  # so its dates may be hours off
    linked_logs: tuple[str, ...] | None = None  # what `tuimon run` has linked into the run's folder
    earlier_endings: tuple[tuple[float, Ending], ...] | None = None  # each after the row at that position
    # The rest come from format 1's start record.
    process: Mapping[str, Any] | None = None  # as `tuimon.host.processes.identity` gives it
    role: str | None = None
    resume_step: int | None = None
    stdout: str | None = None  # the file that the script prints to
    stderr: str | None = None  # if that is another
    output_offset: int | None = None  # where in its output a start under `tuimon run` begins
    world_size: int | None = None
    rank: int | None = None
    started: float | None = None  # when the record was written
    process_began: float | None = None
    launch: Launch | None = None
    resources: Resources | None = None
    slurm: Mapping[str, Any] | None = None  # as `tuimon.host.slurm.current_job` gives it


@dataclass(frozen=True)
class Skipped:
    """Lines or records that could not be read."""

    count: int
    reason: str  # for the first of them: "line 12 is not JSON"


class Remark(NamedTuple):
    """Something that the user should know of a file, though it cost no line."""

    text: str


class Heartbeat(NamedTuple):
    """One version of live.json."""

    timestamp: float | None = None  # by the writer's clock
    passes: tuple[Pass, ...] = ()  # outermost first
    gpus: tuple[Gpu, ...] = ()
    dropped_rows: int = 0
    batch_timestamp: float | None = None  # when a tracked pass last moved, by the writer's clock
    step: int | None = None
    write_error: str | None = None
    stacks: RankStacks | None = None
    commit: str | None = None
    dirty: bool | None = None
    cgroup: str | None = None
    oom_kills: int | None = None  # in that cgroup
    first_oom_kills: int | None = None  # when the writer began


class LoneBar(NamedTuple):
    """A progress bar in a printed file with no points, whose lines went to another file."""

    total: int
    step: Floats  # rising
    elapsed: Floats  # seconds, at each step
    trained: Floats  # the steps at which a line of training was printed
    evaluated: Floats  # and one of an evaluation


class RunRecord(NamedTuple):
    """A record of format 1 that has its meaning only together with those of the run's other folders."""

    fields: Mapping[str, Any]


class Section(NamedTuple):
    """In a file that holds many runs: the items that follow are of this run. It may come up again."""

    key: str  # steady as the file grows
    name: str


class Retraction:
    """Withdraws all that the parser has given. It has learnt better, and gives it again."""


Item = (
    Batch
    | Facts
    | Ending
    | Pointer
    | OutputText
    | Skipped
    | Remark
    | Heartbeat
    | LoneBar
    | RunRecord
    | Section
    | Retraction
)


CONFIG = "config"  # the name of the format of a file of settings


class RefusedError(Exception):
    """The file cannot be read at all; the text says why, and what to do."""


class RereadError(Exception):
    """The line that `finish` took for whole has grown: read the file again with a new parser."""


class BadJsonError(ValueError):
    """Bytes that are no JSON object. The text completes "line 12 ..."."""


class Parser(Protocol):
    """Turns one file's bytes into items, and keeps what it needs of those before."""

    def feed(self, data: bytes) -> list[Item]:
        """Take the next bytes, cut anywhere. A "whole" file comes in one call, to a new parser each time."""

    def finish(self) -> list[Item]:
        """The file ends here for now. Take a last line with no line end, if it reads as a whole row."""
        return []

    @property
    def unfinished(self) -> bool:
        """Part of a line or record is waiting for its rest."""
        return False

    def explain(self) -> list[str]:
        """What it has had to guess so far, for `tuimon status --explain`."""
        return []


class Format(NamedTuple):
    """How to read one file."""

    name: str  # "tuimon", "tensorboard", "detectron2", "csv", ...; or CONFIG
    framing: Framing
    parser: Callable[[], Parser]
    queries: Any = None  # of a database: what its host is to ask it
