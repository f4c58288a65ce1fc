"""Works out from a CSV file's first lines where its header is, how it spells numbers, and its dialect."""

from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise

from tuimon.formats.csv.cells import all_names, decimal_mark, header_names, split_line
from tuimon.formats.csv.parser import CsvParser, CsvReader, CsvShape
from tuimon.formats.dialects.dialect import COUNTERS
from tuimon.formats.dialects.naming import canonical, words
from tuimon.formats.dialects.sniff import names_a_metric, why_not_a_log
from tuimon.formats.items import Format
from tuimon.formats.parsing import values
from tuimon.formats.parsing.limits import HEAD_LINES
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.tool import Head, Tool

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20
_LOG_WORDS = {"log", "logs", "metrics", "history", "progress", "curve", "curves", "stats", "losses"}
_MAYBE_LOG_WORDS = {"train", "training", "val", "result", "results", "output", "run"}  # or a dataset's
_MOST_UNNAMED_COLUMNS = 32
_LEAST_CURVE_ROWS = 5
_MOST_FALLS = 1 / 5  # the share of the rows at which a step may fall


def recognise(tool_of: Callable[[list[str]], Tool], head: Head) -> Format | str | None:
    """How to read the file, or why it is no log, or None if it is no table at all."""
    lines = head.text.decode(errors="replace").split("\n")
    if head.is_cut and len(lines) < 3:  # so many columns that no whole row is in sight
        if not (header := _lone_header(lines[0])):
            return None
        tool, wide = tool_of(header), CsvShape(_delimiter(lines[0]), 1)
        return Format(tool.name, "lines", partial(CsvParser, head.plan(tool.dialect), wide))
    lines = lines[: min(HEAD_LINES, len(lines) - head.is_cut)]
    shape = _find_header(lines) or _without_header(lines, head.path.stem)
    if isinstance(shape, str):
        return shape
    if shape is None:
        has_only_header = not "".join(lines[1:]).strip() and _lone_header(lines[0])
        return "it has a header and no rows yet" if has_only_header else None
    body = (
        split_line(line, shape.delimiter) or [] for line in lines[shape.header_line - bool(shape.names) :]
    )
    shape = shape._replace(decimal_mark=decimal_mark(chain.from_iterable(body)))
    reader = CsvReader(shape._replace(decimal_mark=shape.decimal_mark or "."), Faults())
    rows = next(reader.read("\n".join(lines).encode(), 1), None)
    if rows is None:
        return "no row has as many cells as its header"
    tool = tool_of(reader.header)
    shape = shape._replace(numeric=frozenset(key for group in rows.groups for key in group.columns))
    parser = partial(CsvParser, head.plan(tool.dialect)._replace(head=rows), shape)
    why_not = why_not_a_log(tool.dialect, rows, head.step_key, head.path.stem)
    return why_not or Format(tool.name, "lines", parser)


def _delimiter(line: str) -> str:
    return max(_DELIMITERS, key=line.count)


def _lone_header(line: str) -> list[str] | None:
    """The names in a line that is a log's header, judged with no row to go by."""
    header = header_names(line.split(_delimiter(line)))
    is_header = len(header) > 1 and _names_a_log(header) and "{" not in line and all_names(header[:-1])
    return header if is_header else None


def _names_a_log(header: list[str]) -> bool:
    return names_a_metric(header) or not COUNTERS.isdisjoint(map(canonical, header))


def _find_header(lines: list[str]) -> CsvShape | None:
    """The line of names above the first row of numbers, or above a row of units that stands between."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(f' "{_DELIMITERS}')]
    filled = [(number, line) for number, line in filled if line[0] != "#"][:_MOST_TITLE_LINES]
    found = []
    for place, (number, line) in enumerate(filled):
        delimiter = _delimiter(line)
        names = split_line(line, delimiter) or []
        if sum(map(bool, header_names(names))) < 2 or not all_names(names):
            continue
        below = [
            split_line(row, delimiter) or row.split(delimiter) for _, row in filled[place + 1 : place + 3]
        ]
        gap = next((at for at, cells in enumerate(below) if len(cells) > 1 and not all_names(cells)), None)
        if gap is not None:
            found.append(
                (not _names_a_log(header_names(names)), number + gap, gap, CsvShape(delimiter, number))
            )
    return min(found)[-1] if found else None


def _without_header(lines: list[str], stem: str) -> CsvShape | str | None:
    """For rows of bare numbers: names from a comment above them, as NumPy writes it, or from their places."""
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]
    if len(numbered) < 2:
        return None
    first, delimiter = numbered[0][0], _delimiter(numbered[0][1])
    table = [line.rstrip(f" {delimiter}").split(delimiter) for _, line in numbered]
    width = len(table[0])
    if width < 2 or not all(values.number(cell) is not None for cell in table[0] + table[1]):
        return None
    names = header_names(lines[first - 2].lstrip("#").split(delimiter)) if first > 1 else []
    if len(names) == width and all_names(names):
        return CsvShape(delimiter, first, names=tuple(names))
    steps = [step for cells in table if (step := values.whole(cells[0])) is not None]
    falls = sum(later < earlier for earlier, later in pairwise(steps))
    counts = len(steps) >= len(table) - 1 and falls <= _MOST_FALLS * len(table)
    is_named_a_log = names_a_metric([stem]) or not _LOG_WORDS.isdisjoint(words(stem))
    is_named_a_log |= not _MAYBE_LOG_WORDS.isdisjoint(words(stem)) and _holds_a_curve(table)
    if counts and len(steps) > 1 and is_named_a_log and width <= _MOST_UNNAMED_COLUMNS:
        return CsvShape(delimiter, first, names=("step", *(f"column {n}" for n in range(2, width + 1))))
    return "its rows of numbers have no header (add one, such as step,loss)"


def _holds_a_curve(table: list[list[str]]) -> bool:
    """Whether the second column falls as a loss does: its last third lies below its first third."""
    numbers = [number for cells in table if cells[1:] and (number := values.bounded(cells[1])) is not None]
    third = len(numbers) // 3
    return len(numbers) >= _LEAST_CURVE_ROWS and max(numbers[-third:]) < min(numbers[:third])
