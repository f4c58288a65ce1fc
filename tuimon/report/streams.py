"""Keeps text from a log from being taken for anything else."""

import sys

from tuimon.text import printable


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str) -> None:
    print(f"tuimon: {printable(text)}", file=sys.stderr, flush=True)


def spreadsheet_cell(text: str) -> str:
    """The text, with an apostrophe first where a spreadsheet would run it as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if is_formula else text
