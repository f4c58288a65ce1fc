"""Where a writer's rows go: its folder and its sinks, if its rank has any."""

import sys
import threading
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from tuimon.schema import TRAIN
from tuimon.train.disk.journal import Journal
from tuimon.train.disk.log_folder import LogFolder
from tuimon.train.disk.rank_note import RankNote, leader_is_silent
from tuimon.train.disk.resume import is_written_by, last_step
from tuimon.train.inputs.layouts import RowLayout
from tuimon.train.inputs.values import Values
from tuimon.train.notices import Notices, say
from tuimon.train.process import workers
from tuimon.train.process.ranks import current_rank
from tuimon.train.sinks.pump import Pump
from tuimon.train.sinks.sink import LoggedMedia, Row, RunInfo, Sink
from tuimon.train.trouble import stacks
from tuimon.train.trouble.hangs import HangWatch


class WriterOutput:
    """A writer's folder, sinks and one lock. It opens at the first write, when the rank is best known."""

    def __init__(self, run: RunInfo, role: str, sinks: list[Sink], all_ranks: bool) -> None:
        self.run = run
        self.progress = run.progress
        self.role = role
        self.rank = current_rank()
        self.notices = Notices()
        # Re-entrant, because a signal handler or a dropped generator may call in at any moment.
        self.lock = threading.RLock()
        self.describe: Callable[[], dict[str, Any]] = dict  # the fields of live.json
        self.on_open: Callable[[], None] = lambda: None
        self.is_dropped: Callable[[], bool] = lambda: False  # by the script
        self.last_row: tuple[float, threading.Thread] | None = None  # when and by whom it was written
        self.all_ranks = all_ranks
        self.was_opened = False
        self._sinks = sinks
        self._is_closed = False
        # A copy of another process's writer, or one made as a worker imports the script again.
        self._is_inherited = workers.is_importing_script()
        self._starting: Journal | None = None  # kept for another try, if an exception cuts its start short
        self._journal: Journal | None = None
        self._ended: Journal | None = None
        self._pumps: list[Pump] = []
        self._note = RankNote(run.run_dir)
        self._creator = threading.current_thread()
        self._batch_timestamp: float | None = None
        self.hang_watch = HangWatch(self)

    @property
    def is_own(self) -> bool:
        """False for another process's writer that this one has not used."""
        return self.was_opened or not self._is_inherited

    @property
    def _leaves_notes(self) -> bool:
        """Not an evaluator, whose silences are waits for a checkpoint and whose failure is not the run's."""
        return self.role == "train" and sys.platform != "win32"

    def open(self) -> Journal | None:
        """The journal, which the first call starts. None if this process writes nothing."""
        if self._is_closed:
            self.notices.once("closed", f"the writer of {self.run.run_dir} is closed and writes no more")
        elif not (self.was_opened or workers.is_importing_script()):
            rank = current_rank()
            if rank.certain or not self.rank.certain:  # the process group may be gone again by now
                self.rank = rank
            if self._is_inherited and is_written_by(self.run.run_dir, workers.parent_pid()):
                self.role, self._sinks = "eval", []
            self.on_open()
            if not self.rank.follows:
                self._pumps += (Pump(sink, self.run) for sink in self._sinks[len(self._pumps) :])
            if sys.platform == "win32":
                self.notices.once("windows", "Windows is not supported, and no run is written: use WSL")
            elif self._journal is None and (self.all_ranks or not self.rank.follows):
                self._start_journal()
            self.watch_for_hangs()
            self.was_opened = True
        return self._journal

    def watch_for_hangs(self) -> None:
        is_at_prompt = hasattr(sys, "ps1") and self._journal is None  # where a writer may never be used
        if self._leaves_notes and not (is_at_prompt or workers.is_importing_script()):
            self.hang_watch.start()

    def begin_attempt(self, first_step: int) -> None:
        """Say so if a fresh start supersedes rows."""
        is_fresh_start = self.progress.resume_step is None
        if not (self.open() and self.role == "train" and is_fresh_start) or self.rank.follows:
            return
        last = last_step(self.run.run_dir, self.rank)
        if last is not None and last >= first_step:
            say(
                f"{self.run.run_dir} already has rows up to step {last}; starting again from step "
                f"{first_step} supersedes them (nothing is deleted; resume=True would go on instead)"
            )

    def row(
        self, layout: RowLayout, values: Values, step: int, epoch: float | None, timestamp: float
    ) -> None:
        journal = self._journal or self.open()
        self.last_row = timestamp, threading.current_thread()
        self.progress.note_row(layout.split == TRAIN, step, timestamp)
        if journal:
            journal.folder.append(layout.file, layout.line(values, step, epoch, timestamp))
            if timestamp > journal.own_gpus_due:
                journal.note_own_gpus()
        for pump in self._pumps:
            pump.put(Row(layout.split, step, epoch, timestamp, dict(zip(layout.names, values, strict=True))))

    def media(self, media: LoggedMedia) -> None:
        if journal := self.open():
            journal.media(media)
            for pump in self._pumps:
                pump.put(media)

    def record(self, event: str, **fields: Any) -> None:
        if self._journal:
            self._journal.record(event, **fields)

    def roll_back(self) -> None:
        """Begin a new attempt. Its folder comes first, so that no viewer sees the run as ended in between."""
        if older := self._journal:
            try:
                self._start_journal()
            finally:
                if self._journal is not older:
                    older.end("stopped", {})

    def leave_to_parent(self) -> None:
        """In a forked child. If the parent is writing, the child can only add points, in its own folder."""
        if self.was_opened:
            self.role, self._sinks = "eval", []
        self.hang_watch.stop()
        self._note, self._creator = RankNote(self.run.run_dir), threading.current_thread()
        self.lock = threading.RLock()  # the thread that held the old one is not in this process
        self._is_inherited, self.was_opened = True, False
        self._starting, self._journal, self._ended, self._pumps, self.last_row = None, None, None, [], None

    def close(self, state: str, cause: Mapping[str, Any], *, for_good: bool) -> None:
        """Record the end. Unless that is for good, another row begins a new attempt. May be repeated."""
        if self._starting or (self.is_own and not (self._is_closed or self._ended)):
            self.open()  # a run that fails before its first row shows too
        self.hang_watch.stop()
        if state == "finished":
            self.withdraw_stacks()
        if self._journal:
            self._ended = self._journal
            self._journal.end(state, cause)
            self._note.withdraw()
        elif state == "failed" and self.was_opened and not self._is_closed and self._leaves_notes:
            self._note.write(self.rank, end={"state": state, **cause})
            self._note = RankNote(self.run.run_dir)
        if not for_good:
            self.progress.resume_step = self.progress.step
        self._journal, self._is_closed, self.was_opened = None, for_good, self.was_opened and for_good

    def wait_for_threads(self) -> None:
        pumps, self._pumps = self._pumps, []
        since = monotonic()
        for pump in pumps:
            pump.stop()
        for pump in pumps:
            pump.wait(since)
        if self._ended:
            self._ended.heartbeat.wait()

    def is_abandoned(self) -> bool:
        return self.is_dropped() and not self.was_opened

    def activity(self) -> tuple[object, int]:
        if self.lock.acquire(blocking=False):  # the trainer may hang with it
            try:
                self._batch_timestamp = self.describe().get("batch_timestamp") or self._batch_timestamp
            finally:
                self.lock.release()
        return (self.last_row, self._batch_timestamp), self.progress.train_rows

    def leader_is_silent(self) -> bool | None:
        return None if self._journal else leader_is_silent(self.run.run_dir)

    def show_stacks(self) -> None:
        note = self._note
        taken = stacks.take(self.last_row[1] if self.last_row else self._creator, self.progress.step)
        if journal := self._journal:
            journal.heartbeat.stacks = taken
        elif not (self._is_closed or note.shows(taken)):
            note.write(self.rank if self.was_opened else current_rank(), stacks=taken)

    def withdraw_stacks(self) -> None:
        self._note.withdraw()
        if journal := self._journal:
            journal.heartbeat.stacks = None

    def _start_journal(self) -> None:
        facts: dict[str, Any] = {
            "role": self.role,
            "rank": self.rank.number,
            "world_size": self.rank.world_size,
        }
        facts |= {**self.progress.totals, "resume_step": self.progress.resume_step, "config": self.run.config}
        folder = LogFolder(self.run.run_dir, self.rank.number, self.notices, self.lock)
        self._starting = journal = self._starting or Journal(folder, facts, self.describe)
        journal.start()
        self._journal, self._starting = journal, None
