"""What a name alone says about a file or a folder."""

from __future__ import annotations

import re

from tuimon import schema

_LOG_SUFFIXES = {"jsonl", "ndjson", "json", "csv", "tsv", "log", "txt", "out", "err"}
_CONFIG_SUFFIXES = {"yaml", "yml", "json", "py", "txt", "toml"}
_LOG_WORDS = re.compile(
    r"(?<![a-z])(?:log|run|exp|seed|stat)|logs?(?![a-z])|tfevents|metric|scalar|result|history|progress"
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


def is_promising(path: str) -> bool:
    """Whether its own name or its folder's speaks of logs."""
    return sounds_like_log("/".join(path.rsplit("/", 2)[-2:]))


def is_checkpoint(name: str) -> bool:
    return suffix(name) in _CHECKPOINT_SUFFIXES


def is_config(name: str) -> bool:
    kind = suffix(name)
    return kind in ("yaml", "yml") or (kind in _CONFIG_SUFFIXES and bool(_CONFIG_WORDS.search(name.lower())))


def is_candidate(name: str) -> bool:
    # Hidden files include the half-written copies that rsync makes.
    if name.startswith("."):
        return False
    kind = suffix(name)
    if kind in _LOG_SUFFIXES:
        return not _MODEL_PARTS.fullmatch(name)
    if "tfevents" in name:
        return True
    return is_config(name) if kind else sounds_like_log(name)


def is_companion(name: str, folder: str) -> bool:
    """Whether a file helps to read a log that lies beside it."""
    if name in (schema.RUN_FILE, schema.LIVE_FILE):
        return schema.parse_log_folder(folder) is not None
    return is_config(name) and is_candidate(name)


def is_passed_over(name: str, parent: str) -> bool:
    if name == schema.MEDIA_FOLDER:
        return schema.parse_log_folder(parent) is not None
    return name in _TOOL_FOLDERS or (name.startswith(".") and name != ".hydra")
