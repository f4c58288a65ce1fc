"""The stacks of some processes and of all that they have started, by py-spy, which never pauses them.

The question is `{"pids": [...], "asked_at": a time}`. The one answer has this `host`, its `problems` as
sentences, and the Python `processes`, each with `pid`, `parent`, `rank`, `is_worker` and `threads`.
A thread has a `name`, and `frames` of file, line and function, innermost last.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from typing import Any

from tuimon.host import proc, process_tree
from tuimon.sources.agent.prober import PENDING, OneShotProbe

_SECONDS = 20.0  # for all the processes together
_TRIES = 3  # a stack that changes while it is read gives an error
_NOT_PYTHON = ("Failed to find python version", "Failed to get process executable name")
_NOT_PERMITTED = ("Permission Denied", "Permission denied", "Operation not permitted", "requires root")


class PySpyProbe(OneShotProbe):
    """Runs py-spy for each question, in a thread of its own."""

    def __init__(self) -> None:
        self._dumps: dict[float, Future[dict[str, Any]]] = {}

    def answer(self, question: dict[str, Any]) -> Any:
        asked = question["asked_at"]
        if asked not in self._dumps:
            self._dumps[asked] = Future()
            threading.Thread(target=_settle, args=(self._dumps[asked], question["pids"]), daemon=True).start()
        return self._dumps.pop(asked).result() if self._dumps[asked].done() else PENDING


def _settle(answer: Future[dict[str, Any]], roots: list[int]) -> None:
    try:
        answer.set_result(_dump_all(roots))
    except Exception as error:
        answer.set_exception(error)


def _dump_all(roots: list[int]) -> dict[str, Any]:
    host, deadline = os.uname().nodename, time.monotonic() + _SECONDS
    roots = [*roots, *(feeder for root in roots for feeder in _feeders(root))]
    pids = dict.fromkeys(pid for root in roots for pid in process_tree.members(root))
    workers = {pid for root in roots for pid in process_tree.loader_workers(root)}
    processes, problems = [], []
    program = _find_py_spy(list(pids))
    if program is None:
        missing = f"py-spy is not installed on {host}: `pip install py-spy` where the run's packages are"
        return {"host": host, "processes": [], "problems": [missing]}
    for pid in sorted(pids, key=workers.__contains__):
        try:
            threads = _threads(program, pid, deadline)
        except subprocess.TimeoutExpired:
            problems.append(f"py-spy was not done after {_SECONDS:.0f} s")
            break
        except (OSError, ValueError) as error:
            problems.append(_explained(str(error), host, roots[0]))
            continue
        if threads and (status := proc.process_status(pid)):
            environment = proc.environment(pid)
            rank = environment.get("RANK") or environment.get("SLURM_PROCID", "")
            known = {"pid": pid, "parent": status.parent, "rank": int(rank) if rank.isdecimal() else None}
            processes.append({**known, "is_worker": pid in workers, "threads": threads})
    if not (processes or problems):
        problems.append(f"py-spy finds no Python in process {roots[0]} or in those that it started")
    return {"host": host, "processes": processes, "problems": list(dict.fromkeys(problems))}


def _threads(program: str, pid: int, deadline: float) -> list[dict[str, Any]]:
    """Nothing for a process that runs no Python."""
    command = [program, "dump", "--nonblocking", "--json", "--pid", str(pid)]
    for _ in range(_TRIES):
        seconds = max(deadline - time.monotonic(), 0)
        spy = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
        complaint = spy.stderr.decode(errors="replace").strip()
        if spy.returncode == 0:
            return [_thread(thread, pid) for thread in json.loads(spy.stdout)]
        if any(words in complaint for words in _NOT_PYTHON) and not _is_denied(complaint):
            return []
    raise OSError(complaint or f"exit status {spy.returncode}")


def _thread(thread: dict[str, Any], pid: int) -> dict[str, Any]:
    """A script that has not imported `threading` has no names for its threads."""
    name = thread["thread_name"] or ("MainThread" if thread["os_thread_id"] == pid else "thread")
    frames = [[frame["filename"], frame["line"], frame["name"]] for frame in reversed(thread["frames"])]
    return {"name": name, "frames": frames}


def _is_denied(complaint: str) -> bool:
    return any(words in complaint for words in _NOT_PERMITTED)


def _explained(complaint: str, host: str, pid: int) -> str:
    if _is_denied(complaint):
        return (
            f"py-spy is not permitted to read the process on {host}: that takes root, or ptrace rights. "
            f"There, run: sudo py-spy dump --nonblocking --pid {pid}"
        )
    return f"py-spy failed: {complaint.splitlines()[0]}"


def _find_py_spy(pids: list[int]) -> str | None:
    """Over ssh no environment is activated, so it is also looked for where the run would find it."""
    folders = [*os.get_exec_path(), os.path.dirname(sys.executable), os.path.expanduser("~/.local/bin")]
    for pid in pids:
        if proc.owner(pid) == os.getuid():
            folders += [os.path.dirname(proc.command_line(pid)[0]), *os.get_exec_path(proc.environment(pid))]
    return shutil.which("py-spy", path=os.pathsep.join(filter(os.path.isabs, folders)))


def _feeders(pid: int) -> list[int]:
    """In `python train.py | tee log`, the process that holds the log is only fed by the one that trains."""
    status, pipe = proc.process_status(pid), proc.link(pid, "fd/0")
    if not (status and status.program == "tee" and pipe.startswith("pipe:")):
        return []
    return [other for other in process_tree.members(status.parent) if proc.link(other, "fd/1") == pipe]


PROBE = PySpyProbe
