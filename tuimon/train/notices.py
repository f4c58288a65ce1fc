"""What the writer tells the user."""

from __future__ import annotations

import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

_MOST_TOPICS = 100


def say(text: str) -> None:
    # Not through `warnings`, which a script may have turned into exceptions.
    with suppress(OSError, ValueError):
        print(f"tuimon: {printable(text)}\n", end="", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def error_text(error: BaseException) -> str:
    from traceback import format_exception_only

    return "".join(format_exception_only(error)).strip()


def import_extra(module: str, package: str, user: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{user} needs {package}: install it with `pip install {package}`") from error


class Notices:
    """Says each thing once."""

    def __init__(self) -> None:
        self._said: set[object] = set()

    def once(self, topic: object, text: str) -> None:
        if topic not in self._said and len(self._said) < _MOST_TOPICS:
            self._said.add(topic)
            say(text)
