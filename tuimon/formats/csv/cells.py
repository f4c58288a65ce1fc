"""What a cell of a CSV file holds, also after a spreadsheet has had it."""

import csv
import re
import unicodedata
from collections.abc import Iterable

from tuimon.formats.parsing import values
from tuimon.formats.parsing.limits import MAX_LIST_LENGTH
from tuimon.formats.parsing.quantities import quantity

_EMPTY = {"", "na", "n/a", "#n/a", "none", "null", "-", "--"}
_LIST = re.compile(r"\[.*\]|\([^,]*,( .*)?\)")  # (2.5) is no list: it may mean -2.5
_SPACED = re.compile(r"[-+]?\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?")
# By the mark that sets off the thousands.
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_FRACTION = re.compile(r"[-+]?[\d.,]*?([.,])\d+([eE][-+]?\d+)?%?")
_LEADING_DIGITS = re.compile(r"[-+−]?[\d.,\s']*\d")
_OTHER_MARK = {".": ",", ",": "."}


def split_line(line: str, delimiter: str) -> list[str] | None:
    """None if its quotes do not pair."""
    if '"' not in line:
        return line.split(delimiter)
    if line.count('"') % 2:
        return None
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return None


def header_names(cells: list[str]) -> list[str]:
    """Without padding, or the empty columns that a spreadsheet leaves at the right; no two alike."""
    seen: dict[str, int] = {}
    header = []
    for cell in cells:
        name = cell.strip()
        seen[name] = seen.get(name, 0) + 1
        header.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    while header and not header[-1]:
        header.pop()
    return header


def all_names(cells: list[str]) -> bool:
    return not any(isinstance(read_cell(cell, "."), (float, list)) or decimal_mark([cell]) for cell in cells)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number that can be read only one way, as 0,25 can and 1,250 cannot."""
    for cell in map(str.strip, cells):
        match = _FRACTION.fullmatch(cell) if len(cell) < 64 else None
        if match and cell.count(match[1]) == 1 and not _GROUPED[match[1]].fullmatch(cell):
            return match[1]
    return None


def is_ambiguous(cell: str) -> bool:
    return cell.count(",") == 1 and "." not in cell and bool(_GROUPED[","].fullmatch(cell.strip()))


def is_odd_number(cell: str) -> bool:
    """Such as (2.5) or 2.5-, which is reported and not guessed at."""
    return bool(re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", cell))


def read_cell(cell: str, mark: str) -> float | list[float | None] | str | None:
    """A number, a list of them, text, or None for an empty cell. A number that keeps its unit is text."""
    cell = cell.strip().strip('"')
    if cell.lower() in _EMPTY:
        return None
    if _LIST.fullmatch(cell):
        items = cell[1:-1].replace(",", " ").split()
        return list(map(values.number, items[: MAX_LIST_LENGTH + 1]))  # enough to show that it is too long
    if (number := values.number(_plain(cell, mark))) is not None:
        return number
    digits = _LEADING_DIGITS.match(cell)
    plain = _plain(digits[0], mark) + cell[digits.end() :] if digits else cell
    found = quantity(plain)
    return cell if found is None else plain if found.unit else found.number


def _plain(cell: str, mark: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if _SPACED.fullmatch(cell):
        cell = re.sub(r"[^-+\d.,]", "", cell)
    elif _GROUPED[_OTHER_MARK[mark]].fullmatch(cell):
        cell = cell.replace(_OTHER_MARK[mark], "")
    return cell.replace(mark, ".")
