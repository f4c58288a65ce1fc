"""Lines for standard output or error, with no control code from a log left in them."""

import sys
from collections.abc import Container, Iterator

from tuimon.text import printable


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str) -> None:
    print(f"tuimon: {printable(text)}", file=sys.stderr, flush=True)


def aligned(rows: list[list[str]], left: Container[int]) -> Iterator[str]:
    """A table's lines, never wrapped or cut, so that grep finds every name. `left` numbers columns."""
    from rich.cells import cell_len  # every command imports this module, and most need no rich

    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[i] + pad if i in left else pad + row[i] for i, pad in enumerate(pads)]
        yield "  ".join(cells).rstrip()
