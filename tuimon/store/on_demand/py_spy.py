"""Asks py-spy, on a run's host, where the run's processes stand."""

import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from tuimon.model.run import Run
from tuimon.model.stacks import WORKER_LOOP, RankStacks, StackFrame, ThreadStack, is_user_code

_LAUNCHES = re.compile(r"/subprocess\.py$|/torch/multiprocessing/spawn\.py$|/torch/distributed/launcher/")


class Dump(NamedTuple):
    """What py-spy saw, and when by the viewer's clock."""

    stacks: tuple[RankStacks, ...]
    problems: list[str]
    time: float


def dump_stacks(
    run: Run, ask: Callable[[dict[str, Any]], dict[str, Any]], odd: RankStacks | None = None
) -> Dump:
    """`ask` puts a question to the probe `py_spy` and waits. `odd` is the rank that is most worth a look."""
    if reason := _why_out_of_reach(run, odd):
        return Dump((), [reason], time.time())
    answer = ask({"pids": sorted(_pids(run)), "asked_at": time.time()})
    host, every = answer["host"], answer["processes"]
    recorded = {rank.pid: rank for rank in run.stacks if rank.host == host}
    seen: dict[int, RankStacks] = {}
    for process in _trainers(every):
        pid, threads = process["pid"], _threads(process, every)
        blank = recorded.get(pid) or RankStacks(process["rank"] or 0, host, pid, ())
        if first := seen.get(blank.rank):  # such as a pool's process, which has no rank of its own
            seen[blank.rank] = first._replace(
                threads=(*first.threads, threads[0]._replace(name=f"process {pid}"))
            )
        else:
            seen[blank.rank] = blank._replace(threads=threads)
    # Ranks on other hosts stay as they were recorded.
    ranks = {rank.rank: rank for rank in run.stacks if seen} | seen
    return Dump(tuple(ranks[number] for number in sorted(ranks)), answer["problems"], time.time())


def _trainers(every: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Not a DataLoader's workers, a library's helpers, or a launcher that only waits for its children."""
    others = [process for process in every if not process["is_worker"]]
    own = [process for process in others if _threads(process, [])[0].user_frame] or others
    parents = {process["parent"] for process in own}
    return [
        process
        for process in own
        if process["pid"] not in parents
        or not any(_LAUNCHES.search(frame.file) for frame in _threads(process, [])[0].frames)
    ]


def _why_out_of_reach(run: Run, odd: RankStacks | None) -> str:
    """The host must have found the process alive, since a pid means nothing on another machine."""
    vitals = run.vitals
    pid = vitals.pid or vitals.holder
    if pid and vitals.process_alive:
        return ""
    if vitals.end_state or vitals.process_alive is False:
        return "its process is gone, so there is nothing for py-spy to look at"
    host, pid = (odd.host, odd.pid) if odd else (run.host, pid)
    where = host or (run.job and run.job.nodes) or "the machine where it trains"
    command = f"py-spy dump --nonblocking --pid {pid or 'PID'}"
    return f"its process is not to be seen where its files are read; on {where}, run: {command}"


def _pids(run: Run) -> set[int]:
    ranks = [rank.vitals.pid for rank in run.ranks if rank.vitals.process_alive]
    stalled = [rank.pid for rank in run.stacks if rank.host == run.host]
    return set(filter(None, (run.vitals.pid or run.vitals.holder, *ranks, *stalled)))


def _threads(process: dict[str, Any], every: list[dict[str, Any]]) -> tuple[ThreadStack, ...]:
    """Its own with the main one first, and then its DataLoader workers."""
    own = sorted(process["threads"], key=lambda thread: thread["name"] != "MainThread")
    threads = [ThreadStack(thread["name"], _frames(thread)) for thread in own]
    for worker in (other for other in every if other["is_worker"] and other["parent"] == process["pid"]):
        for frames in map(_frames, worker["threads"]):
            calls = [frame.function for frame in frames]
            if WORKER_LOOP in calls:  # a forked worker's stack begins with its parent's
                threads.append(
                    ThreadStack(f"DataLoader worker {worker['pid']}", frames[calls.index(WORKER_LOOP) :])
                )
    return threads[0], *(thread for thread in threads[1:] if not thread.name.startswith("tuimon-"))


def _frames(thread: dict[str, Any]) -> tuple[StackFrame, ...]:
    """py-spy puts a method's class before its name, which a traceback does not."""
    return tuple(
        StackFrame(file, line, name.rpartition(".")[2], is_user_code(file))
        for file, line, name in thread["frames"]
    )
