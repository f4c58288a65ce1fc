"""A short search of some projects' folders for the logs that are being written."""

from __future__ import annotations

import heapq
import math
import os
import time
from contextlib import suppress
from typing import Iterator, Mapping

from tuimon.sources.agent.search import names
from tuimon.sources.agent.search.listing import list_folder

_MOST_FOLDERS = 2000
_MOST_SECONDS = 3.0
_CLOCK_SKEW = 2  # seconds
_ROW_SUFFIXES = ("jsonl", "ndjson", "csv", "tsv")


def recent_logs(tops: Mapping[str, float], patterns: names.FilePatterns) -> Iterator[str]:
    """This user's logs below each folder that were written after its instant, by their real paths.

    The search may be cut short, so the folders that changed last are listed first.
    """
    waiting = sorted((-math.inf, top, since) for top, since in tops.items())
    deadline = time.monotonic() + _MOST_SECONDS
    for _ in range(_MOST_FOLDERS):
        if not waiting or time.monotonic() > deadline:
            return
        _, folder, since = heapq.heappop(waiting)
        try:
            listing = list_folder(folder, patterns, named=folder in tops)
        except OSError:
            continue
        for file in (os.path.join(folder, name) for name in listing.files):
            if is_log(file, patterns) and is_own_and_recent(file, since):
                yield os.path.realpath(file)
        for name in listing.folders:
            # A link to a scratch disk is usual at the top. Further down, links may lead round in circles.
            if folder in tops or name not in listing.links:
                with suppress(OSError):
                    path = os.path.join(folder, name)
                    heapq.heappush(waiting, (-os.stat(path).st_mtime, path, since))


def is_log(path: str, patterns: names.FilePatterns) -> bool:
    """As far as its name tells."""
    name = os.path.basename(path)
    is_likely = patterns.is_promising(path) or names.suffix(name) in _ROW_SUFFIXES
    return is_likely and patterns.is_candidate(path) and not names.is_config(name)


def is_own_and_recent(path: str, since: float) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return status.st_uid == os.geteuid() and status.st_mtime >= since - _CLOCK_SKEW
