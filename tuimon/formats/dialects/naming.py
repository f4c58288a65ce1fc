"""How other tools spell splits, in keys, cells, folders and file names."""

import re
import unicodedata
from pathlib import PurePosixPath

from tuimon.schema import TEST, TRAIN, TRAIN_AVG, VAL
from tuimon.splits import SPLIT_WORDS, split_of_key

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
    return SPLIT_WORDS.get(canonical(unicodedata.normalize("NFKC", word)).rstrip("."))


def split_of_event(event: str, *, has_steps: bool) -> str | None:
    """The split of a row that is marked `eval_step`, `epoch_end` or `val_ood`."""
    said = words(event)
    rest = [word for word in said if word not in _MOMENTS]
    if has_steps and "epoch" in said and rest in ([], ["train"]):
        return TRAIN_AVG
    if len(rest) > 1 and SPLIT_WORDS.get(rest[0]) in (VAL, TEST):
        return "_".join(rest)
    return split_of_word(event) or split_of_word("_".join(rest))


def run_label(path: PurePosixPath, *, numbered: bool = False) -> str:
    """What a file's name says of its run: "adam" in `adam_val.csv`, and nothing in `metrics.csv`.

    `numbered` is for the tools that put a date or a number in the name of each start's log.
    """
    if all(
        word in _PLAIN_WORDS or word in SPLIT_WORDS or (numbered and word.isdigit())
        for word in words(path.stem)
    ):
        return ""
    split, rest = split_of_key(path.stem)
    return rest if split in (TRAIN, VAL) else path.stem


def split_of_path(path: PurePosixPath) -> str | None:
    """The split in a name such as `val.jsonl`, `train_log.csv`, `adam_val.csv` or `val/metrics.csv`."""
    splits = {SPLIT_WORDS[word] for word in words(path.stem) if word in SPLIT_WORDS}
    is_named = len(splits) == 1 and run_label(path) != path.stem
    return splits.pop() if is_named else split_of_folder(path.parent, has_test_folder=False)


def split_of_folder(folder: PurePosixPath, *, has_test_folder: bool) -> str | None:
    """The split that a folder is named for. `test` and `dev` are mostly names of experiments."""
    split = None if folder.name.lower() == "dev" else split_of_word(folder.name)
    return None if split == TEST and not has_test_folder else split
