"""What the writer tells the user."""

import sys
from importlib import import_module
from traceback import format_exception_only
from typing import Any

from tuimon.host.signals import tolerate
from tuimon.text import printable

_MOST_KEYS = 100


def say(text: str) -> None:
    # Not through `warnings`, which a script may have turned into exceptions.
    with tolerate(OSError, ValueError):
        print(f"tuimon: {printable(text)}\n", end="", file=sys.stderr, flush=True)


def error_text(error: BaseException) -> str:
    return "".join(format_exception_only(error)).strip()


def import_extra(module: str, package: str, user: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{user} needs {package}: install it with `pip install {package}`") from error


class Notices:
    """Says each thing once."""

    def __init__(self) -> None:
        self._topics: set[str] = set()
        self._keys: set[tuple[str, str]] = set()

    def once(self, topic: str, text: str) -> None:
        if topic not in self._topics:
            self._topics.add(topic)
            say(text)

    def once_for_key(self, split: str, name: str, text: str) -> None:
        """Say something once about a key. Only so many are named, since a script can make up any number."""
        if (split, name) in self._keys:
            return
        if len(self._keys) < _MOST_KEYS:
            self._keys.add((split, name))
            say(text)
        else:
            self.once("keys", "more keys are left out, which are not named")
