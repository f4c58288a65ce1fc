"""One file that only grows, and the bytes that it could not take yet."""

import errno
import os
import sys

from tuimon.host.signals import pass_on, tolerate

_COPY_BYTES = 1024 * 1024
# Readable too, so that what it holds can be saved if somebody deletes it.
_FLAGS = os.O_RDWR | os.O_CREAT | os.O_APPEND


class AppendFile:
    """An unbuffered file: a kill loses nothing, and a forked child has nothing to write again.

    The file's size tells how much of `waiting` is on disk. A count would be lost with the result of a write
    that a signal handler's exception cuts off, and the row would be written twice.
    """

    def __init__(self, name: str, waiting: bytes = b"") -> None:
        self.name = name
        self.fd: int | None = None
        self.waiting = bytearray(waiting)
        self._start = 0  # where in the file `waiting` begins
        self.is_synced = True

    def queue(self, line: bytes, written: int = 0) -> None:
        """Let a line wait, of which `written` bytes are on disk already."""
        if not self.waiting and self.fd is not None:
            self._start = sys.maxsize  # if the size cannot be had, none of the line counts as written
            with tolerate(OSError):
                self._start = os.fstat(self.fd).st_size - written
        self.waiting += line

    def write_waiting(self, folder_fd: int) -> None:
        if self.fd is None:
            self.fd = self._open(folder_fd, _FLAGS)
        self.is_synced = False
        size = os.fstat(self.fd).st_size
        self._start = min(self._start, size)  # somebody may have emptied the file
        written = size - self._start
        while chunk := self.waiting[written : written + _COPY_BYTES]:
            written += os.write(self.fd, chunk)
        self.waiting.clear()

    def ends_with(self, line: bytes) -> bool:
        if self.waiting or self.fd is None:
            return self.waiting.endswith(line)
        return os.pread(self.fd, len(line), max(os.fstat(self.fd).st_size - len(line), 0)) == line

    def give_up(self) -> int:
        """Forget what waits, and leave no torn line. Gives the number of lines that are lost."""
        kept = 0
        if self.fd is not None:
            with tolerate(OSError):
                if (written := os.fstat(self.fd).st_size - self._start) > 0:
                    kept = self.waiting.rfind(b"\n", 0, written) + 1
                    os.ftruncate(self.fd, self._start + kept)
        lost = self.waiting.count(b"\n", kept)
        self.waiting.clear()
        return lost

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
        self.close()
        self.fd, self.is_synced = fresh, False

    def close(self) -> None:
        fd, self.fd = self.fd, None
        if fd is not None:
            with tolerate(OSError):
                os.close(fd)

    def _open(self, folder_fd: int, flags: int) -> int:
        if parent := os.path.dirname(self.name):
            with tolerate(FileExistsError):
                os.mkdir(parent, dir_fd=folder_fd)
        return os.open(self.name, flags, 0o666, dir_fd=folder_fd)


def is_deleted(fd: int) -> bool:
    try:
        return os.fstat(fd).st_nlink == 0
    except OSError as error:
        pass_on(error)
        return error.errno in (errno.ESTALE, errno.ENOENT)
