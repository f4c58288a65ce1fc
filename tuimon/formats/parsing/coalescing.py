"""Parses the chunks of a big file several at a time, the more the more metrics it has.

Each block costs a little for each batch and metric, here and in the store. In one chunk, that would rival the
parsing itself.
"""

from __future__ import annotations

from tuimon.formats.items import Batch, Item, Parser
from tuimon.sources.messages import CHUNK_BYTES

_BYTES_A_BATCH = 320 * 1024
_BYTES_A_METRIC = 2 * 1024
_MOST_BYTES = 8 * 1024 * 1024


class Gathering:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._held: list[bytes] = []
        self._wanted = 0

    @property
    def unfinished(self) -> bool:
        return bool(self._held) or self._parser.unfinished

    def feed(self, data: bytes) -> list[Item]:
        self._held.append(data)
        # After a full chunk comes another at once, or `finish`.
        if len(data) == CHUNK_BYTES and len(self._held) * CHUNK_BYTES < self._wanted:
            return []
        return self._release()

    def finish(self) -> list[Item]:
        return (self._release() if self._held else []) + self._parser.finish()

    def _release(self) -> list[Item]:
        data, self._held = b"".join(self._held), []
        items = self._parser.feed(data)
        worth = (
            _BYTES_A_BATCH + _BYTES_A_METRIC * len(item.values) for item in items if isinstance(item, Batch)
        )
        self._wanted = min(sum(worth), _MOST_BYTES)
        return items
