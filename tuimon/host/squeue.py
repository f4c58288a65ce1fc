"""What SLURM says of this user's jobs. Sent to remote hosts: standard library, Python 3.8.

A job is a dict with the fields of `model.job.Job`, whose instants are on this host's clock.
"""

from __future__ import annotations

import math
import os
import re
import shutil
import subprocess
import threading
import time
from functools import lru_cache
from typing import Any, NamedTuple, Sequence

ASK_EVERY = 15.0  # seconds; a cluster's controller serves all its users
TIME_OUT = 6.0
_TRUSTED_FOR = 600.0  # seconds for which the last answer stands in for a controller that gives none

_SEPARATOR = "\x1f"  # a job's name may hold any character that can be typed
# `--json` would be simpler, but its shape changes with each version, and older ones ignore its filters.
_QUEUE_FIELDS = (
    "JobID,JobArrayID,Name,State,Reason,Cluster,NodeList,BatchFlag,BatchHost,RestartCnt,exit_code,"
    "SubmitTime,StartTime,EndTime,UserName,WorkDir,STDOUT,STDERR"
)
_ACCOUNT_FIELDS = "JobIDRaw,JobID,JobName,State,Cluster,ExitCode,Submit,Start,End,WorkDir"
# Where some clusters keep SLURM, and put it on the PATH only of a login shell.
_OTHER_FOLDERS = ("/opt/slurm/bin", "/cm/shared/apps/slurm/current/bin")
_NO_LIMIT = 365 * 86_400  # seconds from the start to the end that SLURM gives a job with no time limit
_NO_TASK = "4294967294"  # what `%a` gives outside an array


class SlurmError(Exception):
    """A command of SLURM's gave no answer. The text says why."""


class QueueReading(NamedTuple):
    """One answer of `squeue`, and when it was asked for."""

    jobs: list[dict[str, Any]] | None  # None: there is no answer that is recent enough
    read_at: float
    error: str = ""  # of the newest try


class QueueWatch:
    """The newest reading of the queue. Asking for it starts the next one in a thread, when that is due."""

    def __init__(self) -> None:
        self.is_installed = find_command("squeue") is not None
        self._reading: QueueReading | None = None
        self._has_read = threading.Event()
        self._due = -math.inf

    def latest(self, patience: float) -> QueueReading | None:
        """The newest reading. It waits at most so many seconds for the very first one."""
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + ASK_EVERY
            threading.Thread(target=self._read, name="tuimon-squeue", daemon=True).start()
        self._has_read.wait(patience)
        return self._reading

    def _read(self) -> None:
        began, last = time.time(), self._reading
        try:
            self._reading = QueueReading(read_queue(), began)
        except SlurmError as error:
            kept = last if last and began - last.read_at < _TRUSTED_FOR else QueueReading(None, began)
            self._reading = kept._replace(error=str(error))
        self._has_read.set()


@lru_cache(maxsize=None)
def queue_watch() -> QueueWatch:
    """The one that all of this process shares."""
    return QueueWatch()


def find_command(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *_OTHER_FOLDERS]))


def read_queue() -> list[dict[str, Any]]:
    """The jobs that wait, run, or ended in the last few minutes."""
    form = ",".join(f"{field}:{_SEPARATOR}" for field in _QUEUE_FIELDS.split(","))
    command = ["squeue", "--noheader", "--all", "--states=all", f"--user={os.geteuid()}", f"--Format={form}"]
    return [_queued_job(row) for row in _rows(command, _QUEUE_FIELDS)]


def read_accounts(ids: Sequence[str]) -> list[dict[str, Any]]:
    """Those of these jobs that SLURM's accounts know."""
    command = ["sacct", "--noheader", "--allocations", "--parsable2", f"--delimiter={_SEPARATOR}"]
    command += [f"--user={os.geteuid()}", f"--jobs={','.join(ids)}", f"--format={_ACCOUNT_FIELDS}"]
    return [_accounted_job(row) for row in _rows(command, _ACCOUNT_FIELDS)]


def _rows(command: list[str], names: str) -> list[dict[str, str]]:
    # A user's own defaults would filter the jobs.
    settings = {name: text for name, text in os.environ.items() if not name.startswith(("SQUEUE_", "SACCT_"))}
    settings.update(SLURM_TIME_FORMAT="%s", SLURM_BITSTR_LEN="0")  # Unix times, and an array's tasks in full
    try:
        done = subprocess.run(
            command,
            executable=find_command(command[0]),
            env=settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIME_OUT,
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} gave no answer in {TIME_OUT:.0f} s") from None
    except OSError as error:
        raise SlurmError(f"{command[0]}: {error.strerror}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SlurmError(said or f"{command[0]} failed with status {done.returncode}")
    fields = names.split(",")
    lines = (line.split(_SEPARATOR) for line in os.fsdecode(done.stdout).split("\n"))
    return [dict(zip(fields, map(str.strip, cells))) for cells in lines if len(cells) >= len(fields)]


def _queued_job(row: dict[str, str]) -> dict[str, Any]:
    wait_status = _number(row["exit_code"]) or 0
    start, end = _number(row["StartTime"]), _number(row["EndTime"])
    return {
        "id": re.sub(r"%\d+", "", row["JobArrayID"]),  # without an array's limit on tasks at a time
        "number": row["JobID"],
        "name": row["Name"],
        "state": row["State"],
        "reason": "" if row["Reason"] == "None" else row["Reason"],
        "cluster": row["Cluster"],
        "nodes": row["NodeList"],
        "is_batch": row["BatchFlag"] != "0",
        "restarts": _number(row["RestartCnt"]) or 0,
        "exit_status": _shell_status(*divmod(wait_status, 256)),
        "submitted_at": _number(row["SubmitTime"]),
        "started_at": start,
        "ends_at": None if start and end and end - start >= _NO_LIMIT else end,
        "folder": os.path.realpath(row["WorkDir"]),
        "outputs": _outputs(row),
    }


def _accounted_job(row: dict[str, str]) -> dict[str, Any]:
    status, _, signal = row["ExitCode"].partition(":")
    return {
        "id": row["JobID"],
        "number": row["JobIDRaw"],
        "name": row["JobName"],
        "state": row["State"].partition(" ")[0],  # `CANCELLED by 1000`
        "cluster": row["Cluster"],
        "exit_status": _shell_status(_number(status) or 0, _number(signal) or 0),
        "submitted_at": _number(row["Submit"]),
        "started_at": _number(row["Start"]),
        "ends_at": _number(row["End"]),
        "folder": os.path.realpath(row["WorkDir"]),
    }


def _outputs(row: dict[str, str]) -> list[str]:
    """A job's output files. squeue gives them as typed, and the default as nothing, or wrong for a task."""
    array, _, task = row["JobArrayID"].partition("_")
    if row["BatchFlag"] == "0" or task.startswith("["):
        return []
    values = {"A": array, "a": task or _NO_TASK, "j": row["JobID"], "J": row["JobID"], "x": row["Name"]}
    values.update({"u": row["UserName"], "N": row["BatchHost"], "n": "0", "t": "0", "s": "batch", "%": "%"})
    values["b"] = values["a"][-1]

    def filled(pattern: re.Match[str]) -> str:
        value = values.get(pattern[2], pattern[0])
        return value.zfill(int(pattern[1] or 0)) if value.isdecimal() else value

    unset = ("", "(null)", "N/A", os.path.join(row["WorkDir"], f"slurm-{row['JobID']}.out"))
    names = [row["STDOUT"] if row["STDOUT"] not in unset else f"slurm-{row['JobArrayID']}.out"]
    if row["STDERR"] not in (*unset, row["STDOUT"]):
        names.append(row["STDERR"])
    paths = (os.path.join(row["WorkDir"], re.sub(r"%(\d{0,2})(.)", filled, name)) for name in names)
    return [os.path.realpath(path) for path in paths]


def _shell_status(status: int, signal: int) -> int:
    return 128 + signal % 128 if signal else status


def _number(text: str) -> int | None:
    """None for `N/A`, `NONE` and `Unknown`."""
    return int(text) if text.isdecimal() else None
