"""A log that was found with too few rows to tell what its keys mean."""

from collections.abc import Callable
from functools import partial
from typing import cast

from tuimon.formats.dialects.interpreter import RowParser
from tuimon.formats.items import Format, Item, Parser, Retraction
from tuimon.formats.parsing.limits import HEAD_LINES
from tuimon.formats.tool import Head
from tuimon.sources.messages import HEAD_BYTES

Recognise = Callable[[Head], Format | str | None]


def recognise_as_it_grows(head: Head, recognise: Recognise) -> Format | str | None:
    """What `recognise` gives, whose parsers must be `RowParser`s. A young log is judged again later."""
    found = recognise(head)
    if isinstance(found, Format) and _is_young(head):
        return found._replace(parser=partial(YoungLogParser, head, found, recognise))
    return found


def _is_young(head: Head) -> bool:
    return not head.is_cut and head.text.count(b"\n") < HEAD_LINES


class YoungLogParser(Parser):
    """Keeps a log's first bytes, and reads them again if more rows change its step, clock or metrics.

    So a log that is watched from its first row ends up as it would if it were opened later.
    """

    def __init__(self, head: Head, format: Format, recognise: Recognise) -> None:
        self._head = head
        self._recognise = recognise
        self._parser = cast(RowParser, format.parser())
        self._choices = self._parser.interpreter.choices
        self._data = b""

    @property
    def unfinished(self) -> bool:
        return self._parser.unfinished

    def explain(self) -> list[str]:
        return self._parser.explain()

    def finish(self) -> list[Item]:
        return self._parser.finish()

    def feed(self, data: bytes) -> list[Item]:
        if not _is_young(self._head):
            self._data = b""
            return self._parser.feed(data)
        self._data += data
        if parser := self._better_parser():
            self._parser, self._choices = parser, parser.interpreter.choices
            return [Retraction(), *parser.feed(self._data)]
        return self._parser.feed(data)

    def _better_parser(self) -> RowParser | None:
        is_cut = len(self._data) >= HEAD_BYTES
        start = self._data[: HEAD_BYTES if is_cut else self._data.rfind(b"\n") + 1]
        if len(start) <= len(self._head.data):
            return None
        self._head = Head(self._head.path, start, self._head.step_key)
        found = self._recognise(self._head)
        if not isinstance(found, Format):
            return None
        parser = cast(RowParser, found.parser())
        return parser if parser.interpreter.choices != self._choices else None
