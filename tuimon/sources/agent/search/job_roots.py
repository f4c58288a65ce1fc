"""The logs of this user's jobs and processes, which stand in for the roots of a path in `tuimon jobs`."""

from __future__ import annotations

import math
import os
import re
import threading
import time
from pathlib import PurePath
from typing import Any, Iterable, Iterator

from tuimon import schema
from tuimon.host.open_files import written_files
from tuimon.host.proc import pids_of
from tuimon.host.scripts import Script, script_of
from tuimon.host.squeue import TIME_OUT, queue_watch
from tuimon.sources.agent.search import names
from tuimon.sources.agent.search.named_paths import named_paths
from tuimon.sources.agent.search.recent_logs import is_log, is_own_and_recent, recent_logs
from tuimon.sources.messages import JOBS_PATH, Root, is_inside

RECENT_SECONDS = 600  # a log that nothing holds open counts as being written for so long

_FIRST_WAIT = 2 * TIME_OUT
_LEAST_PAUSE = 3.0  # seconds
_PAUSE_FACTOR = 30  # times what a search took, since a cluster's file server is shared
_OF_OTHER_PROGRAMS = re.compile(r"^/(var/log|run)/|/\.(cache|local|config|npm|[\w-]+-server)/")
_OF_A_COMMAND = re.compile(r"command-\d+")
_TEXT_SUFFIXES = ("log", "txt", "out", "err")
# A split's folder, a Trainer's checkpoint, and where MMEngine, MLflow and DVCLive keep their points.
_INSIDE_A_RUN = re.compile(
    r"(/(train|val|validation|eval|test|checkpoint-\d+|last-checkpoint|vis_data)"
    r"|(?<=/[0-9a-f]{32})/metrics(/.+)?|/plots/metrics(/.+)?)$"
)


class JobRoots:
    """Every log that has been found, for as long as it exists. A thread looks for more.

    It is generous, since only the viewer can tell whether a file holds a training.
    """

    typed = name = JOBS_PATH

    def __init__(self, patterns: names.FilePatterns) -> None:
        self._patterns = patterns
        self._found: frozenset[str] = frozenset()
        self._finder: threading.Thread | None = None
        self._find_due = self._search_due = -math.inf

    def roots(self) -> list[Root]:
        """The first call waits for the queue and the search, since there is nothing to read before them."""
        finder = self._finder
        if finder is None or not (finder.is_alive() or time.monotonic() < self._find_due):
            self._finder = threading.Thread(target=self._find, name="tuimon-jobs", daemon=True)
            self._finder.start()
            self._finder.join(0 if finder else _FIRST_WAIT)
        found = self._found
        outermost = (path for path in sorted(found) if found.isdisjoint(map(str, PurePath(path).parents)))
        return [Root(path, path, not os.path.isdir(path)) for path in outermost if os.path.exists(path)]

    def _find(self) -> None:
        jobs, pids = _started_jobs(), pids_of({os.geteuid()})
        pythons = {pid: script for pid in pids if (script := script_of(pid))}
        scripts = {pid: script for pid, script in pythons.items() if not _is_a_viewer(script)}
        logs = {log for log in _written_by(pids) if is_log(log, self._patterns)}
        # What is open on another node does not show here, and some loggers close a log after each row.
        if (began := time.monotonic()) >= self._search_due:
            logs.update(recent_logs(_folders_to_search(scripts.values(), jobs), self._patterns))
            self._search_due = began + _PAUSE_FACTOR * (time.monotonic() - began)
        logs -= _written_by(pythons.keys() - scripts.keys()) - _written_by(scripts)
        outputs = {output for job in jobs for output in job["outputs"] if os.path.isfile(output)}
        projects = {*(script.folder for script in scripts.values()), *(job["folder"] for job in jobs)}
        roots = {_root_of(log, projects) for log in logs - outputs if not _OF_OTHER_PROGRAMS.search(log)}
        self._found |= outputs | roots
        self._find_due = time.monotonic() + _LEAST_PAUSE


def _started_jobs() -> list[dict[str, Any]]:
    reading = queue_watch().latest(TIME_OUT + 1) if queue_watch().is_installed else None
    jobs = reading.jobs if reading else None
    return [job for job in jobs or () if job["state"] != "PENDING" or job["restarts"]]


def _is_a_viewer(script: Script) -> bool:
    """tuimon itself or its agent, whose printed progress looks like a training's."""
    words = [os.path.basename(word) for word in script.arguments[:3]]
    return not {"tuimon", "-ISB"}.isdisjoint(words[:2]) and "run" not in words


def _written_by(pids: Iterable[int]) -> set[str]:
    return {file.path for pid in pids for file in written_files(pid)}


def _folders_to_search(scripts: Iterable[Script], jobs: list[dict[str, Any]]) -> dict[str, float]:
    """Each with the instant after which a log there may be of a script or a job."""
    starts = []
    for script in scripts:
        named = [os.path.join(script.folder, word.rpartition("=")[2]) for word in script.arguments]
        starts.append((script.folder, named, max(script.started_at, time.time() - RECENT_SECONDS)))
    for job in jobs:
        # SLURM forgets when a requeued job first started.
        since = (job["submitted_at"] or 0) - RECENT_SECONDS if job["restarts"] else job["started_at"] or 0
        starts.append((job["folder"], named_paths(job["outputs"], job["folder"]), since))
    folders: dict[str, float] = {}
    for own, named, since in starts:
        for folder in {own, *_changed_folders(named, since)} - {"/"}:
            folders[folder] = min(since, folders.get(folder, math.inf))
    return folders


def _changed_folders(paths: Iterable[str], since: float) -> Iterator[str]:
    """A dataset's folder is left out, as it has not changed."""
    for path in paths:
        if os.path.isdir(path) and is_own_and_recent(path, since):
            yield os.path.realpath(path)


def _root_of(log: str, projects: set[str]) -> str:
    """Its run's folder, or the file alone where that folder is a project's, which may hold any number."""
    folder, name = os.path.split(log)
    above, folder_name = os.path.split(folder)
    if schema.parse_log_folder(folder_name) or _OF_A_COMMAND.fullmatch(folder_name):
        return above
    if names.suffix(name) in _TEXT_SUFFIXES or _holds_any(folder, projects):
        return log
    run = _INSIDE_A_RUN.sub("", folder) or "/"
    return folder if _holds_any(run, projects) else run


def _holds_any(folder: str, paths: set[str]) -> bool:
    return any(is_inside(path, folder) for path in paths)
