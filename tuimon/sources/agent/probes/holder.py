"""Which process of this host writes a log, and whether it is alive.

The key and the question are the log's name. The answer is `{pid, alive, wrote_for}`, or None while no
process here is known to write it. A process that was seen to hold the log open for writing stands for the run
until it exits, even if it closes the log. If the log changes after that and nothing here holds it, something
else writes it, and the answer is None again.
"""

from __future__ import annotations

import math
import os
import time
from typing import Any

from tuimon.host.open_files import WrittenFile, written_files
from tuimon.host.proc import ProcessStatus, pids_of, process_status
from tuimon.sources.agent.prober import Probe

# The pause after a scan is at least so many seconds, and so many times what the scan cost.
_PAUSE_IN_DOUBT = (0.5, 10)
_USUAL_PAUSE = (2.0, 200)

# These write a log without being its run: they copy it, edit it, or are a terminal that records itself.
_BYSTANDERS = {
    *("cp", "mv", "rsync", "scp", "sftp", "sftp-server", "sshd", "rclone", "tar", "unzip", "curl", "wget"),
    *("git", "vi", "vim", "nvim", "nano", "emacs", "tail", "less"),
    *("screen", "SCREEN", "script", "tmux: server"),
}
# These stand for a run only when nothing else holds its log.
_WRAPPERS = {"sh", "bash", "dash", "zsh", "csh", "tcsh", "slurm_script", "slurmstepd", "timeout", "time"}


class Scan:
    """The files that some users' processes were writing at one moment."""

    def __init__(self, users: set[int]) -> None:
        self.began = time.monotonic()
        self.users = frozenset(users)
        self._files: dict[str | tuple[str, int | None], list[WrittenFile]] = {}
        cpu_before = time.thread_time()
        for pid in set(pids_of(users)) - {os.getpid()}:
            for file in written_files(pid):
                self._files.setdefault(file.path, []).append(file)
                self._files.setdefault((os.path.basename(file.path), file.inode), []).append(file)
        self._cost = time.thread_time() - cpu_before
        self._ended = time.monotonic()

    def has_rested(self, seconds: float, times_its_cost: int) -> bool:
        return time.monotonic() - self._ended > max(seconds, times_its_cost * self._cost)

    def holder_of(self, path: str, status: os.stat_result) -> ProcessStatus | None:
        """A container knows the file by another path, but by the same name and inode."""
        likely = {*self._files.get(path, ()), *self._files.get((os.path.basename(path), status.st_ino), ())}
        processes = filter(None, (process_status(file.pid) for file in likely if _leads_to(file, status)))
        return min(
            (process for process in processes if process.program not in _BYSTANDERS),
            key=lambda process: (process.program in _WRAPPERS, process.start, process.pid),
            default=None,
        )


class HeldLog:
    """What is known of one log's process."""

    def __init__(self) -> None:
        self.process: ProcessStatus | None = None
        self.doubted_at: float | None = time.monotonic()  # only a scan that begins later settles the doubt
        self.left_as: tuple[int, int] | None = None  # the log's inode and size, once its process has gone
        self.scanned_at = -math.inf

    def is_held(self) -> bool:
        now = self.process and process_status(self.process.pid)
        return bool(self.process and now and now.start == self.process.start)


class HolderProbe(Probe):
    """Finds each log's process. All share one scan, made only while some log has no living process."""

    def __init__(self) -> None:
        self._logs: dict[str, HeldLog] = {}
        self._users = {os.geteuid()}
        self._scan: Scan | None = None

    def answer(self, question: str) -> dict[str, Any] | None:
        log = self._logs.setdefault(question, HeldLog())
        if not log.is_held():
            try:
                self._look_for_holder(question, log)
            except OSError:
                del self._logs[question]
                return None
        if log.process is None:
            return None
        wrote_for = _seconds_of_writing(question, log.process)
        return {"pid": log.process.pid, "alive": log.left_as is None, "wrote_for": wrote_for}

    def read_first(self, key: str, value: dict[str, Any] | None) -> list[str]:
        """A death is told only after the process's last words, or a finished run would seem to have died."""
        return [key] if value and not value["alive"] else []

    def _look_for_holder(self, name: str, log: HeldLog) -> None:
        if log.process and log.doubted_at is None:
            if log.left_as is None:  # it has just gone, but may have handed the log on
                log.doubted_at = time.monotonic()
            elif log.left_as != _inode_and_size(os.stat(name)):
                log.process, log.left_as, log.doubted_at = None, None, time.monotonic()
        if log.scanned_at == -math.inf and os.geteuid() == 0:  # only root can look into others' processes
            self._users.add(os.stat(name).st_uid)
        scan = self._latest_scan(log.doubted_at)
        is_settled = log.doubted_at is not None and scan.began >= log.doubted_at
        if scan.began == log.scanned_at and not is_settled:
            return
        log.scanned_at, status = scan.began, os.stat(name)
        if holder := scan.holder_of(os.path.realpath(name), status):
            log.process, log.left_as, log.doubted_at = holder, None, None
        elif is_settled:
            log.left_as, log.doubted_at = _inode_and_size(status) if log.process else None, None

    def _latest_scan(self, doubted_at: float | None) -> Scan:
        scan = self._scan
        in_doubt = scan is not None and doubted_at is not None and doubted_at > scan.began
        pause = _PAUSE_IN_DOUBT if in_doubt else _USUAL_PAUSE
        if scan is None or scan.users != self._users or scan.has_rested(*pause):
            scan = self._scan = Scan(self._users)
        return scan


def _seconds_of_writing(name: str, process: ProcessStatus) -> int | None:
    """From the process's start to the log's last change, rounded up. None if it has yet to write."""
    try:
        seconds = math.ceil(os.stat(name).st_mtime - process.started_at)
    except OSError:
        return None
    return seconds if seconds > 0 else None


def _inode_and_size(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_size


def _leads_to(file: WrittenFile, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(file.link), status)
    except OSError:
        return False


PROBE = HolderProbe
