"""What the two ends of a link add to `messages`, so that a viewer with the start of a file gets the rest."""

from __future__ import annotations

from typing import Any, NamedTuple, Union

from tuimon.sources.messages import Framing, Message, Request


class Resume(NamedTuple):
    """`Follow`, from an offset. Above 0, `Verified` comes first, and chunks wait for `Proceed`."""

    ticket: int
    name: str
    framing: Framing
    preview: bool
    previewed: int  # the end of the last preview
    offset: int
    crc: int  # CRC-32 of the bytes before the offset
    queries: Any = None
    cursor: Any = None  # that of a database's last chunk


class Started(NamedTuple):
    """Answers `Resume` at once. What came earlier for that file belongs to an earlier request."""

    ticket: int
    name: str


class Verified(NamedTuple):
    """Whether the file begins with the viewer's bytes. If not, `Gone` and `Found` come next."""

    name: str
    same: bool
    size: int
    age: float


class Proceed(NamedTuple):
    """The viewer has given out its cached part of a verified file, and is ready for the rest."""

    name: str


AgentRequest = Union[Request, Resume, Proceed]
AgentMessage = Union[Message, Started, Verified]
