"""Follows a SQLite database by the queries that the loader has sent."""

from __future__ import annotations

import json
import time
import zlib
from typing import TYPE_CHECKING, Any

from tuimon.sources.agent.follow.files import ReplacedError
from tuimon.sources.agent.follow.readers import FileReader, ReaderMessage
from tuimon.sources.agent.follow.sqlite import DatabaseVersion, QueryError, connected, select
from tuimon.sources.agent.protocol import Resume
from tuimon.sources.messages import CHUNK_BYTES, Chunk

if TYPE_CHECKING:
    from sqlite3 import Connection

_WAIT_SECONDS = 0.05  # for a lock, in one look
_PATIENCE_SECONDS = 5.0  # before a lock or an error is told of
_CLOCK_TICK_SECONDS = 2.0  # two writes this close may leave a file with one date
_FIRST_PAGE_ROWS, _MOST_PAGE_ROWS = 200, 4000
_LASTING_COLUMNS = 3  # a growing query's first columns, which never change in a row


class DatabaseReader(FileReader):
    """Sends the rows that are new, as a line of JSON with each query's columns.

    A "whole" query is asked at each change, and its first column is a key. A "growing" one begins with a
    rising `id`, which is not sent; the `cursor` has the last such row, so that a new link can go on from it.
    """

    def __init__(self, request: Resume) -> None:
        super().__init__(request.name)
        self._whole: dict[str, str] = request.queries["whole"]
        self._growing: dict[str, str] = request.queries["growing"]
        self._cursor: dict[str, list[int]] = request.cursor or {}  # by query: an id and that row's CRC
        self._told: dict[str, set[Any]] = {}
        self._version: DatabaseVersion | None = None
        self._page_rows = _FIRST_PAGE_ROWS
        self._failing_since: float | None = None

    def has_read(self, size: int) -> bool:
        return not self.busy

    def look(self, descriptor: int) -> list[ReaderMessage]:
        self._stat(descriptor)
        version = DatabaseVersion.of(self.name, descriptor)
        self.age = max(0.0, time.time() - version.written_at)
        if version == self._version and not self.busy and self.age > _CLOCK_TICK_SECONDS:
            return []
        try:
            with connected(self.name, descriptor, _WAIT_SECONDS) as connection:
                # In this order, so that no run is said to have ended before all its rows are there.
                whole = {name: select(connection, query) for name, query in self._whole.items()}
                pages = {name: self._page(connection, name) for name in self._growing}
                rows_left = sum(self._rows_left(connection, name, page) for name, page in pages.items())
        except QueryError:
            self.busy = True
            self._failing_since = self._failing_since or time.monotonic()
            if time.monotonic() - self._failing_since > _PATIENCE_SECONDS:
                raise
            time.sleep(_WAIT_SECONDS)
            return []
        is_first, self._version, self._failing_since = self._version is None, version, None
        self.busy = rows_left > 0
        chunk = self._chunk(self._new_rows(whole, pages), rows_left)
        return [chunk] if chunk.data or is_first else []

    def _page(self, connection: Connection, name: str) -> list[Any]:
        """From the last row that was sent, if there is one."""
        last_id = self._cursor[name][0] if name in self._cursor else -(2**63)
        query = f"SELECT * FROM ({self._growing[name]}) WHERE id >= ? ORDER BY id LIMIT ?"
        return select(connection, query, last_id, self._page_rows)

    def _rows_left(self, connection: Connection, name: str, page: list[Any]) -> int:
        if len(page) < self._page_rows:
            return 0
        newest = select(connection, f"SELECT id FROM ({self._growing[name]}) ORDER BY id DESC LIMIT 1")
        return max(0, int(newest[0][0] - page[-1][0])) if newest else 0

    def _new_rows(self, whole: dict[str, list[Any]], pages: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """ReplacedError if a row that was sent has gone: the database was cleaned, or made anew."""
        new = {}
        for name, rows in whole.items():
            told, self._told[name] = self._told.get(name, set()), set(rows)
            if {row[0] for row in told} - {row[0] for row in rows}:
                raise ReplacedError
            new[name] = [row for row in rows if row not in told]
        for name, page in pages.items():
            if name in self._cursor and not (page and _mark(page[0]) == self._cursor[name]):
                raise ReplacedError
            new[name] = [row[1:] for row in (page[1:] if name in self._cursor else page)]
            if page:
                self._cursor = {**self._cursor, name: _mark(page[-1])}
        return {name: rows for name, rows in new.items() if rows}

    def _chunk(self, new: dict[str, list[Any]], rows_left: int) -> Chunk:
        if not new:
            return Chunk(self.name, 0, self.age, b"", self._cursor)
        columns = {name: list(zip(*rows)) for name, rows in new.items()}
        data = json.dumps(columns, separators=(",", ":"), default=_text).encode() + b"\n"
        row_bytes = len(data) // sum(map(len, new.values())) + 1
        self._page_rows = min(CHUNK_BYTES // row_bytes + 2, _MOST_PAGE_ROWS)
        return Chunk(self.name, rows_left * row_bytes, self.age, data, self._cursor)


def _mark(row: Any) -> list[int]:
    return [row[0], zlib.crc32(ascii(row[:_LASTING_COLUMNS]).encode())]


def _text(blob: bytes) -> str:
    return blob.decode(errors="replace")
