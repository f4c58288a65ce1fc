"""One writer's log-NNN folder. No fault of the disk gets past this class."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from tuimon import schema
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
    """Files are reached through the folder's descriptor, so a run may be moved while it is written.

    `lock` is the writer's one lock. The callers of `append`, `add_media` and `settle` hold it.
    """

    def __init__(self, run_dir: str, rank: int, notices: Notices, lock: threading.RLock) -> None:
        self._run_dir = run_dir
        self._rank = rank
        self._notices = notices
        self._lock = lock
        self._fd: int | None = None
        self._files: dict[str, AppendFile] = {}
        self._media: list[AppendFile] = []  # whole files that wait for room
        self._waiting_bytes = 0
        self._is_in_use = False  # since the last repair
        self._is_released = False
        self.dropped_rows = 0

    def append(self, name: str, line: bytes, is_vital: bool = False) -> None:
        self._is_in_use = True
        file = self._files.get(name)
        if file is None or file.fd is None or file.waiting:
            self._append_with_care(name, line, is_vital)
            return
        try:
            written = os.write(file.fd, line)
        except OSError:
            written = 0
        file.is_synced = False
        if written < len(line):
            file.waiting += line
            file.took(written)
            self._write_waiting(file)

    def add_media(self, name: str, data: bytes) -> bool:
        """False if it had to be dropped."""
        file = AppendFile(name)
        file.waiting += data
        self._media.append(file)
        self._write_waiting(file)
        if file.waiting and self._waiting_bytes > MOST_WAITING_BYTES:
            self._give_up(file)
            return False
        return True

    def replace(self, name: str, data: bytes) -> None:
        if (folder := self._fd) is None:
            return
        draft = f".{name}.new"
        with suppress(OSError):
            with open(draft, "wb", opener=partial(os.open, mode=0o666, dir_fd=folder)) as file:
                file.write(data)
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)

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
        with self._lock:
            if any_is_deleted and not self._is_released:
                self._bring_back()
            for file in [*self._files.values(), *self._media]:
                if file.waiting:
                    self._write_waiting(file)

    def sync(self) -> None:
        """Until this, NFS keeps the rows from other machines. Slow, so never on the training thread."""
        for file in list(self._files.values()):
            if not file.is_synced and file.fd is not None:
                file.is_synced = True
                with suppress(OSError):
                    os.fsync(file.fd)

    def settle(self) -> None:
        """A last try for what waits. What still finds no room is counted as dropped."""
        self.repair()
        for file in [*self._files.values(), *self._media]:
            if file.waiting and file.name != schema.RUN_FILE:
                self._give_up(file)
        if self.dropped_rows:
            say(f"rows that could not be written to {self._run_dir} and are lost: {self.dropped_rows}")

    def release(self) -> None:
        self._is_released = True
        for file in self._files.values():
            file.close()
        self._release_folder()

    def _append_with_care(self, name: str, line: bytes, is_vital: bool) -> None:
        if self._is_released:  # by a signal handler, in the middle of this row
            return
        if (
            name not in self._files
            and len(self._files) >= MOST_FILES
            and name != schema.split_file_name(schema.TRAIN)
        ):
            self._notices.once("splits", f"a writer keeps at most {MOST_FILES} files: {name} is dropped")
            self.dropped_rows += 1
            return
        file = self._files.setdefault(name, AppendFile(name))
        was_waiting = bool(file.waiting)
        if was_waiting and self._waiting_bytes + len(line) > MOST_WAITING_BYTES and not is_vital:
            self.dropped_rows += 1
            return
        file.waiting += line
        self._waiting_bytes += len(line)
        if not was_waiting:
            self._write_waiting(file)

    def _bring_back(self) -> None:
        self._notices.once("disk", f"files in {self._run_dir} were deleted; writing them again")
        try:
            if is_deleted(self._claimed()):
                self._claim()
            for file in self._files.values():
                file.copy_back(self._claimed())
        except OSError:
            self._is_in_use = True  # to try again

    def _write_waiting(self, file: AppendFile) -> None:
        try:
            file.write_waiting(self._claimed())
            if file in self._media:
                self._media.remove(file)
                file.close()
        except OSError as error:
            self._notices.once(
                "disk",
                f"cannot write to {self._run_dir} ({error.strerror}); training goes on, "
                f"and up to {MOST_WAITING_BYTES >> 20} MiB of rows wait in memory",
            )
        self._waiting_bytes = sum(len(one.waiting) for one in [*self._files.values(), *self._media])

    def _give_up(self, file: AppendFile) -> None:
        self.dropped_rows += 1 if file in self._media else file.waiting.count(b"\n")
        self._waiting_bytes -= len(file.waiting)
        file.close()
        file.waiting.clear()
        if file in self._media:
            self._media.remove(file)

    def _claimed(self) -> int:
        return self._claim() if self._fd is None else self._fd

    def _claim(self) -> int:
        """mkdir succeeds for one process only, on NFS too."""
        os.makedirs(self._run_dir, exist_ok=True)
        number = max(
            (number for number, rank, _ in log_folders(self._run_dir) if rank == self._rank), default=0
        )
        while True:
            number += 1
            path = os.path.join(self._run_dir, schema.log_folder_name(number, self._rank))
            with suppress(FileExistsError):
                os.mkdir(path)
                break
        self._release_folder()
        self._fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        return self._fd

    def _release_folder(self) -> None:
        fd, self._fd = self._fd, None
        if fd is not None:
            with suppress(OSError):
                os.close(fd)
