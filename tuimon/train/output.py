"""Where a writer's rows go: its folder and its sinks, if its rank has any."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from time import time
from typing import Any

from tuimon import processes, schema
from tuimon.train import cuda, exits
from tuimon.train.disk.earlier import last_step
from tuimon.train.disk.heartbeat import Heartbeat
from tuimon.train.disk.log_folder import LogFolder, json_line
from tuimon.train.layouts import Layout
from tuimon.train.notices import Notices, say
from tuimon.train.progress import Progress
from tuimon.train.ranks import current_rank
from tuimon.train.sinks.pump import Pump, close_all
from tuimon.train.sinks.sink import Media, Row, RunInfo, Sink
from tuimon.train.values import Values

_OWN_GPUS_SECONDS = 5.0


class Output:
    def __init__(self, run: RunInfo, role: str, sinks: list[Sink], all_ranks: bool) -> None:
        self.run = run
        self.progress: Progress = run.progress
        self.role = role
        self.rank = current_rank()
        self.notices = Notices()
        # Re-entrant, because a signal handler or a dropped generator may call in at any moment.
        self.lock = threading.RLock()
        self.describe: Callable[[], dict[str, Any]] = dict
        self.is_closed = False
        self._sinks = sinks
        self._all_ranks = all_ranks
        self._is_inherited = False
        self._forget_folder()
        self._pumps: list[Pump] = []

    def open(self) -> LogFolder | None:
        """Left until the first write, when the rank is best known. None if this process writes nothing."""
        if self.is_closed:
            self.notices.once("closed", f"the writer of {self.run.run_dir} is closed and writes no more")
        elif not self._is_open:
            self._open_folder()
            exits.watch.arm()
            if not self.rank.follows:
                self._pumps = [Pump(sink, self.run) for sink in self._sinks]
        return self._folder

    def begin_attempt(self, first_step: int) -> None:
        if (
            self.open()
            and self.role == "train"
            and self.progress.resume_step is None
            and not self.rank.number
        ):
            last = last_step(self.run.run_dir, self.rank)
            if last is not None and last >= first_step:
                say(
                    f"{self.run.run_dir} already has rows up to step {last}; starting again from step "
                    f"{first_step} supersedes them (nothing is deleted; resume=True would go on instead)"
                )

    def row(self, layout: Layout, values: Values, step: int, epoch: float | None, timestamp: float) -> None:
        folder = self._folder or self.open()
        if folder is None:
            return
        folder.append(layout.file, layout.line(values, step, epoch, timestamp))
        for pump in self._pumps:
            pump.put(Row(layout.split, step, epoch, timestamp, dict(zip(layout.names, values, strict=True))))
        if timestamp > self._own_gpus_due:
            self._note_own_gpus()

    def media(self, media: Media) -> None:
        if (folder := self.open()) is None:
            return
        place = media.place
        if media.kind == "histogram":
            if not self._has_histograms:
                self._has_histograms = True
                self._record({"event": "histograms", "path": schema.HISTOGRAMS_FILE})
            folder.append(schema.HISTOGRAMS_FILE, json_line(place | media.content))
        elif media.kind == "text":
            folder.append(schema.RUN_FILE, json_line({"event": "text", **place, "text": media.content}))
        else:
            self._media_files += 1
            stem = re.sub(r"[^A-Za-z0-9_]+", "-", f"{media.split}-{media.name}")[:80]
            path = f"{schema.MEDIA_FOLDER}/{self._media_files:06d}-{stem}.{media.suffix}"
            if folder.add_media(path, media.content):
                folder.append(schema.RUN_FILE, json_line({"event": media.kind, **place, "path": path}))
        for pump in self._pumps:
            pump.put(media)

    def totals_changed(self) -> None:
        self._record({"event": "total", "timestamp": time(), **self.progress.totals})

    def roll_back(self) -> None:
        """The new folder comes first, so that no viewer sees the run as ended in between."""
        folder, heartbeat = self._folder, self._heartbeat
        if folder and heartbeat:
            self._forget_folder()
            self._open_folder()
            folder.end({"event": "end", "timestamp": time(), "state": "stopped"})
            heartbeat.stop()

    def leave_to_parent(self) -> None:
        """In a forked child. If the parent is writing, the child can only add points, in its own folder."""
        if self._is_open:
            self.role, self._sinks = "eval", []
        self._is_inherited = True
        self.lock = threading.RLock()  # the thread that held the old one is not in this process
        self._pumps = []
        self._forget_folder()

    def close(self, state: str, error: str | None) -> None:
        if not self._is_open and not self._is_inherited:
            self.open()
        folder, self._folder, self.is_closed = self._folder, None, True
        if folder and self._heartbeat:
            folder.end({"event": "end", "timestamp": time(), "state": state, "error": error})
            self._heartbeat.stop()

    def wait_for_threads(self) -> None:
        close_all(self._pumps)
        if self._heartbeat:
            self._heartbeat.wait()

    def _forget_folder(self) -> None:
        self._is_open = self._has_histograms = False
        self._folder: LogFolder | None = None
        self._heartbeat: Heartbeat | None = None
        self._media_files = 0
        self._own_gpus_due = 0.0

    def _open_folder(self) -> None:
        self._is_open = True
        rank = current_rank()
        if rank.certain or not self.rank.certain:  # the process group may be gone again by now
            self.rank = rank
        if self.rank.follows and not self._all_ranks:
            return
        self._folder = LogFolder(self.run.run_dir, self.rank.number, self.notices, self.lock)
        start = {
            "event": "start",
            "format": schema.FORMAT,
            "timestamp": time(),
            **processes.identity(),
            "role": self.role,
            "rank": self.rank.number,
            "world_size": self.rank.world_size,
            **self.progress.totals,
            "resume_step": self.progress.resume_step,
            "config": self.run.config,
        }
        self._record({key: value for key, value in start.items() if value is not None})
        self._heartbeat = Heartbeat(self._folder, self.describe)
        self._note_own_gpus()
        self._heartbeat.start()

    def _record(self, record: dict[str, Any]) -> None:
        if self._folder:
            self._folder.append(schema.RUN_FILE, json_line(record), is_vital=True)

    def _note_own_gpus(self) -> None:
        self._own_gpus_due = time() + _OWN_GPUS_SECONDS
        if self._heartbeat:
            self._heartbeat.own_gpus = cuda.own_gpu_uuids()
