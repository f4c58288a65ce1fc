"""Tells which logs are a job's own.

A log that one of the job's processes holds open is surely the job's. Some loggers open their file only for a
moment, so a log that has changed since the job began counts too, unless something else may have written it:
another run's curve would be worse than none.
"""

import math
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from tuimon.formats.items import CONFIG
from tuimon.formats.registry import detect, file_names, tools
from tuimon.formats.tool import Precedence
from tuimon.host.open_files import written_files
from tuimon.host.proc import ProcessStatus, pids_of, process_status
from tuimon.sources.agent.follow.files import opened
from tuimon.sources.agent.search.listing import list_folder
from tuimon.sources.agent.search.names import FilePatterns
from tuimon.sources.messages import HEAD_BYTES

_MAX_DEPTH, _MAX_FOLDERS = 6, 2_000
_RIVAL_SECONDS = 10.0  # another program that has been idle this long writes no log
_DATABASES = (".db", ".sqlite")  # they hold other runs too


class OwnLogs:
    """The logs of the processes below this one, as far as they have been found."""

    def __init__(self, command: Sequence[str], began: float) -> None:
        self.formats: dict[Path, str] = {}
        self._began = began
        self._working_folder = Path.cwd()
        words = filter(None, (word.rpartition("=")[2] for word in command[1:]))
        self._named = {Path(os.path.realpath(word)) for word in words}
        self._patterns = FilePatterns(file_names())
        self._judged_at: dict[Path, float] = {}  # the date that each file had when it was not taken
        self._cpu_ticks: dict[int, int] = {}  # of other Python processes, at the last look
        self._rival_worked_at = -math.inf

    def look(self) -> None:
        ours, others = _processes()
        held = {path for path in _held_by(ours) if self._patterns.is_candidate(str(path))}
        self._add(held)
        has_rival = self._has_rival(others)
        changed = {path: date for path, date in self._changed_files() if path not in self.formats}
        unjudged = {path for path, date in changed.items() if self._judged_at.get(path) != date}
        self._judged_at |= changed
        if not has_rival and (likely := set(filter(self._may_be_ours, unjudged))):
            self._add(likely - _held_by(others))

    def has_others(self, folder: Path) -> bool:
        """Whether it holds logs that are not the job's."""
        return any(path not in self.formats and self._format(path) for path in self._files_below([folder]))

    def _add(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path not in self.formats and (format := self._format(path)):
                self.formats[path] = format

    def _format(self, path: Path) -> str | None:
        """None for all but a log that is better than printed text."""
        with suppress(OSError), opened(str(path)) as descriptor:
            format = detect(str(path), os.read(descriptor, HEAD_BYTES))
            if format and format.name != CONFIG and path.suffix not in _DATABASES:
                return format.name if tools()[format.name].precedence < Precedence.CONSOLE else None
        return None

    def _may_be_ours(self, path: Path) -> bool:
        """Under SLURM, jobs on other nodes share the folder unseen."""
        job_id = os.environ.get("SLURM_JOB_ID")
        is_named = path in self._named or path.parent in self._named - {self._working_folder}
        return not job_id or is_named or path.parent.name == f"version_{job_id}"  # Lightning's default there

    def _has_rival(self, others: Iterable[ProcessStatus]) -> bool:
        """Whether another Python program has lately been at work in the job's folder or below it."""
        before, self._cpu_ticks = self._cpu_ticks, {}
        for process in others:
            with suppress(OSError):
                is_near = Path(os.readlink(f"/proc/{process.pid}/cwd")).is_relative_to(self._working_folder)
                if is_near and process.program.startswith(("python", "pt_")):  # torch renames its threads
                    self._cpu_ticks[process.pid] = process.cpu_ticks
        if self._cpu_ticks != before:
            self._rival_worked_at = time.monotonic()
        return time.monotonic() < self._rival_worked_at + _RIVAL_SECONDS

    def _changed_files(self) -> Iterator[tuple[Path, float]]:
        """Since the job began, each with its date."""
        named_files = filter(os.path.isfile, self._named)
        for path in chain(named_files, self._files_below([self._working_folder, *self._named])):
            with suppress(OSError):
                if (status := path.lstat()).st_mtime >= self._began and status.st_uid == os.geteuid():
                    yield path, status.st_mtime

    def _files_below(self, tops: Iterable[Path]) -> Iterator[Path]:
        """Those that may be logs, the nearest first. Links are not followed: they often lead to data sets."""
        waiting = deque((top, 0) for top in tops)
        seen: set[Path] = set()
        while waiting and len(seen) < _MAX_FOLDERS:
            folder, depth = waiting.popleft()
            if folder in seen or depth > _MAX_DEPTH:
                continue
            seen.add(folder)
            with suppress(OSError):
                listing = list_folder(str(folder), self._patterns, named=depth == 0)
                yield from (folder / name for name in listing.files if name not in listing.links)
                waiting += [
                    (folder / name, depth + 1) for name in listing.folders if name not in listing.links
                ]


def _processes() -> tuple[list[ProcessStatus], list[ProcessStatus]]:
    """The user's processes below this one, and those that are neither below it nor above it."""
    by_pid = {process.pid: process for process in map(process_status, pids_of({os.geteuid()})) if process}

    def lineage(pid: int) -> set[int]:
        pids = set()
        while pid in by_pid and pid not in pids:
            pids.add(pid)
            pid = by_pid[pid].parent
        return pids

    above = lineage(os.getpid())
    ours = {pid for pid in by_pid.keys() - above if os.getpid() in lineage(pid)}
    return [by_pid[pid] for pid in ours], [by_pid[pid] for pid in by_pid.keys() - above - ours]


def _held_by(processes: Iterable[ProcessStatus]) -> set[Path]:
    return {Path(file.path) for process in processes for file in written_files(process.pid)}
