"""What /proc tells of a running script. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
from typing import NamedTuple

from tuimon.host import proc
from tuimon.host.open_files import written_files


class Script(NamedTuple):
    """A Python process."""

    arguments: list[str]
    folder: str  # its working one
    started_at: float


def script_of(pid: int) -> Script | None:
    if not os.path.basename(proc.link(pid, "exe")).startswith("python"):
        return None
    arguments, folder, status = proc.command_line(pid)[1:-1], proc.link(pid, "cwd"), proc.process_status(pid)
    return Script(arguments, folder, status.started_at) if folder and status else None


def printed_files(pid: int) -> list[str]:
    """Where its standard output and error end up, also by way of a pipe to `tee`."""
    streams = {proc.link(pid, "fd/1"), proc.link(pid, "fd/2")}
    pipes = {stream for stream in streams if stream.startswith("pipe:")}
    others = proc.pids_of({os.geteuid()}) if pipes else []
    readers = (other for other in others if proc.link(other, "fd/0") in pipes)
    copies = {file.path for reader in readers for file in written_files(reader)}
    return sorted(path for path in streams | copies if path.startswith("/") and os.path.isfile(path))
