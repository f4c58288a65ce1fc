"""The parts of format 1 that describe a process: how it began, where it stands, and what it takes."""

import numpy as np

from tuimon.formats.parsing import values
from tuimon.formats.parsing.rows import Fields
from tuimon.host import resources, slurm
from tuimon.model.arrays import Floats
from tuimon.model.launch import Launch
from tuimon.model.resources import Resources
from tuimon.model.stacks import Collectives, RankStacks, StackFrame, ThreadStack

_MOST_BYTES = 2.0**64


def read_launch(record: Fields) -> Launch | None:
    words = tuple(word for word in map(values.text, values.listed(record.get("command"))) if word is not None)
    folder = values.text(record.get("folder"))
    return Launch(words, folder) if words or folder else None


def read_slurm(job: Fields) -> Fields | None:
    names = {key: values.text(job.get(key)) for key in slurm.NAMES}
    numbers = {key: values.whole(job.get(key)) for key in slurm.NUMBERS}
    known = {key: value for key, value in {**names, **numbers}.items() if value is not None}
    return known if "job_id" in known else None


def read_frame(fields: Fields) -> StackFrame | None:
    file, line = values.text(fields.get("file")), values.whole(fields.get("line"))
    function = values.text(fields.get("function")) or ""
    return StackFrame(file, line, function, fields.get("user") is True) if file and line is not None else None


def read_stacks(fields: Fields) -> RankStacks | None:
    """The store fills in whose they are."""
    threads = tuple(
        ThreadStack(
            values.text(thread.get("name")) or "",
            tuple(filter(None, map(read_frame, values.mappings(thread.get("frames"))))),
        )
        for thread in values.mappings(fields.get("threads"))
    )
    if not threads:
        return None
    collectives = tuple(
        Collectives(
            values.text(group.get("group")) or "",
            values.whole(group.get("enqueued")) or 0,
            values.whole(group.get("completed")) or 0,
        )
        for group in values.mappings(fields.get("collectives"))
    )
    time, step = values.instant(fields.get("timestamp")), values.whole(fields.get("step"))
    return RankStacks(0, None, None, threads, time, step, collectives)


def read_resources(fields: Fields) -> Resources | None:
    """What `host.resources.ResourceHistory.as_data` gave."""
    time, *others = (_column(fields.get(name)) for name in resources.COLUMNS)
    if not len(time) or np.isnan(time).any() or any(len(column) != len(time) for column in others):
        return None
    cpu, memory, memory_free, disk_free = others
    return Resources(
        values.text(fields.get("host")) or "",
        time,
        cpu,
        memory,
        memory_free,
        disk_free,
        cores=values.whole(fields.get("cores"), 1),
        memory_limit=values.bounded(fields.get("memory_limit"), _MOST_BYTES),
        limited_by=values.text(fields.get("limited_by")) or "",
        disk_total=values.bounded(fields.get("disk_total"), _MOST_BYTES),
    )


def _column(listed: object) -> Floats:
    newest = values.listed(listed)[-resources.MOST_READINGS :]
    return np.array([values.bounded(value, _MOST_BYTES) for value in newest], np.float64)
