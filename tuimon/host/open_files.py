"""The files that a process writes. Sent to remote hosts: standard library, Python 3.8.

Only /proc is read, never the files themselves, so a file system that hangs does no harm.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from tuimon.host import proc

_MAX_DESCRIPTORS = 1024  # of one process; logs are opened early, and a server may have a million sockets
_NO_FILES = ("/dev/null", "/dev/pts/", "/dev/tty", "/dev/nvidia", "/proc/", "/sys/")


class WrittenFile(NamedTuple):
    """A file that a process holds open for writing."""

    pid: int
    link: str  # in /proc
    path: str  # as its process sees it, which may be from inside a container
    inode: int | None  # Linux tells it from 5.14 on


def written_files(pid: int) -> list[WrittenFile]:
    """The files that a process holds open for writing."""
    files = []
    for descriptor in proc.numbered(f"/proc/{pid}/fd")[:_MAX_DESCRIPTORS]:
        path = proc.link(pid, f"fd/{descriptor}")
        if path.startswith("/") and not path.startswith(_NO_FILES):
            words = proc.read_text(f"/proc/{pid}/fdinfo/{descriptor}").split()
            details = dict(zip(words[::2], words[1::2]))
            if int(details.get("flags:", "0"), 8) & (os.O_WRONLY | os.O_RDWR):
                inode = int(details["ino:"]) if "ino:" in details else None
                files.append(WrittenFile(pid, f"/proc/{pid}/fd/{descriptor}", path, inode))
    return files
