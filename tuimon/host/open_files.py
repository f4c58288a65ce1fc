"""This host's processes, and the files that they write. Sent to remote hosts: standard library, Python 3.8.

Only /proc is read, never the files themselves, so a file system that hangs does no harm. Where there is no
/proc, as on macOS, there seem to be no processes.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Container, NamedTuple

_MAX_DESCRIPTORS = 1024  # of one process; logs are opened early, and a server may have a million sockets
_NO_FILES = ("/dev/null", "/dev/pts/", "/dev/tty", "/dev/nvidia", "/proc/", "/sys/")


class ProcessStatus(NamedTuple):
    pid: int
    start: int  # clock ticks since boot, which tell it from a later process with the same pid
    program: str  # the first 15 characters of its name
    parent: int
    cpu_ticks: int


class WrittenFile(NamedTuple):
    pid: int
    link: str  # in /proc
    path: str  # as its process sees it, which may be from inside a container
    inode: int | None  # Linux tells it from 5.14 on


def pids_of(users: Container[int]) -> list[int]:
    pids = []
    with suppress(FileNotFoundError):
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if os.stat(f"/proc/{name}").st_uid in users:
                    pids.append(int(name))
    return pids


def process_status(pid: int) -> ProcessStatus | None:
    """None once it has exited."""
    try:
        head, _, rest = _read(f"/proc/{pid}/stat").rpartition(b")")
    except OSError:
        return None
    fields = rest.split()
    if not fields or fields[0] in b"ZX":
        return None
    program = os.fsdecode(head.partition(b"(")[2])
    return ProcessStatus(pid, int(fields[19]), program, int(fields[1]), int(fields[11]) + int(fields[12]))


def written_files(pid: int) -> list[WrittenFile]:
    """Those that a process holds open for writing."""
    try:
        descriptors = os.listdir(f"/proc/{pid}/fd")[:_MAX_DESCRIPTORS]
    except OSError:
        return []
    files = []
    for descriptor in descriptors:
        link = f"/proc/{pid}/fd/{descriptor}"
        try:
            path = os.readlink(link)
            if path.startswith("/") and not path.startswith(_NO_FILES):
                words = _read(f"/proc/{pid}/fdinfo/{descriptor}").split()
                details = dict(zip(words[::2], words[1::2]))
                if int(details[b"flags:"], 8) & (os.O_WRONLY | os.O_RDWR):
                    inode = int(details[b"ino:"]) if b"ino:" in details else None
                    files.append(WrittenFile(pid, link, path, inode))
        except (OSError, KeyError):
            continue
    return files


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 4096)
    finally:
        os.close(descriptor)
