"""A run at one moment, as the loader publishes it. Nothing here changes afterwards."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from tuimon.model.arrays import Floats
from tuimon.model.checkpoint import Checkpoint
from tuimon.model.ending import Ending
from tuimon.model.hardware import GpuHistory
from tuimon.model.job import Job
from tuimon.model.launch import Launch
from tuimon.model.media import Media
from tuimon.model.output import Output
from tuimon.model.resources import Resources
from tuimon.model.series import Series, matching
from tuimon.model.stacks import RankStacks
from tuimon.model.state import State


@dataclass(frozen=True, eq=False)
class Attempt:
    """One start of the training, with the steps and times of all its train rows, in logged order.

    Steps may repeat or come out of order, and `time` may hold NaN.
    """

    number: int  # from 1
    step: Floats
    time: Floats | None
    series: Mapping[str, Series] = field(default_factory=dict)  # all that it logged
    superseded_from: float = math.inf  # the step at which a later attempt took over
    config: Mapping[str, Any] = field(default_factory=dict)  # where each start records its own
    ending: Ending | None = None  # DEAD for an earlier one that left no record
    failures: tuple[Ending, ...] = ()  # of each rank that failed, the first to fail first
    outages: tuple[tuple[float, float], ...] = ()  # when each ended, and its seconds
    slurm: Mapping[str, Any] | None = None  # as `Run.slurm`, for this start


class Pass(NamedTuple):
    """A pass under way."""

    split: str
    epoch: float | None
    done: int
    total: int | None
    means: Mapping[str, float] = {}


@dataclass(frozen=True)
class Vitals:
    """Signs of life. Instants are on the viewer's own `time.time()`, so no two clocks are compared."""

    ending: Ending | None = None  # from an end record, or its like in another tool's log; it has a state
    process_alive: bool | None = None  # None: no pid was recorded, or it belongs to another host
    heartbeat_seen: float | None = None  # when live.json was first read or last changed; None: there is none
    heartbeat_moved: bool = False  # it has changed while we watched
    heartbeat_age: float | None = None  # its file's age when read: a hint only, since clocks differ
    last_step_at: float | None = None  # when the newest train row was written
    last_activity_at: float | None = None  # the same for a row of any split or a batch of a pass
    write_error: str | None = None  # why the writer cannot write, such as a full disk
    connected: bool = True  # false while the ssh link is down, when the rest is as last seen
    oom_killed: bool = False  # the out-of-memory killer struck in its cgroup as it ended
    pid: int | None = None  # as its start record gives it
    holder: int | None = None  # the pid that stands for a run whose log has none, such as the log's writer
    wrote_for: float | None = None  # seconds from the holder's start to its last write; no wait was longer
    flush_seconds: float = 0  # how late the tool may write a row

    @property
    def end_state(self) -> State | None:
        return self.ending.state if self.ending else None

    @property
    def end_reason(self) -> str:
        return self.ending.reason if self.ending else ""

    @property
    def error(self) -> str | None:
        return self.ending.error if self.ending else None

    def ended(self, ending: Ending | None) -> "Vitals":
        """The same signs, with this end if there is one."""
        return replace(self, ending=ending) if ending and ending.state else self


@dataclass(frozen=True, eq=False)
class Rank:
    """What one process of a distributed run has logged."""

    number: int
    host: str | None
    step: int | None
    vitals: Vitals
    series: Mapping[str, Series]
    attempt: Attempt | None  # its newest


@dataclass(frozen=True, eq=False)
class Run:
    """One training run: its points, its progress and its signs of life."""

    name: str
    path: str  # with its ssh host, if it has one
    id: str = ""  # unique among the runs on show, and steady
    format: str = "tuimon"
    host: str | None = None  # where it trains
    ssh_host: str | None = None  # where its files are read
    series: Mapping[str, Series] = field(default_factory=dict)  # by "split/name", without superseded points
    attempts: tuple[Attempt, ...] = ()  # oldest first
    step: int | None = None  # train steps done
    total_steps: int | None = None
    remaining_seconds: float | None = None  # the trainer's own estimate, as of its newest row
    sparse: bool = False  # rows appear only at checkpoints
    tells_end: bool = False  # its tool records the end, so reaching the total is none
    epoch: float | None = None  # as logged
    epochs: int | None = None
    steps_are_epochs: bool = False
    relative_clock: bool = False  # times are seconds since the start, not Unix time
    timed_on_arrival: bool = False  # the log has no clock, so only rows that came while we watched have times
    config: Mapping[str, Any] = field(default_factory=dict)
    vitals: Vitals = Vitals()
    passes: tuple[Pass, ...] = ()
    rank: int = 0  # the one that is drawn
    ranks: tuple[Rank, ...] = ()  # all of them, where more than one writes
    gpus: tuple[GpuHistory, ...] = ()
    resources: Resources | None = None
    failures: tuple[Ending, ...] = ()  # of the newest start's ranks, the first to fail first
    failed_starts: tuple[Ending, ...] = ()  # earlier starts that failed before a step, and so are no attempts
    stacks: tuple[RankStacks, ...] = ()  # by rank; only of a silence that has not been broken since
    world_size: int | None = None
    checkpoints: tuple[Checkpoint, ...] = ()  # oldest first
    launch: Launch | None = None  # of the newest start
    slurm: Mapping[str, Any] | None = None  # as `tuimon.host.slurm.current_job` gives it
    job: Job | None = None
    job_due: float = 0  # until this instant, an answer about its job is worth waiting for
    media: tuple[Media, ...] = ()
    outputs: tuple[Output, ...] = ()  # the likeliest last
    skipped_lines: int = 0
    unfinished_lines: int = 0  # last lines with no end: torn, unless the run goes on
    dropped_rows: int = 0
    warnings: tuple[str, ...] = ()
    loaded: float = 1.0  # the share of its bytes that has been read
    preview: bool = False  # the series are samples of the files
    globs: tuple[str, ...] = ()  # from --metrics

    @cached_property
    def shown(self) -> Mapping[str, Series]:
        """The series that the user asked to see. Alerts look at them all."""
        return matching(self.series, self.globs)

    @property
    def has_reached_total(self) -> bool:
        return bool(self.total_steps and (self.step or 0) >= self.total_steps)

    @property
    def is_done(self) -> bool:
        """It says that it has finished, and not short of its total, as a script may when its job is ended."""
        return self.vitals.end_state is State.FINISHED and (self.has_reached_total or not self.total_steps)

    @property
    def attempt_count(self) -> int:
        """Those that made a step."""
        return sum(len(attempt.step) > 0 for attempt in self.attempts)

    @cached_property
    def media_kinds(self) -> frozenset[str]:
        return frozenset(media.pointer.kind for media in self.media)
