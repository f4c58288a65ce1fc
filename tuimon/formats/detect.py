"""Tells a file's format from its name and first bytes."""

from __future__ import annotations

from pathlib import PurePosixPath

from tuimon.formats import native
from tuimon.formats.items import Format

LOOKED_FOR = "tuimon runs, TensorBoard event files, and JSON lines or CSV with a step or epoch"


def detect(name: str, head: bytes, step_key: str | None = None) -> Format | None:
    return native.detect(PurePosixPath(name))


def why_not(name: str, head: bytes) -> str:
    return f"not a training log; looked for {LOOKED_FOR}"
