"""Announces the files of one path, and reads those that were asked for."""

from __future__ import annotations

from contextlib import suppress
from typing import Callable

from tuimon.sources.agent.follow.database import DatabaseReader
from tuimon.sources.agent.follow.files import ReplacedError, TooLargeError, opened
from tuimon.sources.agent.follow.readers import FileReader, GrowingReader, HeadReader, WholeReader
from tuimon.sources.agent.follow.sqlite import QueryError
from tuimon.sources.agent.outbox import Outbox
from tuimon.sources.agent.protocol import Resume, Verified
from tuimon.sources.messages import Gone


class Follower:
    """A reader for each file: of its head at first, and of its content while it is followed."""

    def __init__(self, outbox: Outbox, shown: Callable[[str], str]) -> None:
        self._outbox = outbox
        self._shown = shown
        self.readers: dict[str, FileReader] = {}

    def is_followed(self, name: str) -> bool:
        return isinstance(self.readers.get(name), (GrowingReader, WholeReader, DatabaseReader))

    def add(self, name: str) -> None:
        self.readers.setdefault(name, HeadReader(name))

    def remove(self, name: str) -> None:
        reader = self.readers.pop(name, None)
        if reader and not (isinstance(reader, HeadReader) and reader.crc is None):
            self._outbox.add(Gone(name))

    def follow(self, request: Resume) -> None:
        reader = self.readers.get(request.name)
        head = reader if isinstance(reader, HeadReader) else None
        if request.framing == "whole":
            self.readers[request.name] = WholeReader(request.name)
        elif request.framing == "database":
            self.readers[request.name] = DatabaseReader(request)
        else:
            self.readers[request.name] = GrowingReader(request, head)

    def unfollow(self, name: str) -> None:
        """The head is watched again, from what it is now."""
        if self.is_followed(name):
            head = self.readers[name] = HeadReader(name)
            head.crc = 0
            with suppress(OSError, QueryError), opened(name) as descriptor:
                head.look(descriptor)

    def proceed(self, name: str) -> None:
        reader = self.readers.get(name)
        if isinstance(reader, GrowingReader):
            reader.held = False

    def refresh_preview(self, name: str) -> bool:
        """Send what was appended to a file whose history waits its turn. False if it has no preview."""
        reader = self.readers.get(name)
        if not (isinstance(reader, GrowingReader) and reader.is_previewed):
            return False
        # The next full look tells of any trouble.
        with suppress(OSError, ReplacedError), opened(name) as descriptor:
            self._outbox.add(*reader.look_ahead(descriptor))
        return True

    def look(self, name: str) -> FileReader | None:
        """One slice of reading. None when the file cannot be read; FileNotFoundError when it is not there."""
        reader = self.readers[name]
        try:
            with opened(name) as descriptor:
                try:
                    self._outbox.add(*reader.look(descriptor))
                except ReplacedError:
                    reader = self._start_again(reader)
                    self._outbox.add(*reader.look(descriptor))
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(name) from None
        except OSError as error:
            self._outbox.report_problem(name, "unreadable", f"{self._shown(name)}: {error.strerror}")
        except QueryError as error:
            # Until it is followed it may be any database, whose trouble is no failure of ours.
            text = f"{self._shown(name)}: this SQLite database cannot be read: {error}"
            self._outbox.report_problem(name, "unreadable" if self.is_followed(name) else "limit", text)
        except TooLargeError as error:
            self._outbox.report_problem(name, "limit", f"{self._shown(name)}: {error}")
        else:
            self._outbox.withdraw(name)
            return reader
        return None

    def _start_again(self, reader: FileReader) -> FileReader:
        if isinstance(reader, GrowingReader) and reader.unverified:
            self._outbox.add(Verified(reader.name, False, reader.size, reader.age))
        self.remove(reader.name)
        self.add(reader.name)
        return self.readers[reader.name]
