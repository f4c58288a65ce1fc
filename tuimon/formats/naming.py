"""How other tools spell splits, in keys, cells, folders and file names."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL

_SPLITS = {
    **dict.fromkeys(("train_avg", "avg_train"), TRAIN_AVG),
    **dict.fromkeys(("training", "train"), TRAIN),
    **dict.fromkeys(("validation", "validate", "valid", "val", "evaluation", "eval", "dev"), VAL),
    **dict.fromkeys(("testing", "test"), TEST),
}
_WORD = "|".join(_SPLITS)
_PREFIXED = re.compile(rf"(?P<word>{_WORD})[/_. -]+(?P<name>.+)", re.IGNORECASE | re.DOTALL | re.ASCII)
_SUFFIXED = re.compile(rf"(?P<name>.+)[/_. -](?P<word>{_WORD})", re.IGNORECASE | re.DOTALL | re.ASCII)
# `max_val`, `std_dev` and `t_test` name no split.
_NO_SPLIT = re.compile(r"(max|min|mean|std|[a-z])_(val|dev|test)", re.IGNORECASE)
_PLAIN_WORDS = {
    *("log", "logs", "logger", "metric", "metrics", "history", "result", "results", "progress", "summary"),
    *("scalars", "stats", "loss", "losses", "trainer", "state", "wandb", "nvlog", "dllogger", "raport"),
}


def canonical(key: str) -> str:
    """The spelling by which dialects know a key."""
    return key.strip().lower().replace(" ", "_").replace("-", "_")


def words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|[0-9]+", name.lower())


def split_of_word(word: str) -> str | None:
    return _SPLITS.get(canonical(word))


def split_of_key(key: str) -> tuple[str | None, str]:
    """The split that `val_loss`, `valid/loss` or `Loss/val` names, and the rest of the key."""
    match = _PREFIXED.fullmatch(key) or _SUFFIXED.fullmatch(key)
    if match is None or _NO_SPLIT.fullmatch(key):
        return None, key
    return _SPLITS[match["word"].lower()], match["name"]


def is_plain_file_name(path: PurePosixPath) -> bool:
    """Whether it only says "this is a log", as `metrics.csv` does, and not which run's, as `adam.csv` does."""
    return all(word in _PLAIN_WORDS or word in _SPLITS for word in words(path.stem))


def split_of_file(path: PurePosixPath) -> str | None:
    """The split in a name such as `val.jsonl` or `train_log.csv`."""
    splits = {_SPLITS[word] for word in words(path.stem) if word in _SPLITS}
    return splits.pop() if len(splits) == 1 and is_plain_file_name(path) else None


def split_of_folder(folder: PurePosixPath, *, events: bool) -> str | None:
    """`test` and `dev` are mostly names of experiments; only with event files is `test/` a custom."""
    split = None if folder.name.lower() == "dev" else split_of_word(folder.name)
    return None if split == TEST and not events else split
