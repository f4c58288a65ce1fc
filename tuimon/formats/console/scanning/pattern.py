"""Reads lines by the user's `--pattern`, in place of the grammar."""

import math
import re

import numpy as np

from tuimon.formats.console.grammar.prefixes import clean
from tuimon.formats.console.shapes import (
    EPOCH,
    EPOCHS,
    PRINTED_NAN,
    STEP,
    STEPS,
    Key,
    Kind,
    Lines,
    Shape,
    merge,
)
from tuimon.formats.console.vocabulary import DIALECT, key_of
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import RefusedError

_ROLES = {
    **dict.fromkeys(DIALECT.step, STEP),
    **dict.fromkeys(DIALECT.epoch, EPOCH),
    **dict.fromkeys((*DIALECT.total_steps, "total"), STEPS),
    **dict.fromkeys((*DIALECT.epochs, "epochs"), EPOCHS),
}


class PatternScanner:
    """The lines so far that the pattern has matched, by the groups that took part."""

    def __init__(self, pattern: str) -> None:
        try:
            self._pattern = re.compile(pattern)
        except re.error as error:
            raise RefusedError(f"--pattern is no regular expression: {error}") from None
        if not self._pattern.groupindex:
            raise RefusedError(r"--pattern needs a named group for each value, as in 'loss (?P<loss>\S+)'")
        self._keys = {name: _ROLES.get(canonical(name)) or key_of(name) for name in self._pattern.groupindex}
        self._found: dict[Shape, list[Lines]] = {}

    def scan(self, data: bytes, offset: int) -> None:
        rows: dict[tuple[Key, ...], tuple[str, list[int], list[list[float]]]] = {}
        for line in re.finditer(rb"[^\r\n]+", data):
            text = clean(line[0].decode(errors="replace"))
            cells = match.groupdict() if (match := self._pattern.search(text)) else {}
            numbers = {self._keys[group]: _number(cell) for group, cell in cells.items()}
            if said := {key: number for key, number in numbers.items() if number is not None}:
                _, positions, table = rows.setdefault(tuple(said), (text.strip(), [], []))
                positions.append(offset + line.start())
                table.append(list(said.values()))
        for keys, (example, positions, table) in rows.items():
            shape, columns = Shape(Kind.PAIRS, keys), dict(zip(keys, np.array(table).T, strict=True))
            self._found.setdefault(shape, []).append(Lines(shape, example, np.array(positions), columns))

    def lines(self, open_line: bytes, offset: int) -> list[Lines]:
        """The line under way waits for its end: nothing tells whether its last number is whole."""
        for parts in self._found.values():
            parts[:] = [merge(parts)]
        return [parts[0] for parts in self._found.values()]


def _number(cell: str | None) -> float | None:
    try:
        number = float((cell or "").replace(",", "").rstrip("%"))
    except ValueError:
        return None
    return PRINTED_NAN if math.isnan(number) else number
