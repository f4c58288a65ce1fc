"""Tells a file's format from its name and first bytes."""

from __future__ import annotations

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from functools import partial
from pathlib import PurePosixPath

from tuimon.formats import config, csv_log, dialects, espnet, json_log, native, trainer_state
from tuimon.formats.gathering import Gathering
from tuimon.formats.items import Format, Parser
from tuimon.formats.naming import split_of_path
from tuimon.formats.reading import Plan
from tuimon.formats.whole import WholeParser
from tuimon.schema import TRAIN
from tuimon.sources.messages import HEAD_BYTES

LOOKED_FOR = (
    "tuimon runs, TensorBoard event files, trainer_state.json, ESPnet logs, and JSON lines or CSV with steps"
)


def detect(name: str, head: bytes, step_key: str | None = None) -> Format | None:
    """`name` is an absolute path. None may turn into a format as a young file grows."""
    found = _examine(PurePosixPath(name), head, step_key)
    return found if isinstance(found, Format) else None


def why_not(name: str, head: bytes) -> str:
    found = _examine(PurePosixPath(name), head, None)
    if isinstance(found, Format):
        found = "it holds settings" if found.name == config.NAME else "it is not the log that was asked for"
    return f"no training log: {found}; looked for {LOOKED_FOR}"


def _examine(path: PurePosixPath, head: bytes, step_key: str | None) -> Format | str:
    """The format, or why there is none."""
    if native.is_media(path):
        return "it is part of a run's media"
    if found := native.detect(path):
        return found
    if not head.strip():
        return "it is empty"
    if _is_event_file(path, head):
        return Format(dialects.TENSORBOARD.name, "records", partial(_event_parser, path.parent))
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return "it is UTF-16 text (save it as UTF-8)"
    if b"\0" in head[:64]:
        return "it is not text"
    split = split_of_path(path) or TRAIN
    found_log = _text_log(path, head, Plan(dialects.JSON_LINES, split, step_key))
    return found_log if isinstance(found_log, Format) else config.detect(path, head) or found_log


def _text_log(path: PurePosixPath, head: bytes, plan: Plan) -> Format | str:
    if trainer_state.matches(head):
        read = partial(trainer_state.read, Plan(dialects.TRANSFORMERS, step_key=plan.step_key))
        return Format(dialects.TRANSFORMERS.name, "whole", partial(WholeParser, read))
    if espnet.matches(head):
        parser = partial(espnet.EspnetParser, Plan(dialects.ESPNET, step_key=plan.step_key))
        return Format(dialects.ESPNET.name, "lines", parser)
    if path.suffix in (".yaml", ".yml", ".py"):
        return "it is YAML or Python"
    lines = json_log.plan_for(head, plan, is_json_file=path.suffix == ".json")
    if isinstance(lines, Plan):
        return Format(lines.dialect.name, "lines", lambda: Gathering(json_log.JsonLogParser(lines)))
    if lines is not None or head.lstrip()[:1] in b"{[":
        return lines or "its lines are not JSON objects"
    table = csv_log.plan_for(head, plan, path.parent.name, is_cut=len(head) >= HEAD_BYTES)
    if isinstance(table, tuple):
        return Format(table[0].dialect.name, "lines", lambda: Gathering(csv_log.CsvParser(*table)))
    return table or "it has neither JSON lines nor a header with rows of numbers under it"


def _is_event_file(path: PurePosixPath, head: bytes) -> bool:
    """By its first record. A TFRecord dataset has the same frame but no events; a damaged start has the name."""
    is_framed = head[3:8] == bytes(5)
    return (is_framed and b"brain.Event:" in head[12:64]) or (".tfevents." in path.name and b"\0" in head)


def _event_parser(folder: PurePosixPath) -> Parser:
    from tuimon.formats.tfevents.parser import EventParser

    return Gathering(EventParser(folder))
