"""Finds the runs in a tracker's store, or in printed text, that are copies of runs in better logs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tuimon.formats.tool import Precedence
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.store.grouping.files import RunFiles
from tuimon.store.grouping.folders import is_within

_FIRST_POINTS, _SEARCHED_POINTS = 8, 4096
_ROUNDING = 2e-3  # a log may keep only three or four digits
_MOST_METRICS = 6
_SAME_MOMENT = 30  # seconds between two loggers' first or last rows
_MOST_PAIRS = 250_000


class BuiltRun(NamedTuple):
    files: RunFiles
    run: Run


def without_copies(built: Sequence[BuiltRun]) -> list[Run]:
    """Each run once, from its best log, with what only a copy knows: its config, its output and its end."""
    lesser = [each for each in built if each.files.tool.precedence >= Precedence.STORE]
    if not lesser or len({each.files.format for each in built}) == 1:
        return [each.run for each in built]
    kept = {each.run.id: each.run for each in built}
    has_better_log = len(lesser) < len(built)
    for files, run in built:
        if not run.series and _gives_way(files, built, has_better_log=has_better_log):
            del kept[run.id]
    copied: defaultdict[str, set[str]] = defaultdict(set)  # by format: the runs that have a copy in it
    for is_same in (_have_same_values, _ran_together) if len(lesser) * len(built) <= _MOST_PAIRS else ():
        for files, copy in reversed(lesser):
            originals = (
                run
                for other, run in built
                if _rank(other) < _rank(files) and run.id in kept and run.id not in copied[files.format]
            )
            if copy.id in kept and (original := next((run for run in originals if is_same(run, copy)), None)):
                copied[files.format].add(original.id)
                kept[original.id] = _completed(kept[original.id], kept.pop(copy.id))
    return list(kept.values())


def _rank(files: RunFiles) -> tuple[int, str]:
    return files.tool.precedence, files.format


def _gives_way(files: RunFiles, built: Sequence[BuiltRun], *, has_better_log: bool) -> bool:
    """Whether a run with no points is only the trace of another."""
    if files.tool.precedence == Precedence.STORE:
        return has_better_log  # a tracker writes late, or never if the job is killed
    if files.tool.precedence > Precedence.STORE:
        return any(
            _rank(other) < _rank(files) and is_within(other.folder, files.folder) for other, _ in built
        )
    return not files.tool.layout.self_contained and any(
        run.series and other.tool.precedence >= Precedence.STORE and is_within(files.folder, other.folder)
        for other, run in built
    )


def _have_same_values(run: Run, copy: Run) -> bool:
    """Whether the metrics that both have agree. Two runs may share a schedule, so most must, and the loss."""
    shared = sorted(run.series.keys() & copy.series.keys(), key=lambda key: ("loss" not in key.lower(), key))
    varied = [key for key in shared[: 4 * _MOST_METRICS] if _varies(run.series[key].value)][:_MOST_METRICS]
    agree = []
    for key in varied:
        ours, theirs = run.series[key].value, copy.series[key].value
        agree.append(_begins_within(ours, theirs) or _begins_within(theirs, ours))
        if not agree[0]:
            return False
    return 2 * sum(agree) > len(agree)


def _varies(values: Floats) -> bool:
    return len(values) == 1 or bool((values[:_SEARCHED_POINTS] != values[0]).any())


def _begins_within(few: Floats, many: Floats) -> bool:
    """Whether the first values of one log are those of the other, which may log some steps more often."""
    first = few[:_FIRST_POINTS]
    if len(many) >= len(first) and np.allclose(first, many[: len(first)], _ROUNDING, 0, equal_nan=True):
        return True
    # Among many values a rounded one would be found by chance.
    exact = np.isin(first.astype(np.float32), many[:_SEARCHED_POINTS].astype(np.float32))
    return len(set(first.tolist())) > 2 and bool(exact.all())


def _ran_together(run: Run, copy: Run) -> bool:
    """Whether both logs began and ended together, for a copy that averages or renames the values."""
    periods = [_period(each) for each in (run, copy)]
    if None in periods:
        return False
    (began, ended), (copy_began, copy_ended) = filter(None, periods)
    slack = _SAME_MOMENT + copy.vitals.flush_seconds
    overlap = copy_began <= ended + 1 and began <= copy_ended + 1
    return overlap and abs(copy_began - began) <= slack and abs(copy_ended - ended) <= slack


def _period(run: Run) -> tuple[float, float] | None:
    times = [attempt.time for attempt in run.attempts if attempt.time is not None and len(attempt.time)]
    return (times[0][0], times[-1][-1]) if times and not run.relative_clock else None


def _completed(run: Run, copy: Run) -> Run:
    vitals, said = run.vitals, copy.vitals
    is_current = (said.last_activity_at or 0) + _SAME_MOMENT >= (vitals.last_activity_at or 0)
    if is_current and not (vitals.end_state or vitals.process_alive or vitals.heartbeat_seen):
        vitals = vitals.ended(said.ending)
    return replace(run, config=run.config or copy.config, outputs=run.outputs or copy.outputs, vitals=vitals)
