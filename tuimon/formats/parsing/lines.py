"""What the parsers of text share: bytes cut anywhere become blocks of whole lines."""

import re
from abc import abstractmethod
from codecs import BOM_UTF8
from collections.abc import Callable

import numpy as np

from tuimon.formats.items import BadJsonError, Format, Item, Parser, Remark, RereadError, Skipped
from tuimon.formats.parsing.limits import MAX_LINE_BYTES


class Faults:
    """Counts what could not be read, and remembers why for the first."""

    def __init__(self) -> None:
        self._count = 0
        self._reason = ""
        self._remarks: list[Item] = []

    def remark(self, text: str) -> None:
        """Something that the user should know, although it cost no line."""
        self._remarks.append(Remark(text))

    def add(self, reason: str, count: int = 1) -> None:
        self._reason = self._reason if self._count else reason
        self._count += count

    def take(self) -> list[Item]:
        count, self._count = self._count, 0
        remarks, self._remarks = self._remarks, []
        return [*remarks, Skipped(count, self._reason)] if count else remarks


def with_plain_line_ends(data: bytes) -> bytes:
    """CR, CRLF, and the CR CR LF that Python's csv module writes on Windows, all become LF."""
    return re.sub(rb"\r\r*\n?", b"\n", data) if b"\r" in data else data


def without_marks(data: bytes) -> bytes:
    """Drops the byte-order mark, which files that were joined have at the start of several lines."""
    return re.sub(b"(?m)^" + BOM_UTF8, b"", data) if BOM_UTF8[0] in data else data


def count_lines(block: bytes) -> int:
    # Several times quicker than bytes.count.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


class LineParser(Parser):
    """A parser of a growing text file. It holds back the line under way, and numbers the others."""

    def __init__(self) -> None:
        self.faults = Faults()
        self._after_return = False  # the last piece ended in a line end that may go on
        self._line = 1  # the number of the next line
        self._rest = bytearray()
        self._too_long = False  # the line under way is being passed over
        self._taken = False  # `finish` has read the line under way

    @abstractmethod
    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        """Read `count` lines, each with its line end."""

    @abstractmethod
    def is_whole(self, line: bytes) -> bool:
        """Whether a line with no line end reads as a whole row."""

    @property
    def unfinished(self) -> bool:
        return bool(self._open_line.strip())

    @property
    def _open_line(self) -> bytes:
        return without_marks(bytes(self._rest))

    def feed(self, data: bytes) -> list[Item]:
        rest = data.lstrip(b"\r").removeprefix(b"\n") if self._after_return else data
        self._after_return = data.endswith(b"\r") if data else self._after_return
        data = with_plain_line_ends(rest)
        items: list[Item] = []
        # In a piece of this size, only the line that began before it can be too long.
        for start in range(0, len(data), MAX_LINE_BYTES):
            items += self._feed(data[start : start + MAX_LINE_BYTES])
        return items + self.faults.take()

    def finish(self) -> list[Item]:
        line = self._open_line
        if not line.strip() or not self.is_whole(line):
            return []
        self._rest.clear()
        self._taken = True
        return self._read(line + b"\n") + self.faults.take()

    def _feed(self, data: bytes) -> list[Item]:
        first_end = data.find(b"\n")
        ending = data if first_end < 0 else data[:first_end]
        if self._taken and ending.strip():
            raise RereadError
        if not self._too_long and len(self._rest) + len(ending) > MAX_LINE_BYTES:
            self.faults.add(f"line {self._line} is longer than {MAX_LINE_BYTES >> 20} MiB")
            self._rest.clear()
            self._line += 1
            self._too_long = True
        passed_over = self._too_long or self._taken
        if first_end < 0:
            self._rest += b"" if passed_over else data
            return []
        end = data.rfind(b"\n") + 1
        block = b"".join([self._rest, memoryview(data)[first_end + 1 if passed_over else 0 : end]])
        self._rest = bytearray(data[end:])
        self._too_long = self._taken = False
        return self._read(block) if block else []

    def _read(self, block: bytes) -> list[Item]:
        first, count = self._line, count_lines(block)
        self._line += count
        return self.read(without_marks(block), first, count)


class WholeParser(Parser):
    """The parser of a text file that is replaced and never grows."""

    def __init__(self, read: Callable[[bytes], list[Item]]) -> None:
        self._read = read

    def feed(self, data: bytes) -> list[Item]:
        try:
            return self._read(without_marks(data))
        except BadJsonError as error:
            return [Skipped(1, f"the file {error}")]


def whole_file(format: str, read: Callable[[bytes], list[Item]]) -> Format:
    return Format(format, "whole", lambda: WholeParser(read))
