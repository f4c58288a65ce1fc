"""The threads that look after a writer's folder: one writes live.json, and one does the slow upkeep."""

import _thread
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from time import time
from typing import Any

from tuimon import schema
from tuimon.host import git, memory, slurm
from tuimon.host.gpus import GpuMonitor
from tuimon.host.resources import ResourceHistory
from tuimon.host.signals import tolerate
from tuimon.train.disk.log_folder import LogFolder, json_line
from tuimon.train.process import launch

_BEAT_SECONDS = 1.0
_LOCK_SECONDS = 0.2
_LAST_SYNC_SECONDS = 5.0
_LAST_GIT_SECONDS = 0.5


class HeartbeatThreads:
    """The sign of life for other hosts. It waits for neither the trainer, the GPU, a sync nor a repair."""

    def __init__(
        self, folder: LogFolder, describe: Callable[[], dict[str, Any]], mark_output: Callable[[], None]
    ) -> None:
        self.own_gpus: tuple[str, ...] = ()
        self.stacks: dict[str, Any] | None = None  # while the run is silent
        self._folder = folder
        self._mark_output = mark_output
        self._describe = describe
        self._description: dict[str, Any] = {}
        self._gpus = GpuMonitor()
        # No Event for the training thread: a signal handler's exception can leave one locked.
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._stopping = threading.Event()
        self._running = threading.Lock()
        self._has_started = False

    def start(self) -> None:
        """Start the threads. May be called again, if an exception cut it short."""
        self._description = self._describe()
        if not self._has_started:
            with tolerate(RuntimeError):  # no thread can start while Python exits
                # `Thread.start` waits on an Event too, so another thread makes that call.
                thread = threading.Thread(target=self._run, name="tuimon-heartbeat", daemon=True)
                self._running.acquire(blocking=False)
                self._has_started = True
                _thread.start_new_thread(self._launch, (thread,))
                return
            self._running.release()

    def stop(self) -> None:
        """The thread beats and syncs once more, and releases the folder."""
        self._description = self._describe()
        self._wake.put(None)

    def wait(self) -> None:
        if self._running.acquire(timeout=_LAST_SYNC_SECONDS):
            self._running.release()
            self._folder.release()

    def _launch(self, thread: threading.Thread) -> None:
        try:
            thread.start()
        except RuntimeError:
            self._running.release()

    def _run(self) -> None:
        upkeep = threading.Thread(target=self._keep_up, name="tuimon-sync", daemon=True)
        with suppress(RuntimeError):
            upkeep.start()
            self._gpus.start()
        code = launch.code_folder()
        checkout, kills = git.look_up(code) if code else None, memory.KillCount()
        for beat in count(1):
            self._beat(beat, checkout, kills)
            with suppress(Empty):
                self._wake.get(timeout=_BEAT_SECONDS)
                break
            self._look_at_trainer()
        self._stopping.set()
        if checkout:
            checkout.wait(_LAST_GIT_SECONDS)
        self._beat(beat + 1, checkout, kills)
        self._gpus.close()
        if upkeep.is_alive():
            upkeep.join()
        self._folder.sync()
        self._folder.release()
        self._running.release()

    def _keep_up(self) -> None:
        resources = ResourceHistory(os.getpid(), self._folder.run_dir, slurm.memory_limit())
        self._folder.sync()
        while not self._stopping.wait(_BEAT_SECONDS):
            self._folder.repair()
            self._folder.sync()
            if resources.read_if_due():
                self._folder.replace(schema.RESOURCES_FILE, json_line(resources.as_data()))
            self._mark_output()

    def _look_at_trainer(self) -> None:
        """Renew the description, unless the trainer keeps its lock, as when it waits for a GPU."""
        if self._folder.lock.acquire(timeout=_LOCK_SECONDS):
            try:
                self._description = self._describe()
            finally:
                self._folder.lock.release()

    def _beat(self, beat: int, checkout: git.GitLookup | None, kills: memory.KillCount) -> None:
        vital = {"timestamp": time(), "beat": beat, "dropped_rows": self._folder.dropped_rows}
        trouble = {"write_error": error} if (error := self._folder.write_error) else {}
        gpus = [{**gpu, "own": gpu["uuid"].startswith(self.own_gpus)} for gpu in self._gpus.latest()]
        seen = {"git": checkout and checkout.state, "stacks": self.stacks}
        beside = {**kills.as_live(), "gpus": gpus, **{key: value for key, value in seen.items() if value}}
        whole = json_line(self._description | vital | trouble | beside)
        if not self._folder.replace(schema.LIVE_FILE, whole):
            self._folder.overwrite(schema.LIVE_FILE, whole, json_line(vital | trouble))
