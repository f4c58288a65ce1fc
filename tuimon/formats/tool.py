"""The form of a tool's description. Each file in `tools/` fills it in, and nothing else names a tool."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.dialects.naming import run_label, split_of_path
from tuimon.formats.items import Facts, Format
from tuimon.formats.parsing.lines import with_plain_line_ends, without_marks
from tuimon.schema import TRAIN
from tuimon.sources.messages import HEAD_BYTES


class Precedence(IntEnum):
    """Of several logs of one run, the first of these is read: it is the freshest and says the most."""

    NATIVE = auto()
    FRAMEWORK = auto()  # a training framework's own log
    EVENTS = auto()
    CHECKPOINT = auto()  # written only now and then
    TRACKER = auto()  # stores whatever keys it is given, another tool's too
    LOGGER = auto()
    JSON_LINES = auto()
    TABLE = auto()
    STORE = auto()  # a tracker's own store, or a whole history; often a copy of another log
    CONSOLE = auto()  # what the job printed
    COMMAND = auto()  # no points, but the life and the end of a job under `tuimon run`
    LAST_RESORT = auto()  # a part of a training; shown only if it is named, or if no other run is


class Head:
    """The start of a file, by which it is recognised."""

    def __init__(
        self, path: PurePosixPath, data: bytes, step_key: str | None = None, pattern: str | None = None
    ) -> None:
        self.path = path
        self.data = data  # as it is in the file
        self.is_cut = len(data) >= HEAD_BYTES  # the file goes on
        self.step_key = step_key  # the user's choice
        self.pattern = pattern  # likewise

    @cached_property
    def text(self) -> bytes:
        return without_marks(with_plain_line_ends(self.data))

    def plan(self, dialect: Dialect) -> Plan:
        """How to read the file in this dialect, with the split that its path names."""
        return Plan(dialect, split_of_path(self.path) or TRAIN, self.step_key)


class Layout(NamedTuple):
    """Where a tool's files lie in a run's folder, and how several of them make one run.

    The subfolders are regular expressions for what follows the run's folder in a path.
    """

    subfolder: str = ""  # any log in it belongs to the run above
    log_subfolder: str = ""  # the same, for this tool's logs alone
    guest_subfolder: str = ""  # other tools' logs in it belong to the run above, if that has this tool's
    has_test_folder: bool = False  # `test/` holds a split; elsewhere it is the name of an experiment
    # From all its files, those that belong to a run in another folder, with that run's folder.
    side_files: Callable[[Sequence[str]], Mapping[str, str]] | None = None
    label: Callable[[PurePosixPath], str] = run_label  # tells apart two runs in one folder
    # If a run has many files: from their sorted names, those to read, oldest first.
    select: Callable[[list[str]], list[str]] | None = None
    cumulative: bool = False  # each file holds the whole history and the total, so only one is read
    file_a_metric: bool = False  # the files of a run grow side by side, and each may add to its config
    self_contained: bool = False  # no other file adds to the run, not even a config


class Tool(NamedTuple):
    """All that tuimon knows of one tool's logs."""

    name: str
    precedence: Precedence
    # A log in JSON lines or CSV is recognised by the marks of its dialect.
    dialect: Dialect = Dialect()
    written_as: tuple[Literal["json", "csv"], ...] = ()
    fits_header: Callable[[list[str], str], bool] | None = None  # for a CSV, in place of marks
    # Any other log is recognised by this, which also gives its framing and its parser.
    recognise: Callable[[Head], Format | None] | None = None
    fallback: bool = False  # it is asked only once JSON lines, CSV and configs have declined
    file_names: tuple[str, ...] = ()  # globs for those that the search would pass over
    layout: Layout = Layout()
    family: str = ""  # the `format` in `status --json`, where that is not its name
    totals: Callable[[Mapping[str, Any]], Facts] | None = None  # from its config, by its own rules

    @property
    def owns_folder(self) -> bool:
        """Whether a folder with its log is a run even if it is named like a split, as `train/` is."""
        return self.precedence in (Precedence.NATIVE, Precedence.FRAMEWORK, Precedence.CHECKPOINT)


ANY_JSON_LINES = Tool("jsonl", Precedence.JSON_LINES)
ANY_CSV = Tool("csv", Precedence.TABLE)


def numbers_in(name: str) -> list[int]:
    """A key that sorts dated or numbered files."""
    return [int(digits) for digits in re.findall(r"[0-9]+", name)]


def dated_label(path: PurePosixPath) -> str:
    """The `label` of a tool that puts a date or a number in the name of each start's log."""
    return run_label(path, numbered=True)


def no_label(path: PurePosixPath) -> str:
    """The `label` of a tool whose files in one folder are always one run."""
    return ""
