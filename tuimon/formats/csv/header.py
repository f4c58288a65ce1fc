"""Works out from a CSV file's first lines where its header is, how it spells numbers, and its dialect."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

from tuimon.formats.csv.cells import all_names, decimal_mark, header_names, split_line
from tuimon.formats.csv.parser import COUNTERS, CsvReader, CsvShape
from tuimon.formats.dialects.interpreter import Plan
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.dialects.sniff import names_a_metric, why_not_a_log
from tuimon.formats.parsing.lines import Faults
from tuimon.formats.tools import dialects

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20
_HEAD_LINES = 100


def plan_for(head: bytes, plan: Plan, folder: str, *, is_cut: bool) -> tuple[Plan, CsvShape] | str | None:
    """How to read the file, or why it is no log, or None if it is no table at all."""
    lines = head.decode(errors="replace").split("\n")
    if is_cut and len(lines) < 3:
        return _plan_by_header(lines[0], plan, folder)
    lines = lines[: min(_HEAD_LINES, len(lines) - is_cut)]
    shape = _find_header(lines)
    if shape is None:
        has_only_header = not "".join(lines[1:]).strip() and _plan_by_header(lines[0], plan, folder)
        return "it has a header and no rows yet" if has_only_header else None
    body = (split_line(line, shape.delimiter) or [] for line in lines[shape.header_line :])
    shape = replace(shape, decimal_mark=decimal_mark(chain.from_iterable(body)))
    reader = CsvReader(replace(shape, decimal_mark=shape.decimal_mark or "."), Faults())
    rows = next(reader.read("\n".join(lines).encode(), 1), None)
    if rows is None:
        return "no row has as many cells as its header"
    plan = replace(plan, dialect=dialects.of_csv(reader.header, folder), head=rows)
    shape = replace(shape, numeric=frozenset(key for group in rows.groups for key in group.columns))
    return why_not_a_log(plan.dialect, rows, plan.step_key) or (plan, shape)


def _plan_by_header(line: str, plan: Plan, folder: str) -> tuple[Plan, CsvShape] | None:
    """For so many columns that no whole row is in sight."""
    delimiter = max(_DELIMITERS, key=line.count)
    header = header_names(line.split(delimiter))
    if len(header) < 2 or not _names_a_log(header) or "{" in line or not all_names(header[:-1]):
        return None
    return replace(plan, dialect=dialects.of_csv(header, folder)), CsvShape(delimiter, 1)


def _names_a_log(header: list[str]) -> bool:
    return names_a_metric(header) or not COUNTERS.isdisjoint(map(canonical, header))


def _find_header(lines: list[str]) -> CsvShape | None:
    """The line of names above the first row of numbers, or above a row of units that stands between."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(f' "{_DELIMITERS}')]
    filled = [(number, line) for number, line in filled if line[0] != "#"][:_MOST_TITLE_LINES]
    found = []
    for place, (number, line) in enumerate(filled):
        delimiter = max(_DELIMITERS, key=line.count)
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
