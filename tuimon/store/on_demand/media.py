"""Reads a run's media when they are opened, from this machine or another."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from tuimon.formats.items import RefusedError
from tuimon.formats.media import decode
from tuimon.formats.parsing.limits import MAX_LINE_BYTES
from tuimon.model.media import Decoded, Media
from tuimon.model.run import Run
from tuimon.store.loader import Loader

_RECORDS_AT_ONCE = 500


def file_of(media: Media) -> str:
    inner = media.pointer.file
    return media.log if inner is None else posixpath.join(posixpath.dirname(media.log), inner)


class MediaReader:
    """Reads one run's media. It gives no histogram twice, so a growing run costs by what is new."""

    def __init__(self, loader: Loader, run: Run) -> None:
        self._fetch = partial(loader.fetch, run.id)
        self._read: dict[Media, int] = {}  # bytes of each

    def read(self, wanted: Sequence[Media]) -> Iterator[Decoded | RefusedError]:
        """Each piece, or in its place the reason why not. Waits, so not for the screen's thread."""
        unread = (media for media in wanted if media.pointer.file or media not in self._read)
        for name, group in groupby(unread, file_of):
            pieces = list(group)
            records = all(piece.pointer.kind == "histogram" and not piece.pointer.file for piece in pieces)
            size = _RECORDS_AT_ONCE if records else 1
            for start in range(0, len(pieces), size):
                try:
                    yield from self._read_from(name, pieces[start : start + size])
                except RefusedError as error:
                    yield error

    def _read_from(self, name: str, pieces: Sequence[Media]) -> Iterator[Decoded]:
        first = pieces[0].pointer
        if first.text is not None:
            for piece in pieces:
                if first.kind == "histogram":
                    self._read[piece] = 0
                yield from decode(piece.pointer, b"")
        elif first.file is None:
            yield from self._records(name, pieces)
        elif first.kind == "histogram":
            yield from self._new_lines(name, pieces[0])
        else:
            yield from decode(first, self._fetch(name, []))

    def _records(self, name: str, pieces: Sequence[Media]) -> Iterator[Decoded]:
        data = self._fetch(name, [(piece.pointer.offset, piece.pointer.size) for piece in pieces])
        offset = 0
        for piece in pieces:
            self._read[piece] = size = piece.pointer.size
            yield from decode(piece.pointer, data[offset : offset + size])
            offset += size

    def _new_lines(self, name: str, media: Media) -> Iterator[Decoded]:
        while True:
            offset = self._read.get(media, 0)
            data = self._fetch(name, [(offset, MAX_LINE_BYTES)])
            self._read[media] = offset + data.rfind(b"\n") + 1
            yield from (piece for piece in decode(media.pointer, data) if piece.step < media.superseded_from)
            if len(data) < MAX_LINE_BYTES:
                return
            if self._read[media] == offset:
                raise RefusedError(f"{name} has a line of over {MAX_LINE_BYTES >> 20} MiB")
