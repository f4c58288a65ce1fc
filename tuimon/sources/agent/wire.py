"""Messages as packets on the ssh connection, in both directions."""

from __future__ import annotations

import hashlib
import json
import struct
import zlib
from typing import Any, Container, Iterable, NamedTuple

from tuimon.sources.agent import limits

PULSE_SECONDS = 2.0  # an empty packet shows this often that the link is up

# Every packet begins with this, so whatever a banner or an rc file prints is passed over.
_MARK = b"\xfftuimon\x01"
_SIZES = struct.Struct("<II")
_MAX_BYTES = 2 * limits.MAX_WHOLE_BYTES


class PacketError(Exception):
    """What came is not what the other end would send."""


class Hello(NamedTuple):
    """The viewer's first message."""

    path: str
    file_names: list[str]
    held: list[str]  # digests of data that it has already
    environment: dict[str, str]


class Ack(NamedTuple):
    """Lets the agent send more."""

    size: int  # of the packets that the viewer has dealt with since the last one


class PackedMessage(NamedTuple):
    """A message as it came, whose data is not yet expanded."""

    kind: str
    fields: dict[str, Any]  # all but `data`
    body: bytes | str  # `data` compressed, or its digest if the viewer holds it


class Packet(NamedTuple):
    """The messages that were sent together, and their size on the wire."""

    size: int
    messages: list[PackedMessage]


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def compress(data: bytes, level: int = 1) -> bytes:
    return zlib.compress(data, level) if data else b""


def expand(body: bytes) -> bytes:
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(body, _MAX_BYTES)
    except zlib.error as error:
        raise PacketError from error
    if body and not stream.eof:
        raise PacketError
    return data


def pack(messages: Iterable[NamedTuple], held: Container[str] = ()) -> bytes:
    listed, bodies = [], []
    for message in messages:
        fields = message._asdict()
        data = fields.pop("data", b"")
        reference: str | int = digest(data) if held and data and not fields.get("left") else ""
        if reference not in held:
            bodies.append(compress(data))
            reference = len(bodies[-1])
        listed.append([type(message).__name__, fields, reference])
    index = compress(json.dumps(listed).encode()) if listed else b""
    return b"".join([_MARK, _SIZES.pack(len(index), sum(map(len, bodies))), index, *bodies])


class Unpacker:
    """Cuts a stream of bytes into packets, and keeps the unfinished rest."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Packet]:
        packets: list[Packet] = []
        buffer = self._buffer
        buffer += data
        start = len(_MARK) + _SIZES.size
        while (mark := buffer.find(_MARK)) >= 0:
            del buffer[:mark]
            if len(buffer) < start:
                return packets
            index_size, bodies_size = _SIZES.unpack_from(buffer, len(_MARK))
            middle, end = start + index_size, start + index_size + bodies_size
            if end > 2 * _MAX_BYTES:
                raise PacketError
            if len(buffer) < end:
                return packets
            packets.append(Packet(end, _messages(bytes(buffer[start:middle]), bytes(buffer[middle:end]))))
            del buffer[:end]
        del buffer[: -len(_MARK)]
        return packets


def _messages(index: bytes, bodies: bytes) -> list[PackedMessage]:
    messages, offset = [], 0
    try:
        for kind, fields, reference in json.loads(expand(index) or b"[]"):
            body = reference
            if not isinstance(reference, str):
                body = bodies[offset : offset + reference]
                offset += reference
            messages.append(PackedMessage(str(kind), dict(fields), body))
    except (TypeError, ValueError, RecursionError) as error:
        raise PacketError from error
    return messages
