"""`tuimon export --to csv` and `--to jsonl`: one point a row."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

from tuimon.model.run import Run
from tuimon.model.series import Series, matching
from tuimon.report.streams import complain
from tuimon.report.values import spreadsheet_cell
from tuimon.report.wording.phrases import gaps
from tuimon.schema import json_number
from tuimon.text import printable

_ROWS_AT_ONCE = 50_000

_Lines = Iterator[tuple[str, str, str]]  # step, timestamp and value, as written


def write_csv(runs: Sequence[Run], out: TextIO, *, all_attempts: bool) -> None:
    out.write("run,split,metric,step,timestamp,value" + (",attempt\n" if all_attempts else "\n"))
    for run, series, attempt in _lines(runs, all_attempts):
        names = [printable(name) if out.isatty() else name for name in (run.name, series.split, series.name)]
        cells = io.StringIO()
        csv.writer(cells).writerow(map(spreadsheet_cell, names))
        head, tail = cells.getvalue().removesuffix("\r\n"), f",{attempt}" if all_attempts else ""
        for rows in _rows(run, series, "", str):
            out.write("".join([f"{head},{step},{time},{value}{tail}\n" for step, time, value in rows]))


def write_jsonl(runs: Sequence[Run], out: TextIO, *, all_attempts: bool) -> None:
    for run, series, attempt in _lines(runs, all_attempts):
        names = {"run": run.name, "split": series.split, "metric": series.name}
        head = json.dumps(names, separators=(",", ":"))[:-1]
        tail = f',"attempt":{attempt}' if all_attempts else ""
        for rows in _rows(run, series, "null", json.dumps):
            lines = [f'{head},"step":{s},"timestamp":{t},"value":{v}{tail}}}\n' for s, t, v in rows]
            out.write("".join(lines))


def warn_of_gaps(runs: Sequence[Run]) -> None:
    """Say what the export lacks."""
    for run in runs:
        for note in gaps(run, goes_on=run.vitals.process_alive is True):
            complain(f"{run.path}: {note}")


def _lines(runs: Sequence[Run], all_attempts: bool) -> Iterator[tuple[Run, Series, int | None]]:
    for run in runs:
        if not all_attempts:
            yield from ((run, series, None) for series in run.shown.values())
            continue
        logged = [run.series, *(attempt.series for attempt in run.attempts)]
        for key in dict.fromkeys(key for series in logged for key in matching(series, run.globs)):
            yield from ((run, each.series[key], each.number) for each in run.attempts if key in each.series)


def _rows(run: Run, series: Series, missing: str, spell: Callable[[float | str], str]) -> Iterator[_Lines]:
    # Seconds since the start would pass for dates in 1970.
    times = None if run.relative_clock else series.time
    for start in range(0, len(series), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        steps = [str(int(step)) if step.is_integer() else repr(step) for step in series.step[rows].tolist()]
        stamps = [math.nan] * len(steps) if times is None else times[rows].tolist()
        values = series.value[rows].tolist()
        yield zip(
            steps,
            [repr(stamp) if math.isfinite(stamp) else missing for stamp in stamps],
            [repr(value) if math.isfinite(value) else spell(json_number(value)) for value in values],
            strict=True,
        )
