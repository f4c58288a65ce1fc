"""Finds the tool that wrote a file, by its name and first bytes."""

import pkgutil
from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from pathlib import PurePosixPath

from tuimon.formats import tools as descriptions
from tuimon.formats import unread
from tuimon.formats.config import settings
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.items import CONFIG, Format
from tuimon.formats.tool import ANY_CSV, ANY_JSON_LINES, Head, Precedence, Tool
from tuimon.formats.tools.native import is_media

LOOKED_FOR = (
    "tuimon runs, TensorBoard event files, the stores of wandb, MLflow and trackio, printed logs,"
    " and JSON or CSV with steps"
)
_NO_PRINTED_METRICS = "no line of it recurs with a step and a number (see `status --explain` and `--pattern`)"


@cache
def tools() -> Mapping[str, Tool]:
    """The `TOOL` of each file in `tools/`, and the two for any log, by name and in order of precedence."""
    modules = pkgutil.iter_modules(descriptions.__path__, f"{descriptions.__name__}.")
    described = [import_module(module.name).TOOL for module in modules]
    ordered = sorted([*described, ANY_JSON_LINES, ANY_CSV], key=lambda tool: tool.precedence)
    return {tool.name: tool for tool in ordered}


def file_names() -> tuple[str, ...]:
    """Globs for the files that the search would pass over: the tools' own, Aim's, and Hydra's configs."""
    return (
        *(glob for tool in tools().values() for glob in tool.file_names),
        *unread.FILE_NAMES,
        ".hydra/*.yaml",
    )


def detect(name: str, data: bytes, step_key: str | None = None, pattern: str | None = None) -> Format | None:
    """The format of the file with this absolute name. None may turn into a format as a young file grows."""
    found = _examine(Head(PurePosixPath(name), data, step_key, pattern))
    return found if isinstance(found, Format) else None


def why_not(name: str, data: bytes) -> str:
    """Why a file is not read as a log."""
    found = _examine(Head(PurePosixPath(name), data))
    if isinstance(found, Format):
        is_text = found.name != CONFIG and tools()[found.name].precedence == Precedence.CONSOLE
        lack = _NO_PRINTED_METRICS if is_text else "it lacks the --step-key"
        found = "it holds settings" if found.name == CONFIG else lack
    elif not data and name.endswith((".log", ".out")):
        return "it is empty; Python holds back what it prints to a file, unless it is started as `python -u`"
    return f"no training log: {found}; looked for {LOOKED_FOR}"


def _examine(head: Head) -> Format | str:
    """The format, or why there is none."""
    if is_media(head.path):
        return "it is part of a run's media"
    is_source = head.path.suffix in (".yaml", ".yml", ".py")
    candidates = [tool for tool in tools().values() if not is_source or tool.precedence == Precedence.STORE]
    chosen = [tool for tool in candidates if head.pattern and tool.precedence == Precedence.CONSOLE]
    if found := _first_to_recognise(head, [tool for tool in candidates if not tool.fallback] + chosen):
        return found
    if why := unread.kind_of(str(head.path), head.data):
        return why
    if b"\0" in head.data[:64]:
        return "it is not UTF-8 text (save a log in another encoding, such as UTF-16, as UTF-8)"
    log = "it is YAML or Python" if is_source else _rows_of_text(head) if head.data.strip() else "it is empty"
    if isinstance(log, Format):
        return log
    fallbacks = [tool for tool in candidates if tool.fallback]
    return settings.recognise(head) or _first_to_recognise(head, fallbacks) or log


def _first_to_recognise(head: Head, candidates: list[Tool]) -> Format | None:
    return next(filter(None, (tool.recognise(head) for tool in candidates if tool.recognise)), None)


def _rows_of_text(head: Head) -> Format | str:
    # The parsers are imported once they are needed, so that a tuimon run opens without them.
    from tuimon.formats.json import parser as json_lines
    from tuimon.formats.young_log import recognise_as_it_grows

    if found := recognise_as_it_grows(head, partial(json_lines.recognise, partial(_tool_of, "json", head))):
        return found
    from tuimon.formats.csv import header

    table = recognise_as_it_grows(head, partial(header.recognise, partial(_tool_of, "csv", head)))
    return table or "it has neither JSON lines nor a header with rows of numbers under it"


def _tool_of(form: str, head: Head, keys: list[str]) -> Tool:
    """Trackers are asked first, since their logs may have another tool's keys beside their own."""
    known, folder = list(map(canonical, dict.fromkeys(keys))), head.path.parent.name
    candidates = (tool for tool in tools().values() if form in tool.written_as)
    for tool in sorted(candidates, key=lambda tool: tool.precedence != Precedence.TRACKER):
        if tool.fits_header(known, folder) if tool.fits_header else tool.dialect.matches(known):
            return tool
    return ANY_CSV if form == "csv" else ANY_JSON_LINES
