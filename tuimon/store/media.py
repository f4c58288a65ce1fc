"""Reads a run's media when they are opened, from this machine or another."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from itertools import groupby

from tuimon.formats.items import RefusedError
from tuimon.formats.media import Decoded, decode
from tuimon.store.loader import Loader
from tuimon.store.run import Media, Run

_RECORDS_AT_ONCE = 500


def file_of(media: Media) -> str:
    inner = media.pointer.file
    return media.log if inner is None else posixpath.join(posixpath.dirname(media.log), inner)


def read_media(loader: Loader, run: Run, wanted: Sequence[Media]) -> Iterator[Decoded | RefusedError]:
    """Each piece, or in its place the reason why it cannot be had. Waits, so not for the screen's thread."""
    for name, group in groupby(wanted, file_of):
        pieces = list(group)
        size = _RECORDS_AT_ONCE if all(piece.pointer.kind == "histogram" for piece in pieces) else 1
        for start in range(0, len(pieces), size):
            try:
                yield from _read_file(loader, run, name, pieces[start : start + size])
            except RefusedError as error:
                yield error


def _read_file(loader: Loader, run: Run, name: str, pieces: Sequence[Media]) -> Iterator[Decoded]:
    first = pieces[0].pointer
    if first.text is not None:
        yield from decode(first, b"")
    elif first.file is not None:
        held = decode(first, loader.result(loader.fetch(run.id, name, [])))
        yield from (piece for piece in held if piece.step < pieces[0].superseded_from)
    else:
        ranges = [(piece.pointer.offset, piece.pointer.size) for piece in pieces]
        data, offset = loader.result(loader.fetch(run.id, name, ranges)), 0
        for piece in pieces:
            yield from decode(piece.pointer, data[offset : offset + piece.pointer.size])
            offset += piece.pointer.size
