"""How other tools spell splits, in keys, cells, folders and file names."""

from __future__ import annotations

import re
import unicodedata
from pathlib import PurePosixPath

from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL

_SPLITS = {
    **dict.fromkeys(("train_avg", "avg_train"), TRAIN_AVG),
    **dict.fromkeys(("training", "train", "trn"), TRAIN),
    **dict.fromkeys(
        ("validation", "validate", "valid", "val", "avg_val", "avg_valid", "evaluation", "eval", "dev"), VAL
    ),
    **dict.fromkeys(("testing", "test", "avg_test"), TEST),
}
_WORD = "|".join(_SPLITS)
# `val_loss` or `valLoss`, `Loss/val`, and `metrics/val_loss` or `ema_val_loss`
_FORMS = tuple(
    re.compile(form.format(word=f"(?P<word>(?ai:{_WORD}))"), re.DOTALL)
    for form in (
        r"(?P<outer>){word}(?:[/_. -]+|(?<=[a-z])(?=[A-Z][a-z]))(?P<name>.+)",
        r"(?P<outer>)(?P<name>.+)[/_. -]{word}",
        r"(?P<outer>[^/]+/|ema_){word}[/_](?P<name>.+)",
    )
)
# `max_val`, `std_dev`, `t_test` and `Training vs. Validation Loss` name no split.
_NO_SPLIT = re.compile(
    rf"(max|min|mean|avg|std|[a-z])_(val|dev|test)|({_WORD})[_ ](vs\.?|and)[_ ].+", re.IGNORECASE
)
_MOMENTS = {
    "step",
    "iter",
    "iteration",
    "batch",
    "epoch",
    "end",
    "done",
    "summary",
    "log",
    "metrics",
    "result",
}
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
    return _SPLITS.get(canonical(unicodedata.normalize("NFKC", word)).rstrip("."))


def split_of_event(event: str, *, has_steps: bool) -> str | None:
    """The split of a row that is marked `eval_step`, `epoch_end` or `val_ood`."""
    said = words(event)
    rest = [word for word in said if word not in _MOMENTS]
    if has_steps and "epoch" in said and rest in ([], ["train"]):
        return TRAIN_AVG
    if len(rest) > 1 and _SPLITS.get(rest[0]) in (VAL, TEST):
        return "_".join(rest)
    return split_of_word(event) or split_of_word("_".join(rest))


def split_of_key(key: str) -> tuple[str | None, str]:
    """The split that `val_loss`, `valid/loss` or `Loss/val` names, and the rest of the key."""
    match = next(filter(None, (form.fullmatch(key) for form in _FORMS)), None)
    if match is None or _NO_SPLIT.fullmatch(key):
        return None, key
    return _SPLITS[match["word"].lower()], match["outer"] + match["name"]


def run_label(path: PurePosixPath, *, numbered: bool = False) -> str:
    """What a file's name says of its run: "adam" in `adam_val.csv`, and nothing in `metrics.csv`.

    `numbered` is for the tools that put a date or a number in the name of each start's log.
    """
    if all(
        word in _PLAIN_WORDS or word in _SPLITS or (numbered and word.isdigit()) for word in words(path.stem)
    ):
        return ""
    split, rest = split_of_key(path.stem)
    return rest if split in (TRAIN, VAL) else path.stem


def split_of_path(path: PurePosixPath) -> str | None:
    """The split in a name such as `val.jsonl`, `train_log.csv`, `adam_val.csv` or `val/metrics.csv`."""
    splits = {_SPLITS[word] for word in words(path.stem) if word in _SPLITS}
    is_named = len(splits) == 1 and run_label(path) != path.stem
    return splits.pop() if is_named else split_of_folder(path.parent, events=False)


def split_of_folder(folder: PurePosixPath, *, events: bool) -> str | None:
    """`test` and `dev` are mostly names of experiments; only with event files is `test/` a custom."""
    split = None if folder.name.lower() == "dev" else split_of_word(folder.name)
    return None if split == TEST and not events else split
