"""Opening files that others write."""

from __future__ import annotations

import errno
import os
import stat
import time
from contextlib import contextmanager
from typing import Iterator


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


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
