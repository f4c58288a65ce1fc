"""Trouble with a path or a file. Sent to remote hosts: standard library, Python 3.8."""

from typing import Literal, NamedTuple

ProblemKind = Literal["missing", "unreadable", "limit", "refused", "disconnected"]


class Problem(NamedTuple):
    """Something that the user should know, in one line that names the path. An empty text withdraws it."""

    name: str  # the file or folder; "" for the whole source
    kind: ProblemKind
    text: str
