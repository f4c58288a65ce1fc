"""Where a writer's rows go: its folder and its sinks, if its rank has any."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from tuimon.train import exits
from tuimon.train.disk.journal import Journal
from tuimon.train.disk.log_folder import LogFolder
from tuimon.train.disk.resume import last_step
from tuimon.train.inputs.layouts import Layout
from tuimon.train.inputs.values import Values
from tuimon.train.notices import Notices, say
from tuimon.train.ranks import current_rank
from tuimon.train.sinks.pump import Pump, close_all
from tuimon.train.sinks.sink import Media, Row, RunInfo, Sink


class Output:
    def __init__(self, run: RunInfo, role: str, sinks: list[Sink], all_ranks: bool) -> None:
        self.run = run
        self.progress = run.progress
        self.role = role
        self.rank = current_rank()
        self.notices = Notices()
        # Re-entrant, because a signal handler or a dropped generator may call in at any moment.
        self.lock = threading.RLock()
        self.describe: Callable[[], dict[str, Any]] = dict  # for live.json
        self._sinks = sinks
        self._all_ranks = all_ranks
        self._was_opened = self._is_closed = self._is_inherited = False
        self._journal: Journal | None = None
        self._ended: Journal | None = None
        self._pumps: list[Pump] = []

    def open(self) -> Journal | None:
        """Left until the first write, when the rank is best known. None if this process writes nothing."""
        if self._is_closed:
            self.notices.once("closed", f"the writer of {self.run.run_dir} is closed and writes no more")
        elif not self._was_opened:
            self._was_opened = True
            rank = current_rank()
            if rank.certain or not self.rank.certain:  # the process group may be gone again by now
                self.rank = rank
            if self._all_ranks or not self.rank.follows:
                self._journal = self._begin_journal()
            if not self.rank.follows:
                self._pumps = [Pump(sink, self.run) for sink in self._sinks]
            exits.watch.arm()
        return self._journal

    def begin_attempt(self, first_step: int) -> None:
        if (
            not self.open()
            or self.role == "eval"
            or self.rank.follows
            or self.progress.resume_step is not None
        ):
            return
        last = last_step(self.run.run_dir, self.rank)
        if last is not None and last >= first_step:
            say(
                f"{self.run.run_dir} already has rows up to step {last}; starting again from step "
                f"{first_step} supersedes them (nothing is deleted; resume=True would go on instead)"
            )

    def row(self, layout: Layout, values: Values, step: int, epoch: float | None, timestamp: float) -> None:
        journal = self._journal or self.open()
        if journal is None:
            return
        journal.folder.append(layout.file, layout.line(values, step, epoch, timestamp))
        for pump in self._pumps:
            pump.put(Row(layout.split, step, epoch, timestamp, dict(zip(layout.names, values, strict=True))))
        if timestamp > journal.own_gpus_due:
            journal.note_own_gpus()

    def media(self, media: Media) -> None:
        if journal := self.open():
            journal.media(media)
            for pump in self._pumps:
                pump.put(media)

    def record(self, event: str, **fields: Any) -> None:
        if self._journal:
            self._journal.record(event, **fields)

    def roll_back(self) -> None:
        """The new folder comes first, so that no viewer sees the run as ended in between."""
        if older := self._journal:
            self._journal = self._begin_journal()
            older.end("stopped")

    def leave_to_parent(self) -> None:
        """In a forked child. If the parent is writing, the child can only add points, in its own folder."""
        if self._was_opened:
            self.role, self._sinks = "eval", []
        self.lock = threading.RLock()  # the thread that held the old one is not in this process
        self._is_inherited, self._was_opened = True, False
        self._journal, self._pumps = None, []

    def close(self, state: str, error: str | None) -> None:
        if not self._is_inherited:
            self.open()  # a run that fails before its first row shows too
        self._ended, self._journal, self._is_closed = self._journal, None, True
        if self._ended:
            self._ended.end(state, error)

    def wait_for_threads(self) -> None:
        pumps, self._pumps = self._pumps, []
        close_all(pumps)
        if self._ended:
            self._ended.heartbeat.wait()

    def _begin_journal(self) -> Journal:
        facts = {
            "role": self.role,
            "rank": self.rank.number,
            "world_size": self.rank.world_size,
            **self.progress.totals,
            "resume_step": self.progress.resume_step,
            "config": self.run.config,
        }
        return Journal(
            LogFolder(self.run.run_dir, self.rank.number, self.notices, self.lock), facts, self.describe
        )
