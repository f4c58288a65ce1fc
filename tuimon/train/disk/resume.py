"""Reads back what earlier writers left in a run, to go on from there."""

import json
import math
import os
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from tuimon import schema
from tuimon.host.signals import pass_on, tolerate
from tuimon.train.disk.log_folder import log_folders
from tuimon.train.meters.results import Evaluation, ResultHistories, ResumePoint
from tuimon.train.process.ranks import JobRank

_LONGEST_LINE = 8 * 1024 * 1024

# By split, step and timestamp, the rows that are never the best: their batches, or None if interrupted.
_LeftEarly = dict[tuple[str, Any, Any], int | None]


class _Folder(NamedTuple):
    """What an earlier writer's folder says of itself."""

    path: str
    role: str
    first_step: int | None  # of an attempt
    steps_per_epoch: int | None
    writing_pid: int | None  # unless it has ended
    partial: list[dict[str, Any]]  # its records about evaluations that were left early


def last_step(run_dir: str, rank: JobRank) -> int | None:
    attempts = [folder for folder in _folders(run_dir, rank) if folder.first_step is not None]
    return _last_row(attempts[-1].path, math.inf).get("step") if attempts else None


def is_written_by(run_dir: str, pid: int | None) -> bool:
    return pid is not None and any(folder.writing_pid == pid for folder in _folders(run_dir, JobRank()))


def read_earlier(run_dir: str, rank: JobRank, role: str, step: int | None) -> ResumePoint:
    """The run as it stood after `step`, or after its last step."""
    folders = _folders(run_dir, rank)
    results = ResultHistories()
    left_early = _read_batch_counts([record for folder in folders for record in folder.partial], results)
    attempts: list[_Folder] = []
    for folder in folders:
        if (first := folder.first_step) is not None:
            results.drop_from(first)
            attempts = [*(older for older in attempts if (older.first_step or 0) < first), folder]
        if folder.role == role:
            _read_results(folder.path, left_early, results)
    limit = math.inf if step is None else step
    row = next(filter(None, (_last_row(attempt.path, limit) for attempt in reversed(attempts))), {})
    step = row.get("step") if step is None else step
    if step is not None:
        results.drop_from(step + 1)
    lengths = [folder.steps_per_epoch for folder in folders if folder.steps_per_epoch]
    from_zero = bool(attempts) and attempts[0].first_step == 0
    return ResumePoint(
        step, _number(row.get("epoch")), from_zero, lengths[-1] if lengths else None, results, {}
    )


def _read_batch_counts(records: list[dict[str, Any]], results: ResultHistories) -> _LeftEarly:
    never_best = schema.partial_evaluations(records)
    placed = [(_place(record["split"], record), record) for record in records]
    left_early: _LeftEarly = {row: None for row, record in placed if record["event"] == "interrupted"}
    for row, record in placed:
        if row not in left_early and isinstance(batches := record.get("batches"), int):
            results.batch_counts.setdefault(row[0], {})[batches] = row not in never_best
            if row in never_best:
                left_early[row] = batches
    return left_early


def _folders(run_dir: str, rank: JobRank) -> list[_Folder]:
    """The folders to resume from. All ranks of one job read rank 0's, so that they decide alike."""
    found = []
    with tolerate(OSError):
        found = log_folders(run_dir)
    has_own = not rank.certain and any(number == rank.number for _, number, _ in found)
    return [_look_into(path) for _, number, path in found if number == (rank.number if has_own else 0)]


def _look_into(path: str) -> _Folder:
    facts: dict[str, Any] = {}
    partial = []
    with tolerate(OSError), open(os.path.join(path, schema.RUN_FILE), "rb") as file:
        for record in _objects(file):
            if record.get("event") in ("start", "total"):
                facts |= record
            elif record.get("event") == "end":
                facts.pop("pid", None)
            elif record.get("event") in schema.PARTIAL_EVENTS and isinstance(record.get("split"), str):
                partial.append(record)
    role, first_step = "eval" if facts.get("role") == "eval" else "train", None
    with tolerate(OSError), open(os.path.join(path, schema.TRAIN_FILE), "rb") as file:
        first_step = next(_rows(file), {}).get("step") if role == "train" else None
    length = facts.get("steps_per_epoch")
    length = length if isinstance(length, int) and length > 0 else None
    return _Folder(path, role, first_step, length, facts.get("pid"), partial)


def _last_row(folder: str, limit: float) -> dict[str, Any]:
    """The last train row up to a step, by bisection, since the file may be gigabytes long."""
    found: dict[str, Any] = {}
    with tolerate(OSError), open(os.path.join(folder, schema.TRAIN_FILE), "rb") as file:
        low, high = 0, file.seek(0, os.SEEK_END)
        while low < high:
            middle = file.seek((low + high) // 2)
            row = next(_rows(file), None)  # the part of a line that this starts in is no JSON object
            if row and row["step"] <= limit:
                found, low = row, middle + 1
            else:
                high = middle
    return found


def _read_results(folder: str, left_early: _LeftEarly, results: ResultHistories) -> None:
    with tolerate(OSError):
        for name in sorted(set(os.listdir(folder)) - {schema.RUN_FILE, schema.TRAIN_FILE}):
            if name.endswith(".jsonl") and not name.startswith("."):
                with open(os.path.join(folder, name), "rb") as file:
                    _read_split(file, schema.split_of_file(name), left_early, results)


def _read_split(file: BinaryIO, split: str, left_early: _LeftEarly, results: ResultHistories) -> None:
    for row in _rows(file):
        place = _place(split, row)
        if place in left_early and left_early[place] is None:
            continue
        numbers = [(key, _number(value)) for key, value in row.items() if key not in schema.AXIS_KEYS]
        values = [(key, value) for key, value in numbers if value is not None]
        results.add(split, values, Evaluation(_number(row.get("epoch")), row["step"], left_early.get(place)))


def _place(split: str, fields: dict[str, Any]) -> tuple[str, Any, Any]:
    return split, _number(fields.get("step")), _number(fields.get("timestamp"))


def _rows(file: BinaryIO) -> Iterator[dict[str, Any]]:
    for row in _objects(file):
        step = _number(row.get("step"))
        if step is not None and math.isfinite(step):
            yield {**row, "step": int(step)}


def _objects(file: BinaryIO) -> Iterator[dict[str, Any]]:
    while line := file.readline(_LONGEST_LINE):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:  # torn by a power cut
            pass_on(error)
            continue
        if isinstance(record, dict):
            yield record


def _number(value: Any) -> float | None:
    if value in schema.NONFINITE_SPELLINGS:
        return float(value)
    is_number = isinstance(value, float) or (isinstance(value, int) and abs(value) < sys.float_info.max)
    return value if is_number else None
