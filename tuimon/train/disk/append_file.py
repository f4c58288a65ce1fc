"""One file that only grows, and the bytes that it could not take yet."""

from __future__ import annotations

import errno
import os
from contextlib import suppress

_COPY_BYTES = 1024 * 1024
# Readable too, so that what it holds can be saved if somebody deletes it.
_FLAGS = os.O_RDWR | os.O_CREAT | os.O_APPEND


class AppendFile:
    """Unbuffered: a kill loses nothing, and a forked child has nothing to write again."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.fd: int | None = None
        self.waiting = bytearray()
        self.torn = 0  # bytes on disk of the first waiting line
        self.is_synced = True

    def write_waiting(self, folder_fd: int) -> None:
        if self.fd is None:
            self.fd = self._open(folder_fd, _FLAGS)
        while self.waiting:
            self.took(os.write(self.fd, self.waiting))

    def took(self, count: int) -> None:
        """The first `count` waiting bytes are on disk."""
        line_end = self.waiting.rfind(b"\n", 0, count)
        self.torn = self.torn + count if line_end < 0 else count - line_end - 1
        del self.waiting[:count]
        self.is_synced = False

    def copy_back(self, folder_fd: int) -> None:
        """If the file was deleted, make it again from what its descriptor still reaches."""
        if self.fd is None or not is_deleted(self.fd):
            return
        fresh = self._open(folder_fd, _FLAGS | os.O_TRUNC)
        try:
            copied = 0
            while chunk := os.pread(self.fd, _COPY_BYTES, copied):
                copied += os.write(fresh, chunk)
        except OSError as error:
            if error.errno != errno.ESTALE:  # deleted from another NFS client: the old bytes are gone
                os.close(fresh)
                raise
        stale, self.fd, self.is_synced = self.fd, fresh, False
        with suppress(OSError):
            os.close(stale)

    def close(self) -> None:
        fd, self.fd = self.fd, None
        if fd is None:
            return
        if self.waiting and self.torn:
            with suppress(OSError):
                os.ftruncate(fd, os.fstat(fd).st_size - self.torn)
        with suppress(OSError):
            os.close(fd)

    def _open(self, folder_fd: int, flags: int) -> int:
        if parent := os.path.dirname(self.name):
            with suppress(FileExistsError):
                os.mkdir(parent, dir_fd=folder_fd)
        return os.open(self.name, flags, 0o666, dir_fd=folder_fd)


def is_deleted(fd: int) -> bool:
    try:
        return os.fstat(fd).st_nlink == 0
    except OSError as error:
        return error.errno in (errno.ESTALE, errno.ENOENT)
