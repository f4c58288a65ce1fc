"""What a writer's background threads record beside its rows: resources, the git commit and its output."""

import os
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from tuimon import schema
from tuimon.host import git, memory, slurm
from tuimon.host.resources import ResourceHistory
from tuimon.train.disk.log_folder import LogFolder, json_line
from tuimon.train.process import launch

_LAST_GIT_SECONDS = 0.5
# The seconds between two marks in the output, which later grow with the attempt's age.
_SHORTEST_MARK_INTERVAL, _MARK_INTERVALS_IN_AGE = 2.0, 200


class Surroundings:
    """The resources, commit and output marks of one log folder, none read on the training thread."""

    def __init__(self, folder: LogFolder, stdout: str | None, mark: Callable[[int], None]) -> None:
        self._folder = folder
        self._stdout = stdout
        self._mark = mark  # records that the output has reached a size
        self._resources = ResourceHistory(os.getpid(), folder.run_dir, slurm.memory_limit())
        self._git: git.GitLookup | None = None
        self._kills: memory.KillCount | None = None
        self._began = self._marked_at = monotonic()
        self._marked_size = 0

    def begin(self) -> None:
        if code := launch.code_folder():
            self._git = git.look_up(code)
        self._kills = memory.KillCount()

    def finish(self) -> None:
        if self._git:
            self._git.wait(_LAST_GIT_SECONDS)

    def as_live(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"git": self._git.state} if self._git and self._git.state else {}
        return fields | (self._kills.as_live() if self._kills else {})

    def look(self) -> None:
        """Take the reading and the mark that are due. May wait for a disk."""
        if self._resources.read_if_due():
            self._folder.replace(schema.RESOURCES_FILE, json_line(self._resources.as_data()))
        now = monotonic()
        interval = max(_SHORTEST_MARK_INTERVAL, (now - self._began) / _MARK_INTERVALS_IN_AGE)
        if self._stdout and now - self._marked_at >= interval:
            self._marked_at = now
            with suppress(OSError):
                if (size := os.stat(self._stdout).st_size) != self._marked_size:
                    self._marked_size = size
                    self._mark(size)
