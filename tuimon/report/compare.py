"""A comparison as text: a table for the terminal, Markdown, CSV or JSON."""

import csv
import io
import json
import math
import re
from functools import partial
from typing import Any

from tuimon.analysis.metrics.configs import spell
from tuimon.analysis.sweep.comparison import Comparison, Laggard, over_seeds
from tuimon.analysis.sweep.groups import RunGroup, Settings, alone, grouped, settings_of
from tuimon.analysis.sweep.ranking import Standing
from tuimon.report.streams import aligned
from tuimon.report.values import spreadsheet_cell, strict, whole
from tuimon.report.wording.comparison import heading, held_back, mean_and_spread, verdict
from tuimon.text import printable

_MOST_SETTINGS = 8  # in a table for people; CSV and JSON have them all
# Whatever Markdown or HTML could take for markup. An underscore inside a word is none.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def as_json(comparison: Comparison, *, is_grouped: bool) -> str:
    """The config of a group is the settings that it is grouped by, and that of a single run is all of its."""

    def config(group: RunGroup) -> Settings:
        return group.config if is_grouped else settings_of(group.runs[0])

    rows = [
        {"name": group.name, "runs": [run.name for run in group.runs], "n": n, "mean": mean, "std": std}
        | {"config": strict(config(group))}
        for group, n, mean, std in _all_rows(comparison)
    ]
    table = {"metric": comparison.metric, "x": comparison.x, "at": _at(comparison), "rows": rows}
    return json.dumps(table, indent=2, allow_nan=False) + "\n"


def as_csv(comparison: Comparison) -> str:
    out, keys = io.StringIO(), _keys(comparison)
    writer = csv.writer(out, lineterminator="\n")
    fixed = ["name", "runs", "n", "mean", "std", "metric", "x", "at"]
    writer.writerow(map(_csv_cell, [*fixed, *(f"config.{key}" if key in fixed else key for key in keys)]))
    for group, n, mean, std in _all_rows(comparison):
        runs = " ".join(run.name for run in group.runs)
        where = comparison.metric, comparison.x, _at(comparison)
        settings = (group.config.get(key) for key in keys)
        writer.writerow(map(_csv_cell, [group.name, runs, n, mean, std, *where, *settings]))
    return out.getvalue()


def as_markdown(comparison: Comparison, laggard: Laggard | None) -> str:
    titles, *rows = [[_escaped(cell) for cell in row] for row in _cells(comparison)]
    rule = [":--", *["--:"] * (len(titles) - 1)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in (titles, rule, *rows))
    return table + "".join(f"\n{_escaped(note)}\n" for note in _notes(comparison, laggard))


def as_text(comparison: Comparison, laggard: Laggard | None) -> str:
    rows = _cells(comparison)
    lines = aligned(rows, left=range(len(rows[0])))
    notes = [printable(note) for note in _notes(comparison, laggard)]
    return "\n".join([*lines, *(["", *notes] if notes else [])]) + "\n"


def _cells(comparison: Comparison) -> list[list[str]]:
    """The heading and the ranked rows. A group's name holds its settings already."""
    title = heading(comparison)
    if comparison.is_grouped:
        rows = ([row.group.name, mean_and_spread(row), str(row.n)] for row in comparison.rows)
        return [["group", title, "n"], *rows]
    keys = _keys(comparison)[:_MOST_SETTINGS]
    cells = [["run", title, *keys]]
    for row in comparison.rows:
        config = row.group.config
        settings = (spell(config[key]) if key in config else "" for key in keys)
        cells.append([row.group.name, mean_and_spread(row), *settings])
    return cells


def _notes(comparison: Comparison, laggard: Laggard | None) -> list[str]:
    judged = over_seeds(comparison, partial(grouped, seeds=True))
    notes = []
    if told := verdict(judged):
        notes.append(f"{'Result' if judged is comparison else 'Over seeds'}: {told}.")
    if laggard:
        notes.append(held_back(comparison, laggard))
    if not comparison.is_fair:
        notes.append("The runs are not equally long.")
    lacking = [run for run in comparison.apart if comparison.metric not in run.series]
    short = [run for run in comparison.apart if comparison.metric in run.series]
    spoiled = [row.group.runs for row in comparison.rows if row.n < len(row.group.runs) > 1]
    nonfinite = [run for runs in spoiled for run in runs if not math.isfinite(comparison.values[run])]
    for why, runs in (
        ("Not finite there, and left out of the mean", nonfinite),
        (f"No {heading(comparison)}", short),
        (f"No {comparison.metric}", lacking),
    ):
        if runs:
            notes.append(f"{why}: {', '.join(run.name for run in runs)}.")
    return notes


def _all_rows(comparison: Comparison) -> list[Standing]:
    keys = _keys(comparison)
    return [*comparison.rows, *(Standing(alone(run, keys), 0, None, None) for run in comparison.apart)]


def _at(comparison: Comparison) -> str | float | None:
    return comparison.at if isinstance(comparison.at, str) else whole(comparison.at)


def _keys(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(key for row in comparison.rows for key in row.group.config))


def _csv_cell(value: Any) -> str:
    """A number stays one, even below zero."""
    if value is None:
        return ""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return repr(value) if is_number else spreadsheet_cell(printable(spell(value)))


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], printable(text))
