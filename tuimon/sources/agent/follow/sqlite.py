"""Asks a SQLite database that another process writes, without ever writing to it."""

from __future__ import annotations

import os
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple

from tuimon.sources.messages import SQLITE_MARK

if TYPE_CHECKING:
    from sqlite3 import Connection

_HEAD_WAIT_SECONDS = 2.0
_HEADER_BYTES = 100  # they hold a count of the commits
_JOURNAL_MODE_AT, _WAL_MODE = 18, b"\2"


class QueryError(Exception):
    """The text says why there is no answer. That may pass, as a lock does."""


class DatabaseVersion(NamedTuple):
    """Differs after each commit. In WAL mode those go to a file beside the database."""

    header: bytes
    files: tuple[tuple[int, int, int], ...]  # inode, size and nanoseconds of the last write

    @classmethod
    def of(cls, name: str, descriptor: int) -> DatabaseVersion:
        statuses = [os.fstat(descriptor)]
        with suppress(FileNotFoundError):
            statuses.append(os.stat(os.path.realpath(name) + "-wal"))
        files = tuple((status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses)
        return cls(os.pread(descriptor, _HEADER_BYTES, 0), files)

    @property
    def written_at(self) -> float:
        return max(written for _, _, written in self.files) / 1e9

    @property
    def is_closed_wal(self) -> bool:
        return self.header.startswith(_WAL_MODE, _JOURNAL_MODE_AT) and len(self.files) == 1


@contextmanager
def connected(name: str, descriptor: int, wait_seconds: float) -> Iterator[Connection]:
    """A read-only connection for one look. It waits this long for a writer's lock."""
    from urllib.parse import quote

    try:
        import sqlite3
    except ImportError:
        raise QueryError("the Python on its machine has no sqlite3 module") from None
    version = DatabaseVersion.of(name, descriptor)
    # Even a reader would make -wal and -shm files, as its own user, unless it says that nobody writes.
    options = "mode=ro&immutable=1" if version.is_closed_wal else "mode=ro"
    address = f"file:{quote(os.fsencode(name))}?{options}"
    try:
        with closing(sqlite3.connect(address, wait_seconds, isolation_level=None, uri=True)) as connection:
            connection.execute("PRAGMA temp_store = MEMORY")
            yield connection
    except sqlite3.Error as error:
        raise QueryError(str(error)) from error
    if version.is_closed_wal and version != DatabaseVersion.of(name, descriptor):
        raise QueryError("the database changed while it was read")


def select(connection: Connection, query: str, *arguments: int) -> list[Any]:
    """All rows of a query. A reader's lock holds up the trainer's commit, so it is held for one call only.

    Fetching row by row would hold it for as long as this thread has to wait for others between the rows.
    """
    connection.execute(f"CREATE TEMP TABLE answer AS {query}", arguments)
    rows = connection.execute("SELECT * FROM temp.answer ORDER BY rowid").fetchall()
    connection.execute("DROP TABLE temp.answer")
    return rows


def column_list(name: str, descriptor: int) -> bytes:
    """What stands for a database's head, since its first bytes need not hold its tables."""
    with connected(name, descriptor, _HEAD_WAIT_SECONDS) as connection:
        columns = select(
            connection,
            """SELECT tables.name || '.' || columns.name FROM sqlite_master AS tables,
            pragma_table_info(tables.name) AS columns WHERE tables.type = 'table' AND rootpage ORDER BY 1""",
        )
    return SQLITE_MARK + "".join(f"{column}\n" for (column,) in columns).encode()
