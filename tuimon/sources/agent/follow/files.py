"""Opening files that others write, and reading media from them."""

from __future__ import annotations

import errno
import os
import stat
import time
from contextlib import contextmanager
from typing import Iterator

from tuimon.sources.agent import limits
from tuimon.sources.messages import Fetch, Fetched, is_inside


class ReplacedError(Exception):
    """The file no longer begins with the bytes that were read from it."""


class TooLargeError(Exception):
    """The text says which limit the file is over."""


@contextmanager
def opened(path: str) -> Iterator[int]:
    """A descriptor for one look. Opening afresh is what makes NFS drop its stale size and content."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)  # a named pipe would block
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        yield descriptor
    finally:
        os.close(descriptor)


def age(status: os.stat_result) -> float:
    return max(0.0, time.time() - status.st_mtime)


def fetch(request: Fetch) -> Fetched:
    """Reads media. The pointers come from logs, so they are not trusted."""
    try:
        return Fetched(request.ticket, "", _read_ranges(request))
    except OSError as error:
        return Fetched(request.ticket, f"{request.name}: {error.strerror}", b"")
    except ValueError as error:
        return Fetched(request.ticket, f"{request.name}: {error}", b"")


def _read_ranges(request: Fetch) -> bytes:
    path = os.path.realpath(request.name)
    if not is_inside(path, os.path.realpath(request.inside)):
        raise ValueError("outside its run")
    with opened(path) as descriptor:
        length = os.fstat(descriptor).st_size
        ranges = request.ranges or [(0, length)]
        if any(offset < 0 or size < 0 or offset > length for offset, size in ranges):
            raise ValueError("the file has no such range")
        if sum(size for _, size in ranges) > limits.MAX_FETCH_BYTES:
            raise ValueError(f"over the limit of {limits.MAX_FETCH_BYTES // limits.MIB} MiB")
        return b"".join(os.pread(descriptor, size, offset) for offset, size in ranges)
