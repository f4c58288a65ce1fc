"""What a source and the loader say to each other. Sent to remote hosts: standard library, Python 3.8.

A `name` is a file's absolute POSIX path on the source's machine. The source announces files that might be
logs; the loader looks at their first bytes and asks it to follow those that are.
"""

from __future__ import annotations

import posixpath
from typing import Any, Literal, NamedTuple, Protocol, Union

from tuimon.model.problem import Problem

HEAD_BYTES = 32 * 1024
CHUNK_BYTES = 256 * 1024
JOBS_PATH = "<jobs>"  # in place of a path, asks for the logs of the user's jobs and processes
SQLITE_MARK = b"SQLite format 3\0"

# "lines", "records" (TensorBoard's) and other "bytes", which get no preview, grow at the end.
# A "whole" file is replaced. A "database" is asked for its new rows.
Framing = Literal["lines", "records", "bytes", "whole", "database"]


def is_inside(name: str, folder: str) -> bool:
    """By the names alone. A folder is inside itself."""
    return f"{name}/".startswith(f"{folder.rstrip('/')}/")


class Root(NamedTuple):
    """The path exists. A glob gives one of these for each match."""

    name: str
    shown: str  # as the user would write it, without the host
    is_file: bool

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.name) if self.is_file else self.name


class Found(NamedTuple):
    """A file that might be a log or a config. Repeated when the head changes, until it is followed."""

    name: str
    size: int
    data: bytes  # the first HEAD_BYTES; of a database, SQLITE_MARK and a line for each "table.column"
    age: float = 0.0  # as in `Chunk`


class Gone(NamedTuple):
    """A found file is no longer there, or was truncated or replaced, in which case `Found` comes next."""

    name: str


class Preview(NamedTuple):
    """Whole lines or records of a big file, sent before its chunks.

    The first holds the head, evenly spaced samples and the tail; later ones hold what was appended since.
    They end when the chunks reach the end of the file.
    """

    name: str
    age: float
    data: bytes
    end: int = 0  # the offset where its last line or record ends


class Chunk(NamedTuple):
    """The next bytes of a followed file, with no gap and no repeat; for a "whole" file, all of them."""

    name: str
    left: int  # bytes that are known to follow
    age: float  # seconds since the file was last written, by its own machine's clock
    data: bytes
    cursor: Any = None  # in a database, where these rows end


class ProbeAnswer(NamedTuple):
    """Answers `ProbeRequest`, as soon as it can and whenever the value changes, until it is `final`."""

    probe: str
    key: str
    value: Any
    final: bool
    error: str = ""  # the probe has failed, and the value is None


class Fetched(NamedTuple):
    """Answers `Fetch` with the ranges joined, or with an error."""

    ticket: int
    error: str
    data: bytes


class Synced(NamedTuple):
    """Answers `Sync`."""

    ticket: int


class Follow(NamedTuple):
    """Read a found file from its first byte, and then whatever is added to it."""

    name: str
    framing: Framing
    preview: bool
    queries: Any = None  # for a database, as `agent/follow/database.py` takes them


class Unfollow(NamedTuple):
    """Stop reading a file. A later `Follow` starts from its first byte, and no stale chunk comes between."""

    name: str


class Prefer(NamedTuple):
    """Read these files before the others."""

    names: list[str]


class ProbeRequest(NamedTuple):
    """A question about the source's machine. `agent/probes/PROBE.py` says what it takes and gives, as JSON.

    It stands, over new links too, until it is asked anew, has its final answer, or its key is `Gone`.
    """

    probe: str
    key: str = ""
    question: Any = None


class Fetch(NamedTuple):
    """Read media. Refused unless the file, with its links resolved, is a regular one below `inside`."""

    ticket: int
    name: str
    inside: str
    ranges: list[tuple[int, int]]  # offset and size, cut at the end of the file; none means all of it


class Sync(NamedTuple):
    """Asks for `Synced` once the path is scanned, earlier requests are answered, and each followed file is
    read up to the size that it has now. A source that has failed or lost its link answers at once."""

    ticket: int  # from the same count as those of `Fetch`
    rescan: bool = True  # False waits only for what has been asked since the last one


Message = Union[Root, Found, Gone, Preview, Chunk, Problem, ProbeAnswer, Fetched, Synced]
Request = Union[Follow, Unfollow, Prefer, ProbeRequest, Fetch, Sync]


class Source(Protocol):
    """One PATH argument. Only the loader thread calls it, and no call waits for the network."""

    path: str  # as typed
    host: str | None  # the ssh destination

    def send(self, request: Request) -> None: ...

    def poll(self) -> list[Message]:
        """A bounded slice of work: about one chunk. Empty when there is nothing to do for now."""

    def rest(self) -> float:
        """Seconds until `poll` is worth calling again, unless the source wakes the loader sooner."""

    def close(self) -> None: ...
