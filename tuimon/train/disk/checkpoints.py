"""What a checkpoint's record says of its file, so that a viewer can tell later what has become of it."""

import os
import stat
from time import time
from typing import Any

from tuimon.host.signals import tolerate
from tuimon.redaction import without_secrets

_JUST_WRITTEN_SECONDS = 60  # an older file is one that a save in the background has yet to replace


def checkpoint_path(path: str | os.PathLike[str]) -> str:
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise ValueError(f"log_checkpoint takes the path of a file or a folder, not {name!r}")
    return without_secrets([name])[0] if "://" in name else os.path.abspath(os.path.expanduser(name))


def fingerprint(path: str, run_dir: str) -> dict[str, Any]:
    """Its folder's inode and its date. Nothing off the run's file system, where a viewer may not see it."""
    with tolerate(OSError):
        saved, parent = os.stat(path), os.stat(os.path.dirname(path))
        if saved.st_dev == os.stat(run_dir).st_dev:
            is_new_file = stat.S_ISREG(saved.st_mode) and time() - saved.st_mtime < _JUST_WRITTEN_SECONDS
            return {"folder_inode": str(parent.st_ino), "modified": saved.st_mtime if is_new_file else None}
    return {}
