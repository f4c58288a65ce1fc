"""A process with all that it has started. Sent to remote hosts: standard library, Python 3.8."""

from __future__ import annotations

import os
from collections import defaultdict

from tuimon.host.proc import numbered, read_counts, read_status, read_text

_WORKER_NAME = "pt_data_worker"  # what torch calls the processes of a DataLoader


def members(root: int) -> list[int]:
    """The tree's pids, the root first. Where the kernel lists no children, all are asked for their parent."""
    by_parent = None if os.path.exists(f"/proc/{root}/task/{root}/children") else _by_parent()
    tree = [root]
    for pid in tree:
        tree += _children(pid) if by_parent is None else by_parent.pop(pid, [])
    return tree


def loader_workers(root: int) -> list[int]:
    return [pid for pid in members(root)[1:] if read_text(f"/proc/{pid}/comm").strip() == _WORKER_NAME]


def cpu_seconds(tree: list[int]) -> float | None:
    """The CPU time used so far, with that of the children that have ended and were waited for."""
    ticks = [status.cpu_ticks + status.children_cpu_ticks for status in map(read_status, tree) if status]
    return sum(ticks) / os.sysconf("SC_CLK_TCK") if ticks else None


def memory(tree: list[int]) -> int | None:
    """The bytes that no file backs. A page that forked workers share counts once."""
    if len(tree) == 1:  # these counters cost nothing, while the kernel walks every page for the others
        status = read_counts(f"/proc/{tree[0]}/status")
        return status.get("RssAnon", 0) + status.get("RssShmem", 0) or None
    shares = [read_counts(f"/proc/{pid}/smaps_rollup") for pid in tree]
    if "Pss_File" not in shares[0]:  # before Linux 5.3, where Pss alone would count a mapped dataset
        return shares[0].get("Anonymous", 0) + sum(own.get("Private_Dirty", 0) for own in shares[1:]) or None
    return sum(share.get("Pss", 0) - share.get("Pss_File", 0) for share in shares) or None


def _children(pid: int) -> list[int]:
    threads = numbered(f"/proc/{pid}/task")
    return [int(child) for tid in threads for child in read_text(f"/proc/{pid}/task/{tid}/children").split()]


def _by_parent() -> dict[int, list[int]]:
    found = defaultdict(list)
    for status in filter(None, map(read_status, numbered("/proc"))):
        found[status.parent].append(status.pid)
    return found
