"""What a job printed: `slurm-123.out`, `nohup.out`, `train.log`. The reader is in `formats/console`."""

import re
from functools import partial
from pathlib import PurePosixPath

from tuimon.formats.items import Format, Parser
from tuimon.formats.tool import Head, Layout, Precedence, Tool

_SURELY_OUTPUT = re.compile(r".*\.(log|out|err|stdout|stderr|[oe]\d+)(\.\d+|\.txt)?|std(out|err)(\.txt)?")
_PERHAPS_OUTPUT = re.compile(r"(?<![a-z])(logs?|out(put)?|console|nohup|slurm|stdout)(?![a-z])")
_OF_A_SCHEDULER = re.compile(r"slurm-\d[\d_]*\.(out|err)")
_OF_OTHER_PROGRAMS = re.compile(r"debug(-\w+)?(\.\w+)?\.log|core-debug.*|pip-.*|npm-debug.*")
_OF_TEX = re.compile(rb"This is \w*TeX")
_NOT_OUTPUT = re.compile(r"\.(md|rst|tex|sh|html|ipynb|jsonl?|ndjson|csv|tsv|toml|cfg|ini)")
_MAY_HOLD_A_POINT = re.compile(
    rb"(?i)(?:loss|acc|epoch|step|iter|reward)\w*\W{1,9}\d|^\W*\w+\W{1,3}\d+\W.*\d\.\d", re.MULTILINE
)


def _parser(pattern: str | None, *, is_job: bool) -> Parser:
    from tuimon.formats.console.parser import ConsoleParser  # so that other logs open without it

    return ConsoleParser(pattern, is_job=is_job)


def _recognise(head: Head) -> Format | None:
    """The first metric may come late, so a name that says "output" will do. Other text must show points."""
    name = head.path.name.lower()
    if head.pattern is None and not _is_output(head, name):
        return None
    is_job = bool(_OF_A_SCHEDULER.fullmatch(name))
    return Format(TOOL.name, "lines", partial(_parser, head.pattern, is_job=is_job))


def _is_output(head: Head, name: str) -> bool:
    if _OF_OTHER_PROGRAMS.fullmatch(name) or _NOT_OUTPUT.fullmatch(head.path.suffix):
        return False
    if _SURELY_OUTPUT.fullmatch(name):
        return not _OF_TEX.match(head.text)
    if head.is_cut and (_PERHAPS_OUTPUT.search(name) or head.path.parent.name in ("log", "logs")):
        return True
    return bool(_MAY_HOLD_A_POINT.search(head.text)) and _shows_points(head)


def _shows_points(head: Head) -> bool:
    from tuimon.formats.console.parser import shows_training

    return shows_training(head.data)


def _label(path: PurePosixPath) -> str:
    """Each file is a run of its own, but for a job's `.out` and `.err`."""
    return path.stem if path.suffix in (".log", ".out", ".err", ".txt") else path.name


TOOL = Tool(
    "console",
    Precedence.CONSOLE,
    recognise=_recognise,
    fallback=True,
    file_names=(
        "*.out",
        "*.err",
        "*.log",
        "*.txt",
        "*.o[0-9]*",
        "*.e[0-9]*",
        "stdout",
        "stderr",
        "log",
        "log[_-]*",
    ),
    layout=Layout(label=_label),
)
