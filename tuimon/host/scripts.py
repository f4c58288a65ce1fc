"""What /proc tells of a running script. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

from tuimon.host.open_files import pids_of, process_status, written_files
from tuimon.host.processes import started_at


class Script(NamedTuple):
    """A Python process."""

    arguments: list[str]
    folder: str  # its working one
    started_at: float


def script_of(pid: int) -> Script | None:
    with suppress(OSError):
        status = process_status(pid)
        if status and os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("python"):
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                arguments = os.fsdecode(file.read()).split("\0")[1:-1]
            return Script(arguments, os.readlink(f"/proc/{pid}/cwd"), started_at(status.start))
    return None


def printed_files(pid: int) -> list[str]:
    """Where its standard output and error end up, also by way of a pipe to `tee`."""
    streams = {_leads_to(pid, 1), _leads_to(pid, 2)}
    pipes = {stream for stream in streams if stream.startswith("pipe:")}
    readers = [other for other in pids_of({os.geteuid()}) if _leads_to(other, 0) in pipes] if pipes else []
    copies = {file.path for reader in readers for file in written_files(reader)}
    return sorted(path for path in streams | copies if path.startswith("/") and os.path.isfile(path))


def _leads_to(pid: int, descriptor: int) -> str:
    try:
        return os.readlink(f"/proc/{pid}/fd/{descriptor}")
    except OSError:
        return ""
