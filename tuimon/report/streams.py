"""Prints a line to standard output or error, with no control code from a log left in it."""

import sys

from tuimon.text import printable


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str) -> None:
    print(f"tuimon: {printable(text)}", file=sys.stderr, flush=True)
