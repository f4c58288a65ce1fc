"""The thread that looks after a writer's folder: live.json, syncing and repairs."""

from __future__ import annotations

import threading
from collections.abc import Callable
from itertools import count
from time import time
from typing import Any

from tuimon import schema
from tuimon.train.disk.log_folder import LogFolder, json_line

_BEAT_SECONDS = 1.0
_LAST_SYNC_SECONDS = 5.0


class Heartbeat:
    def __init__(self, folder: LogFolder, describe: Callable[[], dict[str, Any]]) -> None:
        from tuimon.host.gpus import GpuMonitor

        self.own_gpus: tuple[str, ...] = ()
        self._folder = folder
        self._describe = describe
        self._gpus = GpuMonitor()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="tuimon-heartbeat", daemon=True)

    def start(self) -> None:
        try:
            self._gpus.start()
            self._thread.start()
        except RuntimeError:  # no thread can start while Python exits
            self._gpus.close()

    def stop(self) -> None:
        """The thread syncs once more and releases the folder."""
        self._gpus.close()
        # Taken here: under a signal handler the writer's lock is not free until the handler returns.
        last = self._describe()
        self._describe = lambda: last
        self._stopping.set()
        if self._thread.ident is None:
            self._folder.release()

    def wait(self) -> None:
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(_LAST_SYNC_SECONDS)

    def _run(self) -> None:
        for beat in count(1):
            self._beat(beat)
            self._folder.sync()
            if self._stopping.wait(_BEAT_SECONDS):
                break
            self._folder.repair()
        self._beat(beat + 1)
        self._folder.sync()
        self._folder.release()

    def _beat(self, beat: int) -> None:
        live = {
            **self._describe(),
            "timestamp": time(),
            "beat": beat,
            "gpus": [{**gpu, "own": gpu["uuid"].startswith(self.own_gpus)} for gpu in self._gpus.latest()],
            "dropped_rows": self._folder.dropped_rows,
        }
        self._folder.replace(schema.LIVE_FILE, json_line(live))
