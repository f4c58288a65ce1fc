"""How this process was started, and where it prints. Never its environment."""

import os
import stat
import sys
import time
from itertools import accumulate
from typing import Any

from tuimon.host import proc
from tuimon.host.signals import tolerate
from tuimon.redaction import without_secrets

_LONGEST_WORD, _LONGEST_COMMAND = 4000, 32_000  # characters
_IMPORTED_AT = time.time()


def _working_folder() -> str | None:
    with tolerate(OSError):
        return os.getcwd()
    return None


_FOLDER = _working_folder()  # now, since Hydra and Ray Tune change it


def start_fields() -> dict[str, Any]:
    stdout, stderr = _regular_file(1), _regular_file(2)
    return {
        "command": _command(),
        "folder": _FOLDER,
        "process_began": process_began(),
        "stdout": stdout,
        "stderr": None if stderr == stdout else stderr,
    }


def code_folder() -> str | None:
    """Where to look for a git checkout: beside the script, unless that is an installed tool."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    is_own = isinstance(script, str) and os.path.isabs(script) and not script.startswith(sys.prefix + os.sep)
    return os.path.dirname(script) if script and is_own else _FOLDER


def process_began() -> float:
    """When this process started. A viewer groups the ranks of one start by their overlapping lives."""
    status = proc.read_status(os.getpid())
    return round(status.started_at, 2) if status else _IMPORTED_AT


def _command() -> list[str]:
    words = [word if len(word) <= _LONGEST_WORD else "…" for word in sys.orig_argv]
    fitting = sum(length <= _LONGEST_COMMAND for length in accumulate(len(word) + 1 for word in words))
    return without_secrets(words if fitting == len(words) else [*words[:fitting], "…"])


def _regular_file(fd: int) -> str | None:
    path = proc.link(os.getpid(), f"fd/{fd}")
    with tolerate(OSError):
        if os.path.isabs(path) and stat.S_ISREG(os.stat(path).st_mode):
            return path
    return None
