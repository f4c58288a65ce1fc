"""One log-NNN folder of format 1: what one Writer left, and whether it still lives."""

from __future__ import annotations

import math
import posixpath
import re
import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tuimon.formats.items import Facts, Heartbeat
from tuimon.formats.parsing import values
from tuimon.model.ending import Ending
from tuimon.model.hardware import GpuHistory, add_reading
from tuimon.model.launch import Launch
from tuimon.model.output import Output
from tuimon.model.resources import Resources
from tuimon.model.run import Pass, Vitals
from tuimon.model.state import State
from tuimon.schema import LIVE_FILE, RESOURCES_FILE, RUN_FILE, TRAIN, parse_log_folder
from tuimon.store.assembly.native.rank_trouble import RankLife, rank_life
from tuimon.store.assembly.run_fields import CLOCK_SKEW, last_written
from tuimon.store.probe_answers import Ask
from tuimon.store.tables.contents import Contents
from tuimon.store.tables.log_file import LogFile
from tuimon.store.tables.table import TableSlice

_DATE_SLACK = 2  # seconds
_NOTHING = Contents()
_OUT_OF_MEMORY = "out of memory"
_KILLED_CHILD = re.compile(r"signal: Killed|SIGKILL|status 137|terminated abruptly|exited unexpectedly")
# A kill that its cgroup has counted since a death is put down to it only if the death is this recent,
# or if less than this share of the memory was left.
_RECENT_DEATH_SECONDS, _NEARLY_FULL = 600, 0.05


class WriterFolder:
    """The files of one writer, with its last heartbeat and the history of its GPUs."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.number, self.rank = parse_log_folder(posixpath.basename(path)) or (0, 0)
        self.files: dict[str, LogFile] = {}  # by base name
        self.gpus: tuple[GpuHistory, ...] = ()
        self._heartbeat = Heartbeat()  # which says nothing

    @property
    def run_file(self) -> str:
        return posixpath.join(self.path, RUN_FILE)

    @property
    def facts(self) -> Facts:
        return self._contents(RUN_FILE).facts

    @property
    def ending(self) -> Ending | None:
        ending, beat = self._contents(RUN_FILE).ending, self._heartbeat
        has_kills = beat.first_oom_kills is not None and (beat.oom_kills or 0) > beat.first_oom_kills
        if ending and has_kills and _KILLED_CHILD.search(f"{ending.reason} {ending.error}"):
            return ending._replace(reason=_OUT_OF_MEMORY)
        return ending

    @property
    def launch(self) -> Launch | None:
        launch, beat = self.facts.launch, self._heartbeat
        return launch and launch._replace(commit=beat.commit, dirty=beat.dirty)

    @property
    def resources(self) -> Resources | None:
        return self._contents(RESOURCES_FILE).facts.resources

    @property
    def life(self) -> RankLife:
        beat = self._heartbeat
        return rank_life(self.rank, self.facts, beat.timestamp, self.ending, beat.stacks)

    @property
    def host(self) -> str | None:
        return (self.facts.process or {}).get("host")

    @property
    def trains(self) -> bool:
        return self.facts.role != "eval"

    @property
    def is_attempt(self) -> bool:
        return self.trains and self._train_file() is not None

    def passes(self, step: int | None) -> tuple[Pass, ...]:
        """Rows come more often than heartbeats, so they move the train pass on in between."""
        beat, length = self._heartbeat, self.facts.steps_per_epoch
        if self.ending:
            return ()
        if not (beat.passes and step and beat.step is not None and step > beat.step):
            return beat.passes
        outer = beat.passes[0]
        if outer.split != TRAIN:
            return ()
        if not length or outer.total != length:  # a step is not one batch
            return (outer,)
        epochs, done = divmod(outer.done + step - beat.step - 1, length)
        return (outer._replace(done=done + 1, epoch=None if outer.epoch is None else outer.epoch + epochs),)

    @property
    def dropped_rows(self) -> int:
        return max(self.facts.dropped_rows or 0, self._heartbeat.dropped_rows)

    def slices(self) -> list[TableSlice]:
        return [TableSlice(file.contents.table) for file in self.files.values() if file.contents.table.tracks]

    def overlaps(self, earlier: WriterFolder) -> bool:
        """Whether both wrote train rows at the same time, by their clocks and by the dates of their files."""
        (first, last), (earlier_first, earlier_last) = self._period(), earlier._period()
        if not (first < earlier_last and earlier_first < last):
            return False
        # Two nodes' clocks may differ, but one file server dates both files.
        ours, theirs = (file and file.written_at for file in (self._train_file(), earlier._train_file()))
        if ours and theirs and theirs < ours - (last - first) - _DATE_SLACK:
            return False
        is_resumed_elsewhere = self.host != earlier.host and self.facts.resume_step
        return not (is_resumed_elsewhere and earlier_last - first < CLOCK_SKEW)

    def take_files(self, files: Iterable[LogFile]) -> None:
        """Its files as they are now. Each new heartbeat adds a reading of the GPUs."""
        self.files = {posixpath.basename(file.name): file for file in files}
        heartbeat = self._contents(LIVE_FILE).heartbeat
        if heartbeat and heartbeat is not self._heartbeat:
            self.gpus, self._heartbeat = add_reading(self.gpus, self.host or "", heartbeat.gpus), heartbeat

    def is_alive(self, ask: Ask) -> bool | None:
        """None once it has ended, or where its host cannot be asked."""
        process = None if self.ending else self.facts.process
        alive: bool | None = ask("process", self.run_file, dict(process)) if process else None
        return alive

    def past_ending(self, ask: Ask) -> Ending:
        """For a start that another has followed, and which was killed if it left no record."""
        reason = _OUT_OF_MEMORY if self._was_oom_killed(ask) else ""
        return self.ending or Ending(State.DEAD, reason, time=self.life.last_sign or None)

    def records(self, event: str) -> list[Mapping[str, Any]]:
        return [record for record in self._contents(RUN_FILE).records if record.get("event") == event]

    def outputs(self) -> list[Output]:
        """The files that its script printed to, with the places that it noted in its standard output."""
        errors = [Output(self.facts.stderr, self.run_file)] if self.facts.stderr else []
        if not self.facts.stdout:
            return errors
        records = self.records("output")
        marks = [[values.bounded(record.get(key)) for key in ("step", "offset")] for record in records]
        step, offset = np.array([mark for mark in marks if None not in mark], np.float64).reshape(-1, 2).T
        return [*errors, Output(self.facts.stdout, self.run_file, step=step, offset=offset)]

    def vitals(self, ask: Ask) -> Vitals:
        live, train, batch = self.files.get(LIVE_FILE), self._train_file(), self._heartbeat.batch_timestamp
        activity = [*map(self._written, self.files.values()), self._on_our_clock(batch) if batch else None]
        return Vitals(
            ending=self.ending,
            process_alive=self.is_alive(ask),
            write_error=self._heartbeat.write_error,
            oom_killed=self._was_oom_killed(ask),
            pid=(self.facts.process or {}).get("pid"),
            heartbeat_seen=live.seen_at if live and live.written_at is not None else None,
            heartbeat_moved=bool(live and live.grew),
            heartbeat_age=live.seen_at - live.written_at if live and live.written_at is not None else None,
            last_step_at=self._written(train) if train else None,
            last_activity_at=max((instant for instant in activity if instant is not None), default=None),
        )

    def _was_oom_killed(self, ask: Ask) -> bool:
        if ending := self.ending:
            return ending.reason == _OUT_OF_MEMORY
        beat, live, used = self._heartbeat, self.files.get(LIVE_FILE), self.resources
        if not (live and beat.cgroup and beat.oom_kills is not None):
            return False
        is_recent = live.grew or time.time() - (live.written_at or 0) < _RECENT_DEATH_SECONDS
        was_full = used and used.memory_limit and used.memory_free[-1] < _NEARLY_FULL * used.memory_limit
        if not (is_recent or was_full) or self.is_alive(ask) is not False:
            return False
        kills = ask("oom_kills", self.run_file, {"host": self.host, "cgroup": beat.cgroup})
        return bool(kills and kills > beat.oom_kills)

    def _written(self, file: LogFile) -> float | None:
        stamped = file.contents.table.last_time
        instant = None if stamped is None else self._on_our_clock(stamped)
        return last_written(file) if instant is None else min(instant, file.seen_at)

    def _on_our_clock(self, stamped: float) -> float | None:
        """The heartbeat ties the writer's clock to ours, however far apart they are."""
        live = self.files.get(LIVE_FILE)
        if not (live and live.written_at and self._heartbeat.timestamp):
            return None
        return (live.seen_at if live.grew else live.written_at) + stamped - self._heartbeat.timestamp

    def _contents(self, name: str) -> Contents:
        return self.files[name].contents if name in self.files else _NOTHING

    def _train_file(self) -> LogFile | None:
        return next(
            (file for file in self.files.values() if TRAIN in file.contents.table.rows_by_split), None
        )

    def _period(self) -> tuple[float, float]:
        train = self._train_file()
        times = train.contents.table.rows_by_split[TRAIN].time if train else None
        return (math.nan, math.nan) if times is None else (times[0], times[-1])
