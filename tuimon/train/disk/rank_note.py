"""What a process with no log folder leaves when it fails or hangs: one small file in the run's `ranks/`."""

import json
import os
from contextlib import suppress
from time import time
from typing import Any

from tuimon import schema
from tuimon.host import processes, slurm
from tuimon.host.signals import tolerate
from tuimon.train.disk.log_folder import json_line, log_folders, make_folder
from tuimon.train.process import launch
from tuimon.train.process.ranks import JobRank

_STALE_HEARTBEAT_SECONDS = 60


class RankNote:
    """The note of one writer. It exists only while there is something to say."""

    def __init__(self, run_dir: str) -> None:
        self._run_dir = run_dir
        self._path: str | None = None
        self._fields: dict[str, Any] = {}

    def write(self, rank: JobRank, **fields: Any) -> None:
        """Write the note anew, with these fields added to those of earlier calls."""
        if "end" in self._fields:  # the watch for hangs has come too late
            return
        self._fields |= fields
        folder = os.path.join(self._run_dir, schema.RANKS_FOLDER)
        name = f"rank{rank.number}-{os.urandom(6).hex()}{schema.SNAPSHOT_SUFFIX}"
        path = self._path = self._path or os.path.join(folder, name)
        draft = os.path.join(folder, f".{name}.new")
        with tolerate(OSError):
            note = {"format": schema.FORMAT, "timestamp": time(), "rank": rank.number, **processes.identity()}
            note |= {"world_size": rank.world_size, "process_began": launch.process_began()}
            make_folder(folder)
            with open(draft, "wb") as file:
                file.write(json_line({**note, "slurm": slurm.current_job(), **self._fields}))
            os.replace(draft, path)

    def shows(self, stacks: dict[str, Any]) -> bool:
        """Whether the note has the training thread at this very place already."""
        shown = self._fields.get("stacks")
        return shown is not None and (shown["threads"][:1], shown["collectives"]) == (
            stacks["threads"][:1],
            stacks["collectives"],
        )

    def withdraw(self) -> None:
        """Both the trainer and the watch for hangs call this, maybe at once."""
        if (path := self._path) and "end" not in self._fields:
            with tolerate(OSError):
                os.remove(path)
            self._path, self._fields = None, {}


def leader_is_silent(run_dir: str) -> bool | None:
    """Whether the heartbeat of rank 0's newest attempt shows stacks. None if it has no fresh one."""
    with suppress(OSError, ValueError, TypeError, LookupError):
        folders = (path for _, rank, path in reversed(log_folders(run_dir)) if rank == 0)
        if attempt := next((path for path in folders if os.path.exists(f"{path}/{schema.TRAIN_FILE}")), None):
            with open(f"{attempt}/{schema.LIVE_FILE}", "rb") as file:
                live = json.load(file)
            if time() - live["timestamp"] < _STALE_HEARTBEAT_SECONDS:
                return "stacks" in live
    return None
