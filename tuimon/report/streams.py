"""Keeps text from a log from being taken for anything else."""

from __future__ import annotations

import sys

from tuimon.text import printable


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
