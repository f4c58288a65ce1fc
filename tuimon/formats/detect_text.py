"""Tells which other tool's log, or which kind of config, a text file is."""

from __future__ import annotations

import re
from functools import partial
from pathlib import PurePosixPath

from tuimon.formats.config import settings
from tuimon.formats.dialects.interpreter import Plan
from tuimon.formats.dialects.naming import split_of_path
from tuimon.formats.items import Format
from tuimon.formats.json import parser as json_log
from tuimon.formats.parsing.coalescing import Gathering
from tuimon.formats.parsing.lines import with_plain_line_ends, without_marks
from tuimon.formats.parsing.whole import WholeParser
from tuimon.formats.tools import dialects, espnet, transformers
from tuimon.schema import TRAIN
from tuimon.sources.messages import HEAD_BYTES


def examine(path: PurePosixPath, head: bytes, step_key: str | None) -> Format | str:
    """The format, or why there is none."""
    is_cut, head = len(head) >= HEAD_BYTES, without_marks(with_plain_line_ends(head))
    log = _log(path, head, Plan(dialects.JSON_LINES, split_of_path(path) or TRAIN, step_key), is_cut=is_cut)
    return log if isinstance(log, Format) else settings.detect(path, head) or log


def _log(path: PurePosixPath, head: bytes, plan: Plan, *, is_cut: bool) -> Format | str:
    if path.suffix in (".yaml", ".yml", ".py"):
        return "it is YAML or Python"
    if transformers.matches(head):
        read = partial(transformers.read, Plan(dialects.TRANSFORMERS, step_key=plan.step_key))
        return Format(dialects.TRANSFORMERS.name, "whole", partial(WholeParser, read))
    if espnet.matches(head):
        parser = partial(espnet.EspnetParser, Plan(dialects.ESPNET, step_key=plan.step_key))
        return Format(dialects.ESPNET.name, "lines", parser)
    lines = json_log.plan_for(head, plan, is_cut=is_cut, is_json_file=path.suffix == ".json")
    if isinstance(lines, Plan):
        return Format(lines.dialect.name, "lines", lambda: Gathering(json_log.JsonLogParser(lines)))
    if lines is None and re.match(rb"\s*\[\s*\{", head):
        return "it is one JSON array, where a log has one object a line"
    if lines is not None or head.lstrip()[:1] in b"{[":
        return lines or "its lines are not JSON objects in UTF-8"
    return _table(path, head, plan, is_cut=is_cut)


def _table(path: PurePosixPath, head: bytes, plan: Plan, *, is_cut: bool) -> Format | str:
    from tuimon.formats.csv import header, parser

    table = header.plan_for(head, plan, path.parent.name, is_cut=is_cut)
    if isinstance(table, tuple):
        return Format(table[0].dialect.name, "lines", lambda: Gathering(parser.CsvParser(*table)))
    return table or "it has neither JSON lines nor a header with rows of numbers under it"
