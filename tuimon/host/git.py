"""The commit that a folder has checked out. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import threading
from contextlib import suppress
from typing import Any

# Without optional locks, `status` leaves the index alone, and so cannot get in the way of the user's own git.
_STATUS = (
    "--no-optional-locks",
    "-c",
    "core.fsmonitor=false",
    "status",
    "--porcelain=v2",
    "--branch",
    "-uno",
)
_LONGEST_SECONDS = 30

_lookups: dict[tuple[int, str], GitLookup] = {}  # by pid, since a forked child has none of their threads


class GitLookup:
    """One `git status`, in a thread of its own. `state` is None until it has given a commit."""

    def __init__(self, folder: str) -> None:
        self.state: dict[str, Any] | None = None
        self._thread = threading.Thread(target=self._run, args=(folder,), name="tuimon-git", daemon=True)
        with suppress(RuntimeError):  # no thread can start while Python exits
            self._thread.start()

    def wait(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _run(self, folder: str) -> None:
        with suppress(OSError):
            status = _status(folder)
            if commit := re.match(rb"# branch\.oid ([0-9a-f]{40,64})\n", status):
                dirty = any(not line.startswith(b"#") for line in status.splitlines())
                self.state = {"commit": commit[1].decode(), "dirty": dirty}


def look_up(folder: str) -> GitLookup:
    """The lookup for a folder. A process asks once, since its code was loaded once."""
    key = os.getpid(), folder
    if key not in _lookups:
        _lookups[key] = GitLookup(folder)
    return _lookups[key]


def _status(folder: str) -> bytes:
    git = shutil.which("git")
    if git is None or not _is_in_checkout(folder):
        return b""
    try:
        # Without `close_fds` this is a posix_spawn, which a fork in another thread cannot hold up.
        return subprocess.check_output(
            [git, "-C", folder, *_STATUS],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            close_fds=False,
            timeout=_LONGEST_SECONDS,
        )
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError) as error:
        return error.output or b""  # all of it, if only a forked worker has held the pipe open


def _is_in_checkout(folder: str) -> bool:
    parent = os.path.dirname(folder)
    return os.path.exists(os.path.join(folder, ".git")) or (parent != folder and _is_in_checkout(parent))
