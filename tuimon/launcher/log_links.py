"""Links the logs that a job writes elsewhere into its run's folder, where the viewer finds them."""

from __future__ import annotations

import glob
import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from tuimon import schema

if TYPE_CHECKING:
    from tuimon.launcher.own_logs import OwnLogs

_FILE_LINKS = "logs"  # the folder for links to single files
_SILENT_SECONDS = 60.0  # a job whose heartbeat is older than this has gone
# Looks lie at least so many seconds, this share of the job's age and so many times their cost apart.
_LEAST_PAUSE, _AGE_SHARE, _TIMES_COST = 0.5, 0.02, 50
_LAST_LOOK_SECONDS = 10.0


class LogLinker:
    """A thread that looks for the job's logs, often at first and then more rarely."""

    def __init__(self, records: Path, command: Sequence[str]) -> None:
        """`records` is the folder of this start's records, in the run's folder."""
        self._records = records
        self._run_folder = records.parent.resolve()
        self._command = command
        # By the file server's clock, since the folder has just changed.
        self._began = self._run_folder.stat().st_mtime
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
        before = set(self._links)
        for target in before - targets:
            self._links.pop(target).unlink(missing_ok=True)
        for target in filter(self._take_over, targets - before):
            home = self._run_folder if target.is_dir() else self._run_folder / _FILE_LINKS
            home.mkdir(exist_ok=True)
            links = (home / (f"{number}-{target.name}" if number > 1 else target.name) for number in count(1))
            link = next(link for link in links if not os.path.lexists(link) or link.resolve() == target)
            if not link.is_symlink():  # an earlier start may have made it
                link.symlink_to(os.path.relpath(target, home))
            self._links[target] = link
        if self._links.keys() != before:
            self._record_links()

    def _take_over(self, target: Path) -> bool:
        """Remove the links of ended jobs beside ours, which would show our points. False if one lives."""
        places = (f"*/{glob.escape(target.name)}", f"*/{_FILE_LINKS}/{glob.escape(target.name)}")
        for link in chain(*map(self._run_folder.parent.glob, places)):
            folder = self._run_folder.parent / link.relative_to(self._run_folder.parent).parts[0]
            starts = link.is_symlink() and link.resolve() == target and sorted(folder.glob("command-[0-9]*"))
            if starts and folder.resolve() != self._run_folder:
                if _is_under_way(starts[-1]):
                    return False
                with suppress(OSError):  # it may be another user's
                    link.unlink()
        return True

    def _record_links(self) -> None:
        """For a viewer that meets a log under its own name, and so passes over the link."""
        names = [name for log in self._links for name in (str(log), os.path.relpath(log, self._run_folder))]
        draft = self._records / f".{schema.LINKS_FILE}"
        draft.write_text(json.dumps({"logs": names}))
        draft.replace(self._records / schema.LINKS_FILE)


def _is_under_way(records: Path) -> bool:
    with suppress(OSError):
        is_beating = time.time() - (records / schema.LIVE_FILE).stat().st_mtime < _SILENT_SECONDS
        return is_beating and b'{"event":"end"' not in (records / schema.RUN_FILE).read_bytes()
    return False
