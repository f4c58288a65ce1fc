"""What is written about one start of a job: the folder `command-NNN/` beside its output."""

import json
import math
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from tuimon import schema
from tuimon.host import git, memory, slurm
from tuimon.host.gpus import GpuMonitor
from tuimon.host.resources import ResourceHistory
from tuimon.launcher.signals import signal_name

_LOOK_SECONDS = 0.05
_BEAT_SECONDS = 1.0
_SYNC_SECONDS = 5.0
_LAST_GIT_SECONDS = 0.5
# The least time between two rows of line times is this share of the job's age, up to a limit.
_ROW_SHARE, _MOST_ROW_SECONDS = 1e-4, 10.0
_ASKS_TO_STOP = (signal.SIGINT, signal.SIGTERM)
_STOPPING_SECONDS = 600.0  # a job that lives this long after being asked to stop has declined


def new_run_folder(command: Sequence[str]) -> Path:
    """A folder under runs/, named after the script and the time."""
    script = next((word for word in command if word.endswith((".py", ".sh"))), command[0])
    stem = re.sub(r"[^\w-]+", "-", Path(script).stem)[:40].strip("-") or "job"
    name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}"
    return _claim(Path("runs"), lambda number: f"{name}-{number}" if number > 1 else name)


def _claim(parent: Path, name_of: Callable[[int], str], first: int = 1) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in count(first):
        with suppress(FileExistsError):
            (parent / name_of(number)).mkdir()
            break
    return parent / name_of(number)


def ending(returncode: int, received_at: Mapping[int, float]) -> dict[str, Any]:
    """The fields of an end record. A job that was asked to stop has not finished, whatever it exits with."""
    if returncode < 0:
        state = "stopped" if -returncode in (*_ASKS_TO_STOP, signal.SIGHUP) else "failed"
        name = signal_name(-returncode)
        return {"state": state, "reason": f"killed by {name}", "exit_status": None, "signal": name}
    lately = time.monotonic() - _STOPPING_SECONDS
    asked = next((number for number in _ASKS_TO_STOP if received_at.get(number, -math.inf) > lately), None)
    if asked or returncode - 128 in _ASKS_TO_STOP:  # the latter from a shell round the job
        state = "stopped"
    else:
        state = "failed" if returncode else "finished"
    reason = f"exit status {returncode}" + (f" after {signal_name(asked)}" if asked else "")
    return {"state": state, "reason": reason, "exit_status": returncode, "signal": None}


class CommandRecorder:
    """Records one start in threads, so that a slow disk delays no signal. A full disk loses only records."""

    def __init__(self, run_folder: Path) -> None:
        self.run_folder = run_folder
        names = (path.name.removeprefix("command-") for path in run_folder.glob("command-*"))
        last = max((int(name) for name in names if name.isdecimal()), default=0)
        self.folder = _claim(run_folder, "command-{:03d}".format, last + 1).absolute()
        self.output = self.folder.parent / schema.OUTPUT_FILE
        self.output.touch()
        self._descriptor = os.open(self.output, os.O_RDONLY)
        self.first_offset = os.fstat(self._descriptor).st_size
        self._began = time.time()
        self._kills = memory.KillCount()
        self._end: dict[str, Any] = {}
        self._ended = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, fields: Mapping[str, Any]) -> None:
        record = {"event": "start", "format": schema.FORMAT, "timestamp": self._began, **fields}
        self._thread = threading.Thread(target=self._record, args=(record,), daemon=True)
        self._thread.start()
        threading.Thread(target=self._sync, daemon=True).start()
        if "pid" in fields:
            threading.Thread(target=self._read_resources, args=(fields["pid"],), daemon=True).start()

    def end(self, fields: Mapping[str, Any]) -> None:
        self._end = {"event": "end", "timestamp": time.time(), **fields}
        self._ended.set()
        if self._thread:
            self._thread.join()

    def _record(self, start: Mapping[str, Any]) -> None:
        self._append(schema.RUN_FILE, start)
        heartbeat = threading.Thread(target=self._beat, args=(start.get("folder"),), daemon=True)
        heartbeat.start()
        self._time_lines()
        self._append(schema.RUN_FILE, self._end)
        heartbeat.join()

    def _time_lines(self) -> None:
        """Rows that would come too close together are left out, but never the last before a silence."""
        row = written = {"offset": self.first_offset, "timestamp": round(self._began, 3)}
        self._append(schema.LINE_TIMES_FILE, row)
        written_at, has_ended = self._began, False
        while not has_ended:
            has_ended, now = self._ended.wait(_LOOK_SECONDS), time.time()
            with suppress(OSError):
                if (size := os.fstat(self._descriptor).st_size) != row["offset"]:
                    row = {"offset": size, "timestamp": round(now, 3)}
            is_due = abs(now - written_at) >= min((now - self._began) * _ROW_SHARE, _MOST_ROW_SECONDS)
            if row is not written and (is_due or has_ended):
                self._append(schema.LINE_TIMES_FILE, row)
                written, written_at = row, now

    def _beat(self, working_folder: str | None) -> None:
        gpus, checkout = GpuMonitor(), git.look_up(working_folder or os.curdir)
        gpus.start()
        has_ended = False
        for beat in count(1):
            live = {"timestamp": time.time(), "beat": beat, "gpus": gpus.latest(), "git": checkout.state}
            self._replace(schema.LIVE_FILE, live | self._kills.as_live())
            if has_ended:
                break
            if has_ended := self._ended.wait(_BEAT_SECONDS):
                checkout.wait(_LAST_GIT_SECONDS)
        gpus.close()

    def _read_resources(self, pid: int) -> None:
        history = ResourceHistory(pid, str(self.folder), slurm.memory_limit())
        while not self._ended.wait(_BEAT_SECONDS):
            if history.read_if_due():
                self._replace(schema.RESOURCES_FILE, history.as_data())

    def _sync(self) -> None:
        """Over NFS, other hosts see what the job has printed only once it is synced."""
        while not self._ended.wait(_SYNC_SECONDS):
            with suppress(OSError):
                os.fsync(self._descriptor)

    def _replace(self, name: str, record: Mapping[str, Any]) -> None:
        draft = self.folder / f".{name}"
        with suppress(OSError):
            draft.write_text(_json_line(record))
            draft.replace(self.folder / name)

    def _append(self, name: str, record: Mapping[str, Any]) -> None:
        with suppress(OSError), open(self.folder / name, "a") as file:
            file.write(_json_line(record))


def _json_line(record: Mapping[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"
