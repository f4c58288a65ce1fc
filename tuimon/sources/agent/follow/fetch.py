"""Reads media on request. The pointers come from logs, so they are not trusted."""

from __future__ import annotations

import os

from tuimon.sources.agent import limits
from tuimon.sources.agent.follow.files import is_inside, opened
from tuimon.sources.messages import Fetch, Fetched


def fetch(request: Fetch) -> Fetched:
    try:
        return Fetched(request.ticket, "", _read(request))
    except OSError as error:
        return Fetched(request.ticket, f"{request.name}: {error.strerror}", b"")
    except ValueError as error:
        return Fetched(request.ticket, f"{request.name}: {error}", b"")


def _read(request: Fetch) -> bytes:
    path = os.path.realpath(request.name)
    if not is_inside(path, os.path.realpath(request.inside)):
        raise ValueError("outside its run")
    with opened(path) as descriptor:
        length = os.fstat(descriptor).st_size
        ranges = request.ranges or [(0, length)]
        if any(offset < 0 or size < 0 or offset > length for offset, size in ranges):
            raise ValueError("the file has no such range")
        if sum(size for _, size in ranges) > limits.MAX_FETCH_BYTES:
            raise ValueError(f"over the limit of {limits.MAX_FETCH_BYTES // limits.MIB} MiB")
        return b"".join(os.pread(descriptor, size, offset) for offset, size in ranges)
