"""What a job printed: `slurm-123.out`, `nohup.out`, `train.log`. The reader is in `formats/console`."""

import re
from functools import partial
from pathlib import PurePosixPath

from tuimon.formats.items import Format, Parser
from tuimon.formats.tool import Head, Layout, Precedence, Tool

_SURELY_OUTPUT = re.compile(r".*\.(log|out|err|stdout|stderr|[oe]\d+)(\.\d+|\.txt)?|std(out|err)(\.txt)?")
_OF_A_SCHEDULER = re.compile(r"slurm-\d[\d_]*\.(out|err)")
_OF_ERRORS = re.compile(r"\.(err|e\d+)")
_OF_OTHER_PROGRAMS = re.compile(r"debug(-\w+)?(\.\w+)?\.log|core-debug.*|pip-.*|npm-debug.*")
_UNDECIDED = re.compile(rb"(?:(?:(?:#|\{(?!')).*|\w+(?:[,;\t][\w/.-]*)+|)\n){0,3}[^\n]*")
_YOUNG_BYTES = 4096
_OF_TEX = re.compile(rb"This is \w*TeX")
_NOT_OUTPUT = re.compile(r"\.(md|rst|tex|sh|html|ipynb|jsonl?|ndjson|csv|tsv|toml|cfg|ini)")
_OF_TRAINING = re.compile(
    rb"(?i)\b(cuda|torch|tensorflow|gpus?|epochs?|lr|batch_size|namespace|dataset|loss)\b"
)
_FEWEST_WORDS_OF_TRAINING = 2
_MAY_BE_A_POINT = re.compile(rb"[A-Za-z)][ :=\t|'\"]+-?\d+\.\d")


def _parser(pattern: str | None, *, is_job: bool, needs_proof: bool) -> Parser:
    from tuimon.formats.console.parser import ConsoleParser  # so that other logs open without it

    return ConsoleParser(pattern, is_job=is_job, needs_proof=needs_proof)


def _recognise(head: Head) -> Format | None:
    """The first metric may come late, so a name that says "output" will do. Other text must look the part."""
    name = head.path.name.lower()
    is_sure = head.pattern is not None or bool(_SURELY_OUTPUT.fullmatch(name))
    if head.pattern is None and (_is_something_else(head) or not (is_sure or _looks_like_training(head))):
        return None
    is_job = bool(_OF_A_SCHEDULER.fullmatch(name))
    return Format(TOOL.name, "lines", partial(_parser, head.pattern, is_job=is_job, needs_proof=not is_sure))


def _is_something_else(head: Head) -> bool:
    """Also a young file that may yet turn out to be another reader's."""
    path = head.path
    if len(head.text) < _YOUNG_BYTES and _UNDECIDED.fullmatch(head.text):
        return True
    return bool(
        _OF_OTHER_PROGRAMS.fullmatch(path.name)
        or _NOT_OUTPUT.fullmatch(path.suffix)
        or _OF_TEX.match(head.text)
    )


def _looks_like_training(head: Head) -> bool:
    if head.is_cut:
        words = {word.lower() for word in _OF_TRAINING.findall(head.text)}
        if len(words) >= _FEWEST_WORDS_OF_TRAINING or "log" in head.path.stem.lower():
            return True
    if not _MAY_BE_A_POINT.search(head.text):
        return False
    from tuimon.formats.console.parser import shows_training

    return shows_training(head.data)


def _label(path: PurePosixPath) -> str:
    """Each file is a run of its own, but for a job's `.out` and `.err`."""
    if path.suffix in (".log", ".out", ".err", ".txt"):
        return path.stem
    return re.sub(r"\.e(?=\d+$)", ".o", path.name)  # as PBS names them


def _errors_first(names: list[str]) -> list[str]:
    """Both streams of a job are read: either may have the points, and either the ending."""
    return sorted(names, key=lambda name: not _OF_ERRORS.fullmatch(PurePosixPath(name).suffix))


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
    layout=Layout(label=_label, select=_errors_first, file_a_metric=True),
)
