"""Links the logs that a job writes elsewhere into its run's folder, where the viewer finds them."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuimon.launcher.own_logs import OwnLogs

_FILE_LINKS = "logs"  # the folder for links to single files
# Looks lie at least so many seconds, this share of the job's age and so many times their cost apart.
_LEAST_PAUSE, _AGE_SHARE, _TIMES_COST = 0.5, 0.02, 50
_LAST_LOOK_SECONDS = 10.0


class LogLinker:
    """A thread that looks for the job's logs, often at first and then more rarely."""

    def __init__(self, run_folder: Path, command: Sequence[str]) -> None:
        self._run_folder = run_folder.resolve()
        self._command = command
        self._began = run_folder.stat().st_mtime  # by the file server's clock, since it has just changed
        self._links: dict[Path, Path] = {}  # by target
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def finish(self) -> None:
        """Take a last look, for a log that was written only at the end."""
        self._ended.set()
        self._thread.join(_LAST_LOOK_SECONDS)

    def _run(self) -> None:
        from tuimon.launcher.own_logs import OwnLogs  # this imports numpy, which must not delay the job

        logs = OwnLogs(self._command, self._began)
        began, pause, has_ended = time.monotonic(), 0.0, False
        while not has_ended:
            has_ended = self._ended.wait(pause)
            looked_at = time.monotonic()  # not CPU time: on a cluster, the cost is the file server's
            with suppress(OSError):
                logs.look()
                self._link(
                    {path for path in self._targets(logs) if not path.is_relative_to(self._run_folder)}
                )
            # The first look also pays for imports.
            cost = time.monotonic() - looked_at if pause else 0.0
            pause = max(_LEAST_PAUSE, (time.monotonic() - began) * _AGE_SHARE, cost * _TIMES_COST)

    def _targets(self, logs: OwnLogs) -> Iterator[Path]:
        """Each run's folder, or else the logs alone where the folder holds more than that run."""
        from tuimon.sources.messages import Root
        from tuimon.store.grouping.files import group_runs

        formats = {str(path): format for path, format in logs.formats.items()}
        for run in group_runs([Root("/", "/", False)], formats):
            for log in map(Path, run.logs):
                narrow = [folder for folder in (Path(run.folder), log.parent) if not self._is_wide(folder)]
                # A tool that takes many files for one run keeps its earlier attempts beside this one.
                is_whole = narrow and (run.tool.layout.select or not logs.has_others(narrow[0]))
                yield narrow[0] if is_whole else log

    def _is_wide(self, folder: Path) -> bool:
        is_above_ours = folder in self._run_folder.parents
        return is_above_ours or (folder != self._run_folder and Path.cwd().is_relative_to(folder))

    def _link(self, targets: set[Path]) -> None:
        for target in self._links.keys() - targets:
            self._links.pop(target).unlink(missing_ok=True)
        for target in targets - self._links.keys():
            home = self._run_folder if target.is_dir() else self._run_folder / _FILE_LINKS
            home.mkdir(exist_ok=True)
            links = (home / (f"{number}-{target.name}" if number > 1 else target.name) for number in count(1))
            link = next(link for link in links if not os.path.lexists(link) or link.resolve() == target)
            if not link.is_symlink():  # an earlier start may have made it
                link.symlink_to(os.path.relpath(target, home))
            self._links[target] = link
