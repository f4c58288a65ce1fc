"""A run made of another tool's log files."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from tuimon.formats.items import Facts
from tuimon.formats.tool import Precedence, Tool
from tuimon.model.ending import Ending
from tuimon.model.output import Output
from tuimon.model.run import Run, Vitals
from tuimon.model.series import Series
from tuimon.model.state import State
from tuimon.schema import LINE_TIMES_FILE, OUTPUT_FILE, RUN_FILE, TRAIN
from tuimon.store.assembly.attempts import AttemptJoiner, AttemptRows
from tuimon.store.assembly.foreign import clocks
from tuimon.store.assembly.foreign.lone_bar import on_lone_bar
from tuimon.store.assembly.foreign.restarts import split_attempts
from tuimon.store.assembly.run_fields import CLOCK_SKEW, fill, last_written
from tuimon.store.grouping.files import RunFiles
from tuimon.store.tables.contents import Contents, overlay
from tuimon.store.tables.log_file import LogFile, timelines
from tuimon.store.tables.table import TableSlice

_OVERSHOOT, _OVERSHOOT_ROWS = 1.05, 2  # a run that has passed its total by more has a wrong one


class ForeignAssembler:
    """Builds the runs in another tool's files, and keeps their joined attempts from one build to the next."""

    def __init__(self, tool: Tool) -> None:
        joiner = partial(AttemptJoiner, files_apart=tool.layout.file_a_metric)
        self._joiners: defaultdict[str, AttemptJoiner] = defaultdict(joiner)  # by section

    def build(
        self, blank: Run, files: RunFiles, logs: Sequence[LogFile], followed: Mapping[str, LogFile]
    ) -> list[tuple[Run, Facts]]:
        """One run, or one for each section of the files that hold many; each with what its files say."""
        if files.tool.layout.cumulative and logs:
            logs = [_current(logs)]
        names = {key: contents.name for log in logs for key, contents in log.parsing.sections.items() if key}
        sections = {key: [log.section(key) for log in logs if key in log.parsing.sections] for key in names}
        if not names or any(log.contents.table.tracks for log in logs):
            sections = {"": list(logs), **sections}
        built = []
        for key, section in sections.items():
            facts = _facts(files, section, [followed[name] for name in files.configs])
            name = posixpath.join(blank.name, names[key]) if key else blank.name
            named = replace(blank, name=facts.name or name, id=f"{blank.id}#{key}" if key else blank.id)
            if not facts.deleted:
                built.append((_run(named, self._joiners[key], facts, files, section, followed), facts))
        return built


def _run(
    blank: Run,
    joiner: AttemptJoiner,
    facts: Facts,
    files: RunFiles,
    logs: Sequence[LogFile],
    followed: Mapping[str, LogFile],
) -> Run:
    starts = _attempts(logs, side_by_side=files.side_by_side)
    is_recorded = logs and logs[-1].name.endswith(OUTPUT_FILE) and files.command
    if is_recorded:
        records = [followed[name].contents for name in files.command if name.endswith(RUN_FILE)]
        starts[:-1] = [_with_exit(start, logs[-1], records) for start in starts[:-1]]
    run = fill(blank, joiner.join(starts), facts, logs)
    if files.tool.precedence == Precedence.CONSOLE:
        run = replace(run, series=_each_curve_once(run.series))
    if _has_passed_its_total(run):
        run = replace(run, total_steps=None, epochs=None)
    if is_recorded:
        line_times = [followed[name] for name in files.command if name.endswith(LINE_TIMES_FILE)]
        run = clocks.timed_by_lines(run, starts, line_times)
    elif files.clocks:
        run = clocks.timed_by_events(run, starts, [followed[name] for name in files.clocks])
    if len(logs) == 1 and run.attempts and run.attempts[-1].time is None:
        run = clocks.timed_on_arrival(run, starts, logs[0])
    file_starts = [float(time[0]) for _, time in timelines(logs[1:])]
    run = replace(
        run,
        attempts=tuple(clocks.with_outages(attempt, file_starts) for attempt in run.attempts),
        vitals=_vitals(logs, facts, files.tool).ended(_ending(run, logs, files)),
        remaining_seconds=_remaining_seconds(logs, facts),
        sparse=any(log.contents.facts.sparse for log in logs),
        tells_end=bool(facts.tells_end),
        outputs=tuple(filter(None, (_output(log, files.tool) for log in logs))),
    )
    return on_lone_bar(run, logs)


def _current(logs: Sequence[LogFile]) -> LogFile:
    """Of files that each hold a whole history: the newest, or the furthest that goes on from it."""
    newest = max(logs, key=lambda log: (bool(log.contents.table.tracks), log.written_at or 0))
    same = [log for log in logs if _opening(log) == _opening(newest)]
    return max(
        reversed(same), key=lambda log: progress.top if (progress := log.contents.table.progress) else 0
    )


def _opening(log: LogFile) -> list[bytes]:
    """Its first values, which tell one training from another."""
    tracks = [track for track in log.contents.table.tracks if track.split == TRAIN]
    return sorted(column.view()[:1].tobytes() for track in tracks[:1] for column in track.values.values())


def _facts(files: RunFiles, logs: Sequence[LogFile], configs: Sequence[LogFile]) -> Facts:
    beside = (file.contents.facts._replace(relative_clock=None, directions=None) for file in configs)
    own = [file.contents.facts for file in _in_run_units(logs)]
    facts = overlay([*beside, *own])
    if files.side_by_side:
        every = (layer.config or {} for layer in (facts, *own))
        facts = facts._replace(config={key: value for config in every for key, value in config.items()})
    return overlay([facts, files.tool.totals(facts.config)]) if files.tool.totals and facts.config else facts


def _in_run_units(logs: Sequence[LogFile]) -> Sequence[LogFile]:
    """A `val.csv` that counts epochs has no say in the total of a `train.csv` that counts steps."""
    by_steps = [file for file in logs if not file.contents.facts.steps_are_epochs]
    return by_steps if any(TRAIN in file.contents.table.rows_by_split for file in by_steps) else logs


def _attempts(logs: Sequence[LogFile], *, side_by_side: bool) -> list[AttemptRows]:
    tables = [log.contents.table for log in logs]
    paced = [table for table in tables if table.progress and side_by_side]
    pacer = max(
        paced, key=lambda table: (TRAIN in table.rows_by_split, len(table.progress or ())), default=None
    )
    return [
        AttemptRows(slices, ending=_ending_within(slices, logs), pacer=pacer)
        for slices in split_attempts(tables, pacer)
    ]


def _with_exit(attempt: AttemptRows, output: LogFile, records: Sequence[Contents]) -> AttemptRows:
    """An earlier attempt that printed no ending has that of the start under `tuimon run` that it ended."""
    table, part = output.contents.table, attempt.slices[-1]
    rows = table.progress.position if table.progress else None
    if attempt.ending or rows is None or part.table is not table:
        return attempt
    following = int(rows.searchsorted(part.stop))
    for record, later in pairwise(records) if 0 < following < len(rows) else ():
        if rows[following - 1] < (later.facts.output_offset or 0) <= rows[following]:
            return replace(attempt, ending=record.ending)
    return attempt


def _ending_within(slices: Sequence[TableSlice], logs: Sequence[LogFile]) -> Ending | None:
    endings = [
        ending
        for log in logs
        for position, ending in (*(log.contents.facts.earlier_endings or ()), *log.contents.endings)
        for part in slices
        if ending.state and part.table is log.contents.table and part.start <= position < part.stop
    ]
    return endings[-1] if endings else None


def _each_curve_once(series: Mapping[str, Series]) -> dict[str, Series]:
    """Of a curve that both `train.log` and `train.out` hold, the copy that has come further."""
    kept: dict[str, Series] = {}
    for key, line in series.items():
        plain = key.rstrip("′")
        first = kept.get(plain)
        both = slice(min(len(first.step), len(line.step)) if first else 0)
        if first is None or not np.array_equal(first.value[both], line.value[both], equal_nan=True):
            kept[key] = line
        elif len(line.step) > len(first.step):
            kept[plain] = replace(line, name=first.name)
    return kept


def _has_passed_its_total(run: Run) -> bool:
    steps = run.attempts[-1].step[-3:] if run.attempts else np.empty(0)
    stride = float(np.diff(steps).max()) if len(steps) > 1 else 0
    return bool(run.total_steps and (run.step or 0) > _OVERSHOOT * run.total_steps + _OVERSHOOT_ROWS * stride)


def _vitals(logs: Sequence[LogFile], facts: Facts, tool: Tool) -> Vitals:
    # A store is written for its other runs and its own records too, so there only the rows' dates count.
    skew = 0 if tool.precedence == Precedence.STORE else CLOCK_SKEW
    rows = list(filter(None, (last_written(log, skew=skew) for log in logs)))
    is_text = tool.precedence == Precedence.CONSOLE
    lines = [log.written_at for log in logs if log.written_at and is_text and (log.grew or not rows)]
    return Vitals(
        last_step_at=max(rows, default=None),
        last_activity_at=max([*rows, *lines], default=None),
        flush_seconds=facts.flush_seconds or 0,
    )


def _ending(run: Run, logs: Sequence[LogFile], files: RunFiles) -> Ending | None:
    """Only the newest file can say that the run is over, or its twin, as `job.err` is that of `job.out`."""
    if not logs:
        return None
    stem = posixpath.splitext(logs[-1].name)[0]
    twins = [log for log in logs if files.side_by_side or posixpath.splitext(log.name)[0] == stem]
    if endings := [log.contents.ending for log in twins if log.contents.ending]:
        return max(endings, key=lambda ending: ending.state is not State.FINISHED)
    has_no_time_left = logs[-1].contents.facts.remaining_seconds == 0
    return Ending(State.FINISHED) if has_no_time_left and not _is_short_of_its_total(run) else None


def _is_short_of_its_total(run: Run) -> bool:
    """By more than a row, or than an epoch, which may count from 0."""
    if not run.total_steps:
        return bool(run.epochs and run.epoch is not None and run.epoch < run.epochs - 1)
    steps = run.attempts[-1].step[-2:] if run.attempts else np.empty(0)
    return bool(run.total_steps - (run.step or 0) > (np.ptp(steps) if len(steps) else 0))


def _remaining_seconds(logs: Sequence[LogFile], facts: Facts) -> float | None:
    if not logs:
        return None
    if facts.total_seconds and facts.relative_clock and (spent := logs[-1].contents.table.last_time):
        return max(facts.total_seconds - spent, 0)
    stated = logs[-1].contents.facts.remaining_seconds
    return None if stated == math.inf else stated


def _output(log: LogFile, tool: Tool) -> Output | None:
    if log.contents.printed:
        return Output(log.name, text=log.contents.printed)
    if tool.precedence != Precedence.CONSOLE:
        return None
    progress = None if log.previewed else log.contents.table.progress
    return Output(log.name, step=progress.step, offset=progress.position) if progress else Output(log.name)
