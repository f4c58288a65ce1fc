"""One writer's log-NNN folder. No fault of the disk gets past this class."""

import json
import os
import threading
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any

from tuimon import schema
from tuimon.host.signals import pass_on, tolerate
from tuimon.train.disk.append_file import AppendFile, is_deleted
from tuimon.train.notices import Notices, say

MOST_WAITING_BYTES = 64 * 1024 * 1024
MOST_FILES = 256  # each stays open, and the script needs descriptors too


def json_line(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def log_folders(run_dir: str) -> list[tuple[int, int, str]]:
    """The number, rank and path of each writer's folder, oldest first."""
    parsed = [(schema.parse_log_folder(name), name) for name in os.listdir(run_dir)]
    return sorted((*place, os.path.join(run_dir, name)) for place, name in parsed if place)


class LogFolder:
    """The open files of a folder, reached through its descriptor, so that a run may be moved meanwhile.

    `lock` is the writer's one lock. The callers of `append`, `add_media` and `settle` hold it.
    """

    def __init__(self, run_dir: str, rank: int, notices: Notices, lock: "threading.RLock") -> None:
        self.run_dir = run_dir
        self._rank = rank
        self._notices = notices
        self.lock = lock
        self._fd: int | None = None
        self._half_claimed: str | None = None
        self._files: dict[str, AppendFile] = {}
        self._media: deque[AppendFile] = deque()  # whole files that wait for room, and are closed meanwhile
        self._waiting_bytes = 0
        self._is_in_use = False  # since the last repair
        self._is_released = False
        self.dropped_rows = 0
        self.write_error: str | None = None  # why something waits

    def append(self, name: str, line: bytes, is_vital: bool = False) -> None:
        self._is_in_use = True
        file = self._files.get(name)
        if file is None or file.fd is None or file.waiting:
            self._append_with_care(name, line, is_vital)
            return
        file.is_synced = False
        try:
            written = os.write(file.fd, line)
        except OSError as error:
            pass_on(error)
            written = 0
        if written < len(line):
            self._append_with_care(name, line, is_vital, written)

    def append_once(self, name: str, line: bytes) -> None:
        """Append a vital line, unless an earlier call that an exception cut short has done so."""
        with tolerate(OSError):
            if name in self._files and self._files[name].ends_with(line):
                return
        self.append(name, line, is_vital=True)

    def add_media(self, name: str, data: bytes) -> bool:
        """Write a media file, now or once there is room. False if it had to be dropped."""
        if self.write_error and self._waiting_bytes + len(data) > MOST_WAITING_BYTES:
            self.dropped_rows += 1
            return False
        self._media.append(AppendFile(name, data))
        self._waiting_bytes += len(data)
        self._write_waiting()
        return True

    def replace(self, name: str, data: bytes) -> bool:
        """Write a file anew, so that no reader sees half of it. False if that failed."""
        draft = f".{name}.new"
        with tolerate(OSError):
            if self._fd is not None:
                with open(draft, "wb", opener=partial(os.open, mode=0o666, dir_fd=self._fd)) as file:
                    file.write(data)
                os.replace(draft, name, src_dir_fd=self._fd, dst_dir_fd=self._fd)
            return True
        return False

    def overwrite(self, name: str, *choices: bytes) -> None:
        """On a full disk, put the first choice that fits into the blocks that the file already has."""
        opener = partial(os.open, dir_fd=self._fd)
        for data in choices:
            with tolerate(OSError), open(name, "r+b", buffering=0, opener=opener) as file:
                padded = data.rstrip().ljust(os.fstat(file.fileno()).st_size - 1) + b"\n"
                if file.write(padded) == len(padded):
                    return

    def repair(self) -> None:
        """Bring back what was deleted, and write what waits.

        Not for a writer that has fallen idle: one forgotten in a notebook must let its run be deleted.
        """
        if not (self._is_in_use or self._waiting_bytes):
            return
        self._is_in_use = False
        # Looked at without the lock, since a network file system may be slow to answer.
        held = [self._fd, *(file.fd for file in list(self._files.values()))]
        any_is_deleted = any(is_deleted(fd) for fd in held if fd is not None)
        with self.lock:
            if any_is_deleted and not self._is_released:
                self._bring_back()
            self._write_waiting()

    def sync(self) -> None:
        """Flush to disk, or NFS keeps the rows from other machines. Slow, so never on the training thread."""
        for file in list(self._files.values()):
            if not file.is_synced and file.fd is not None:
                file.is_synced = True
                with tolerate(OSError):
                    os.fsync(file.fd)

    def settle(self) -> None:
        """A last try for what waits. What still finds no room is counted as dropped."""
        self.repair()
        self.dropped_rows += len(self._media)
        self._media.clear()
        for file in self._files.values():
            if file.waiting and file.name != schema.RUN_FILE:
                self.dropped_rows += file.give_up()
        if self.dropped_rows:
            say(f"rows that could not be written to {self.run_dir} and are lost: {self.dropped_rows}")

    def release(self) -> None:
        self._is_released = True
        for file in self._files.values():
            if file.waiting:
                file.give_up()
            file.close()
        fd, self._fd = self._fd, None
        if fd is not None:
            with tolerate(OSError):
                os.close(fd)

    def _append_with_care(self, name: str, line: bytes, is_vital: bool, written: int = 0) -> None:
        if self._is_released:  # by a signal handler, in the middle of this row
            return
        if name not in self._files and len(self._files) >= MOST_FILES and name != schema.TRAIN_FILE:
            self._notices.once("splits", f"a writer keeps at most {MOST_FILES} files: {name} is dropped")
            self.dropped_rows += 1
            return
        file = self._files.setdefault(name, AppendFile(name))
        is_stuck = bool(file.waiting and self.write_error)
        if is_stuck and self._waiting_bytes + len(line) > MOST_WAITING_BYTES and not is_vital:
            self.dropped_rows += 1
            return
        self._waiting_bytes += len(line)
        file.queue(line, written)
        if not is_stuck:
            self._write_waiting()

    def _bring_back(self) -> None:
        self._notices.once("disk", f"files in {self.run_dir} were deleted; writing them again")
        try:
            if is_deleted(self._claimed()):
                self._claim()
            for file in self._files.values():
                file.copy_back(self._claimed())
        except OSError as error:
            pass_on(error)
            self._is_in_use = True  # to try again

    def _write_waiting(self) -> None:
        if self._is_released:
            return
        errors = [self._try_to_write(file) for file in list(self._files.values()) if file.waiting]
        while self._media:
            try:
                errors.append(self._try_to_write(self._media[0]))
            finally:
                self._media[0].close()
            if errors[-1]:
                break
            self._media.popleft()
        self._waiting_bytes = sum(len(file.waiting) for file in [*self._files.values(), *self._media])
        self.write_error = next(filter(None, errors), None)
        if self.write_error:
            self._notices.once(
                "disk",
                f"cannot write to {self.run_dir} ({self.write_error}); training goes on, "
                f"and up to {MOST_WAITING_BYTES >> 20} MiB of rows wait in memory",
            )

    def _try_to_write(self, file: AppendFile) -> str | None:
        try:
            file.write_waiting(self._claimed())
        except OSError as error:
            pass_on(error)
            return error.strerror or type(error).__name__
        return None

    def _claimed(self) -> int:
        return self._claim() if self._fd is None else self._fd

    def _claim(self) -> int:
        """Make and open the next free log-NNN. mkdir succeeds for one process only, on NFS too."""
        make_folder(self.run_dir)
        if self._half_claimed:  # an exception came between making it and opening it
            with tolerate(OSError):
                os.rmdir(self._half_claimed)
        number = max(
            (number for number, rank, _ in log_folders(self.run_dir) if rank == self._rank), default=0
        )
        while True:
            number += 1
            path = os.path.join(self.run_dir, schema.log_folder_name(number, self._rank))
            with tolerate(FileExistsError):
                self._half_claimed = path
                os.mkdir(path)
                break
        fresh = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        if self._fd is None:
            self._fd = fresh
        else:  # under the same number, which the heartbeat may be using
            os.dup2(fresh, self._fd, inheritable=False)
            os.close(fresh)
        self._half_claimed = None
        return self._fd


def make_folder(path: str) -> None:
    """Make a folder and its parents. `os.makedirs` would swallow a signal handler's `TimeoutError`."""
    with tolerate(FileExistsError):
        try:
            os.mkdir(path)
        except FileNotFoundError:
            make_folder(os.path.dirname(path))
            os.mkdir(path)
