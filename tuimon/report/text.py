"""Keeps text from a log from being taken for anything else."""

from __future__ import annotations

import re
import sys

# Control characters, line separators, direction overrides, and what no encoding or XML can hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    r"""One line that a terminal shows and does not obey: an escape character becomes `\x1b`."""
    return text if text.isprintable() else _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str) -> None:
    print(f"tuimon: {printable(text)}", file=sys.stderr, flush=True)


def spreadsheet_cell(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return (
        "'" + text
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )
