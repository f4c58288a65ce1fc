"""What torchrun reports of a rank that ended with no traceback of its own."""

import re

from tuimon.model.ending import Ending
from tuimon.model.state import State

_FAILURE = re.compile(
    r"\brank +: (?P<rank>\d{1,9}) \(local_rank: \d+\)\s*\n"
    r".*\bexitcode +: (?P<status>-?\d{1,9}) \(pid: (?P<pid>\d+)\)"
    r"(?:.*\n.*\n.*: Signal \d+ \((?P<signal>SIG\w+)\))?"
)
_CLOSED = re.compile(r"Sending process (\d+) closing signal")


def failed_rank(lines: list[str], *, has_raised: bool) -> Ending | None:
    """The rank that ended of itself. Where one `has_raised`, a status of 1 is that exception's."""
    text = "\n".join(lines)
    closed = set(_CLOSED.findall(text))
    failures = [
        failure
        for failure in _FAILURE.finditer(text)
        if failure["pid"] not in closed and not (has_raised and failure["status"] == "1")
    ]
    if not failures:
        return None
    first = failures[-1]  # the report ends with the root cause
    reason = f"killed by {first['signal']}" if first["signal"] else f"exit status {first['status']}"
    said = f"torchrun reports exitcode {first['status']} for pid {first['pid']}"
    return Ending(State.FAILED, reason, said, rank=int(first["rank"]))
