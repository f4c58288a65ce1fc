"""Format 1, as `tuimon.Writer` writes it."""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from pathlib import PurePosixPath
from typing import Any, Literal

import numpy as np

from tuimon import schema
from tuimon.formats.items import Batch, Facts, Format, Heartbeat, Item, RefusedError, RunRecord
from tuimon.formats.json.bulk import BulkReader
from tuimon.formats.parsing import process_records, values
from tuimon.formats.parsing.json_objects import JsonLinesParser, read_objects, try_object
from tuimon.formats.parsing.limits import MAX_TIME
from tuimon.formats.parsing.lines import whole_file
from tuimon.formats.parsing.rows import Fields
from tuimon.formats.tool import Head, Layout, Precedence, Tool, no_label
from tuimon.model.ending import Ending
from tuimon.model.hardware import Gpu
from tuimon.model.media import Pointer
from tuimon.model.run import Pass
from tuimon.model.state import State

_KEPT_EVENTS = (*schema.PARTIAL_EVENTS, "output", "checkpoint")
_END_STATES = (State.FINISHED, State.STOPPED, State.FAILED)
_GPU_FIGURES = ("utilization", "memory_used", "memory_total", "temperature", "power", "power_limit")


def _recognise(head: Head) -> Format | None:
    path = head.path
    if path.parent.name == schema.RANKS_FOLDER and path.suffix == schema.SNAPSHOT_SUFFIX:
        return whole_file(TOOL.name, _read_rank_note)
    if schema.parse_log_folder(path.parent.name) is None or path.name.startswith("."):
        return None
    if path.suffix == ".jsonl" and path.name != schema.RUN_FILE:
        split = values.without_surrogates(schema.split_of_file(path.name))
        return Format(TOOL.name, "lines", partial(SplitParser, split))
    return process_formats(TOOL.name).get(path.name)


def process_formats(tool: str) -> dict[str, Format]:
    """By name, the files about a process, which `tuimon run` writes too."""
    return {
        schema.RUN_FILE: Format(tool, "lines", RecordParser),
        schema.LIVE_FILE: whole_file(tool, _read_heartbeat),
        schema.RESOURCES_FILE: whole_file(tool, _read_resources_file),
    }


def is_media(path: PurePosixPath) -> bool:
    pairs = zip(path.parts, path.parts[1:-1], strict=False)
    return any(inner == schema.MEDIA_FOLDER and schema.parse_log_folder(outer) for outer, inner in pairs)


class SplitParser(JsonLinesParser):
    """The rows of one split: train.jsonl and its like."""

    def __init__(self, split: str) -> None:
        super().__init__()
        self._split = split
        self._reader = BulkReader(self.faults)

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        rows = self._reader.read(block, first_line, count)
        step, time, epoch = rows.column("step"), rows.numbers("timestamp", MAX_TIME), rows.numbers("epoch")
        rows.drop(schema.AXIS_KEYS)
        groups = rows.groups
        stepless = np.isnan(step)
        if stepless.any():
            self.faults.add(f"line {rows.lines[stepless.argmax()]} has no step", int(stepless.sum()))
            groups = [group.where(~stepless[group.rows]) for group in groups]
        return [
            Batch(self._split, step[group.rows], group.columns, group.pick(time), group.pick(epoch))
            for group in groups
            if len(group.rows)
        ]


class RecordParser(JsonLinesParser):
    """The rare records in run.jsonl."""

    def read(self, block: bytes, first_line: int, count: int) -> list[Item]:
        items: list[Item] = []
        for line, record in read_objects(block, first_line, self.faults):
            event = values.text(record.get("event"))
            if event in _KEPT_EVENTS:
                items.append(RunRecord(record))
            if event == "end":
                items += _end(record)
            if event not in _RECORDS:
                continue
            if item := _RECORDS[event](record):
                items.append(item)
            else:
                self.faults.add(f"line {line} is an incomplete {event} record")
        return items


def _totals(record: Fields) -> dict[str, Any]:
    return {key: values.whole(record.get(key), 1) for key in ("total_steps", "epochs", "steps_per_epoch")}


def _start(record: Fields) -> Facts:
    version = values.number(record.get("format"))
    if version is not None and version > schema.FORMAT:
        raise RefusedError(
            f"it is in format {version:g} and this tuimon reads up to format {schema.FORMAT}: upgrade tuimon"
        )
    process = _process(record)
    if process and (recorder := _process(values.mapping(record.get("recorder")))):
        process["recorder"] = recorder  # `tuimon run`, which writes the end record once the job has gone
    return Facts(
        **_totals(record),
        config=values.settings(record.get("config")),
        process=process or None,
        role=values.text(record.get("role")),
        stdout=values.text(record.get("stdout")),
        resume_step=values.whole(record.get("resume_step")),
        stderr=values.text(record.get("stderr")),
        output_offset=values.whole(record.get("output_offset")),
        rank=values.whole(record.get("rank")),
        world_size=values.whole(record.get("world_size"), 1),
        started=values.instant(record.get("timestamp")),
        process_began=values.instant(record.get("process_began")),
        launch=process_records.read_launch(record),
        slurm=process_records.read_slurm(values.mapping(record.get("slurm"))),
    )


def _process(record: Fields) -> Fields:
    pid = values.whole(record.get("pid"), 1)
    process = {
        "host": values.text(record.get("host")),
        "pid": pid if pid and pid < 2**31 else None,
        "pid_start": _token(record.get("pid_start")),
        "pid_namespace": _token(record.get("pid_namespace")),
    }
    return {key: value for key, value in process.items() if value is not None}


def _token(value: object) -> object:
    """A value that is only ever compared, so it keeps its type."""
    return values.text(value) or (value if values.bounded(value, 2.0**63) is not None else None)


def _end(record: Fields) -> list[Item]:
    stated = record.get("state", "finished")
    state = next((known for known in _END_STATES if known == stated), State.STOPPED)
    reason, error, traceback = (values.text(record.get(key)) for key in ("reason", "error", "traceback"))
    dropped = Facts(dropped_rows=values.whole(record.get("dropped_rows")))
    frame = process_records.read_frame(values.mapping(record.get("frame")))
    time = values.instant(record.get("failed_at", record.get("timestamp")))
    return [Ending(state, reason or "", error, traceback or "", frame, time), dropped]


def _media(kind: Literal["image", "audio", "text"], record: Fields) -> Pointer | None:
    name, step = values.text(record.get("name")), values.bounded(record.get("step"))
    content = values.text(record.get("text" if kind == "text" else "path"))
    if name is None or step is None or content is None:
        return None
    split, time = values.text(record.get("split")) or schema.TRAIN, values.instant(record.get("timestamp"))
    if kind == "text":
        return Pointer(kind, split, name, step, time, text=content)
    return Pointer(kind, split, name, step, time, file=content) if _stays_inside(content) else None


def _histograms(record: Fields) -> Pointer | None:
    path = values.text(record.get("path"))
    return Pointer("histogram", "", "", 0.0, file=path) if path and _stays_inside(path) else None


def _stays_inside(file: str) -> bool:
    path = PurePosixPath(file)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in file


_RECORDS: dict[str | None, Callable[[Fields], Item | None]] = {
    "start": _start,
    "total": lambda record: Facts(**_totals(record)),
    "text": partial(_media, "text"),
    "image": partial(_media, "image"),
    "audio": partial(_media, "audio"),
    "histograms": _histograms,
}


def _read_heartbeat(data: bytes) -> list[Item]:
    live = try_object(data)
    if live is None:
        return []  # the next version comes within a second, and no row is lost with this one
    git = values.mapping(live.get("git"))
    return [
        Heartbeat(
            timestamp=values.instant(live.get("timestamp")),
            step=values.whole(live.get("step")),
            write_error=values.text(live.get("write_error")),
            batch_timestamp=values.instant(live.get("batch_timestamp")),
            passes=tuple(map(_read_pass, values.mappings(live.get("passes")))),
            gpus=read_gpus(live.get("gpus")),
            dropped_rows=values.whole(live.get("dropped_rows")) or 0,
            stacks=process_records.read_stacks(values.mapping(live.get("stacks"))),
            commit=values.text(git.get("commit")),
            dirty=git.get("dirty") is True if "dirty" in git else None,
            cgroup=values.text(live.get("cgroup")),
            oom_kills=values.whole(live.get("oom_kills")),
            first_oom_kills=values.whole(live.get("first_oom_kills")),
        )
    ]


def _read_resources_file(data: bytes) -> list[Item]:
    return [Facts(resources=process_records.read_resources(try_object(data) or {}))]


def _read_rank_note(data: bytes) -> list[Item]:
    """A note is a start record with a heartbeat's `stacks`, and an end record as `end`."""
    note = try_object(data) or {}
    end = values.mapping(note.get("end"))
    return [_start(note), *_read_heartbeat(data), *(_end(end) if end else ())]


def _read_pass(fields: Fields) -> Pass:
    means = {
        values.without_surrogates(key): values.number(mean)
        for key, mean in values.mapping(fields.get("means")).items()
    }
    return Pass(
        split=values.text(fields.get("split")) or schema.TRAIN,
        epoch=values.bounded(fields.get("epoch")),
        done=values.whole(fields.get("done")) or 0,
        total=values.whole(fields.get("total"), 1),
        means={key: mean for key, mean in means.items() if mean is not None},
    )


def read_gpus(gpus: object) -> tuple[Gpu, ...]:
    return tuple(starmap(_read_gpu, enumerate(values.mappings(gpus))))


def _read_gpu(place: int, fields: Fields) -> Gpu:
    index = values.whole(fields.get("index"))
    figures: dict[str, Any] = {key: values.bounded(fields.get(key)) for key in _GPU_FIGURES}
    return Gpu(
        index=place if index is None else index,
        uuid=values.text(fields.get("uuid")) or "",
        name=values.text(fields.get("name")) or "",
        own=fields.get("own") is True,
        lost=fields.get("lost") is True,
        **figures,
    )


TOOL = Tool(
    "tuimon",
    Precedence.NATIVE,
    recognise=_recognise,
    file_names=(f"*{schema.SNAPSHOT_SUFFIX}",),
    layout=Layout(log_subfolder="/[^/]+", label=no_label, select=sorted, self_contained=True),
)
