"""What a name alone says about a file or a folder."""

from __future__ import annotations

import fnmatch
import os
import re
from collections import Counter, defaultdict
from typing import Sequence

from tuimon import schema
from tuimon.sources.agent import limits

_LOG_SUFFIXES = {"jsonl", "ndjson", "json", "csv", "tsv", "log", "txt", "out", "err"}
_CONFIG_SUFFIXES = {"yaml", "yml", "json", "py", "txt", "toml"}
_LOG_WORDS = re.compile(
    r"(?<![a-z])(?:log|run|exp|seed|stat)|logs?(?![a-z])|metric|scalar|result|history|progress"
    r"|summary|trainer|training|loss|monitor|slurm|stdout|stderr"
)
_CONFIG_WORDS = re.compile(r"conf|cfg|args|params|hyp|setting|(?<![a-z])opt(?:s|ions)?(?![a-z])")
_MODEL_PARTS = re.compile(
    r"(?:tokenizer(?:_config)?|vocab|special_tokens_map|added_tokens|.*\.index)\.json"
    r"|(?:vocab|merges|requirements)\.txt"
)
_CHECKPOINT_SUFFIXES = {"pt", "pth", "ckpt", "safetensors", "bin", "h5", "keras", "msgpack", "tar"}
_TOOL_FOLDERS = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


def suffix(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def sounds_like_log(name: str) -> bool:
    return bool(_LOG_WORDS.search(name.lower()))


def is_checkpoint(name: str) -> bool:
    return suffix(name) in _CHECKPOINT_SUFFIXES


def is_config(name: str) -> bool:
    kind = suffix(name)
    return kind in ("yaml", "yml") or (kind in _CONFIG_SUFFIXES and bool(_CONFIG_WORDS.search(name.lower())))


def _is_general_candidate(name: str) -> bool:
    kind = suffix(name)
    if kind in _LOG_SUFFIXES:
        return not _MODEL_PARTS.fullmatch(name)
    return is_config(name) if kind else sounds_like_log(name)


def is_companion(name: str, folder: str) -> bool:
    """Whether a file helps to read a log that lies beside it."""
    if name in (schema.RUN_FILE, schema.LIVE_FILE):
        return schema.parse_log_folder(folder) is not None
    return is_config(name)


class FilePatterns:
    """The names of the tools' files, which are candidates beside those with a general suffix.

    A pattern is a glob for the end of a path, such as `*.wandb` or `metrics/*`, and may name a hidden folder.
    `A beside B` takes the files named A in a folder that holds a file named B.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._beside = [pattern.split(" beside ") for pattern in patterns if " beside " in pattern]
        globs = [pattern for pattern in patterns if " beside " not in pattern]
        self._globs = [(glob.count("/") + 1, re.compile(fnmatch.translate(glob))) for glob in globs]
        self._folders = {folder for glob in globs for folder in glob.split("/")[:-1]}

    def matches(self, path: str) -> bool:
        """A glob is held against as many parts as it has itself, so that no `*` spans folders."""
        parts = path.split("/")
        return any(glob.match("/".join(parts[-length:])) for length, glob in self._globs)

    def candidates(self, folder: str, files: list[str]) -> list[str]:
        """Those of a folder's files that are worth opening."""
        chosen = {name for name in files if self.is_candidate(f"{folder}/{name}")}
        for wanted, neighbour in self._beside:
            if fnmatch.filter(chosen, neighbour):
                chosen.update(fnmatch.filter(files, wanted))
        return sorted(chosen)

    def is_candidate(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        # Hidden files include the half-written copies that rsync makes.
        return not name.startswith(".") and (_is_general_candidate(name) or self.matches(path))

    def is_promising(self, path: str) -> bool:
        """Whether it is a tool's file, or its own name or its folder's speaks of logs."""
        return sounds_like_log("/".join(path.rsplit("/", 2)[-2:])) or self.matches(path)

    def is_passed_over(self, folder: str, parent: str) -> bool:
        if folder == schema.MEDIA_FOLDER:
            return schema.parse_log_folder(parent) is not None
        return folder in _TOOL_FOLDERS or (folder.startswith(".") and folder not in self._folders)


class SimilarNames:
    """Files whose names differ only in digits, as a dataset's do. Most wait until one proves a log."""

    def __init__(self) -> None:
        self._shown: Counter[str] = Counter()
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)
        self._proven: set[str] = set()

    def admits(self, name: str) -> bool:
        shape = _without_digits(name)
        self._shown[shape] += 1
        if self._shown[shape] <= limits.SIMILAR_NAMES or shape in self._proven:
            return True
        self._waiting[shape].add(name)
        return False

    def prove(self, name: str) -> list[str]:
        """Returns those that were waiting for it."""
        self._proven.add(_without_digits(name))
        return sorted(self._waiting.pop(_without_digits(name), ()))


def _without_digits(name: str) -> str:
    return re.sub(r"\d+", "0", os.path.basename(name))
