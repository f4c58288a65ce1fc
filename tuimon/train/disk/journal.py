"""What one attempt writes, from its start record to its end record."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic, time
from typing import Any

from tuimon import schema
from tuimon.host import processes, slurm
from tuimon.train.disk.heartbeat import HeartbeatThreads
from tuimon.train.disk.log_folder import LogFolder, json_line
from tuimon.train.inputs import cuda
from tuimon.train.process import launch
from tuimon.train.sinks.sink import LoggedMedia

_OWN_GPUS_SECONDS = 5.0
_LOCK_SECONDS = 0.2
_LONGEST_STEM = 80  # of a media file's name
# The seconds between two marks in the output, which later grow with the attempt's age.
_SHORTEST_MARK_INTERVAL, _MARK_INTERVALS_IN_AGE = 2.0, 200


class Journal:
    """One folder's records and media. `start` and `end` may be repeated, if an exception cut them short."""

    def __init__(
        self, folder: LogFolder, facts: dict[str, Any], describe: Callable[[], dict[str, Any]]
    ) -> None:
        self.folder = folder
        facts = processes.identity() | facts | launch.start_fields() | {"slurm": slurm.current_job()}
        self.heartbeat = HeartbeatThreads(folder, describe, self._mark_output)
        self._describe = describe
        self._stdout = facts["stdout"]
        self._began = self._marked_at = monotonic()
        self._marked_step = self._marked_size = 0
        self.own_gpus_due = 0.0
        self._media_files = 0
        self._has_histograms = False
        known = {key: value for key, value in facts.items() if value is not None}
        self._start_line = json_line(
            {"event": "start", "format": schema.FORMAT, "timestamp": time(), **known}
        )
        self._end_line: bytes | None = None

    def start(self) -> None:
        self.folder.append_once(schema.RUN_FILE, self._start_line)
        self.note_own_gpus()
        self.heartbeat.start()

    def record(self, event: str, **fields: Any) -> None:
        self.folder.append(schema.RUN_FILE, json_line({"event": event, **fields}), is_vital=True)

    def media(self, media: LoggedMedia) -> None:
        if media.kind == "histogram":
            if not self._has_histograms:
                self._has_histograms = True
                self.record("histograms", path=schema.HISTOGRAMS_FILE)
            self.folder.append(schema.HISTOGRAMS_FILE, json_line(media.place | media.content))
            return
        record = {"event": media.kind, **media.place}
        if media.kind == "text":
            record["text"] = media.content
        else:
            self._media_files += 1
            stem = re.sub(r"[^A-Za-z0-9_]+", "-", f"{media.split}-{media.name}")[:_LONGEST_STEM]
            record["path"] = f"{schema.MEDIA_FOLDER}/{self._media_files:06d}-{stem}.{media.suffix}"
            if not self.folder.add_media(record["path"], media.content):
                return
        self.folder.append(schema.RUN_FILE, json_line(record))

    def note_own_gpus(self) -> None:
        """Tell the heartbeat our GPUs. It must not ask: a CUDA call there can break a graph capture."""
        self.own_gpus_due = time() + _OWN_GPUS_SECONDS
        self.heartbeat.own_gpus = cuda.own_gpu_uuids()

    def end(self, state: str, cause: Mapping[str, Any]) -> None:
        if self._end_line is None:
            self.folder.settle()
            ending = {"state": state, "error": None, **cause, "dropped_rows": self.folder.dropped_rows}
            self._end_line = json_line({"event": "end", "timestamp": time(), **ending})
        self.folder.append_once(schema.RUN_FILE, self._end_line)
        self.heartbeat.stop()

    def _mark_output(self) -> None:
        """Record the output's size at this step, if that is due. For the upkeep thread."""
        now = monotonic()
        interval = max(_SHORTEST_MARK_INTERVAL, (now - self._began) / _MARK_INTERVALS_IN_AGE)
        if self._stdout and now - self._marked_at >= interval:
            self._marked_at = now
            with suppress(OSError):
                if (size := os.stat(self._stdout).st_size) != self._marked_size:
                    self._marked_size = size
                    self._record_size(size)

    def _record_size(self, size: int) -> None:
        """Write a mark, unless the trainer keeps its lock or has made no step since the last."""
        if self.folder.lock.acquire(timeout=_LOCK_SECONDS):
            try:
                step = self._describe().get("step", 0)
                if step != self._marked_step and self._end_line is None:
                    self._marked_step = step
                    self.record("output", step=step, offset=size)
            finally:
                self.folder.lock.release()
