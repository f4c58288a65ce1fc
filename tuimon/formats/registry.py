"""Tells a file's format from its name and first bytes. A format's code is imported only once it is met."""

from __future__ import annotations

from functools import partial
from pathlib import PurePosixPath

from tuimon.formats.items import Format, Parser
from tuimon.formats.parsing.coalescing import Gathering
from tuimon.formats.tools import native

LOOKED_FOR = (
    "tuimon runs, TensorBoard event files, trainer_state.json, ESPnet logs, and JSON lines or CSV with steps"
)


def detect(name: str, head: bytes, step_key: str | None = None) -> Format | None:
    """`name` is an absolute path. None may turn into a format as a young file grows."""
    found = _examine(PurePosixPath(name), head, step_key)
    return found if isinstance(found, Format) else None


def why_not(name: str, head: bytes) -> str:
    found = _examine(PurePosixPath(name), head, None)
    if isinstance(found, Format):
        found = "it holds settings" if found.name == "config" else "it lacks the key given as --step-key"
    return f"no training log: {found}; looked for {LOOKED_FOR}"


def _examine(path: PurePosixPath, head: bytes, step_key: str | None) -> Format | str:
    """The format, or why there is none."""
    if native.is_media(path):
        return "it is part of a run's media"
    if found := native.detect(path):
        return found
    if not head.strip():
        return "it is empty"
    if _is_event_file(path, head):
        return Format("tensorboard", "records", partial(_event_parser, path.parent))
    if b"\0" in head[:64]:
        return "it is not UTF-8 text (save a log in another encoding, such as UTF-16, as UTF-8)"
    from tuimon.formats.detect_text import examine

    return examine(path, head, step_key)


def _is_event_file(path: PurePosixPath, head: bytes) -> bool:
    """By its first record, since a TFRecord dataset has the same frame; if that is damaged, by its name."""
    is_framed = head[3:8] == bytes(5)
    return (is_framed and b"brain.Event:" in head[12:64]) or (".tfevents." in path.name and b"\0" in head)


def _event_parser(folder: PurePosixPath) -> Parser:
    from tuimon.formats.tfevents.parser import EventParser

    return Gathering(EventParser(folder))
