"""Whether rows that are in no known dialect are a training log, or a dataset or some other table."""

import re

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical, split_of_word, words
from tuimon.formats.dialects.roles import KeyRoles
from tuimon.formats.parsing.rows import Rows, without_nan

NO_STEP = "it has no step or epoch (name one with --step-key)"

_SURE_METRIC = re.compile(r"[a-z]*loss|acc|accuracy|reward|rew|ppl|perplexity|lr")
_METRIC = re.compile(r"train|val|valid|eval|error|err|auc|map|miou|mse|rmse|mae|wer|bleu|psnr|grad|return")
_EXAMPLE_KEY = re.compile(
    r"(sample_|image_|user_|item_|example_)?(id|idx|index)|labels?|targets?|pred(iction)?s?|text|prompt"
    r"|completion|response|question|answer|inputs?|outputs?|instruction|image|file(_?name)?|path|y_(true|pred)"
)
_SAVED_FILE_KEY = re.compile(r"(.+_)?(path|dir|file|filename|uri|checkpoint|ckpt)")
_CHECKPOINT_WORDS = {"checkpoint", "checkpoints", "ckpt", "ckpts", "snapshots", "saves", "saved"}
_ROWS_TO_STAND_STILL = 20
_MOST_FALLS = 1 / 4  # the share of the rows at which a step may fall
_EXPORT_KEYS = {"run", "split", "metric", "step", "value"}


def names_a_metric(keys: list[str]) -> bool:
    return any(_SURE_METRIC.fullmatch(word) for key in keys for word in words(key))


def why_not_a_log(dialect: Dialect, rows: Rows, step_key: str | None, stem: str = "") -> str | None:
    """Why these first rows of a file are no log, or None if they are one. `stem` is from its name."""
    known = set(map(canonical, rows.keys))
    if known >= _EXPORT_KEYS:
        return "it was made by `tuimon export` (point at the run itself)"
    roles = KeyRoles(dialect)
    roles.learn(rows)
    metrics = [key for group in rows.groups for key in group.columns if key not in roles.hidden]
    if not metrics:
        return "it has no numbers to chart"
    if dialect.marks or (step_key is not None and canonical(step_key) in known):
        return None
    sure = names_a_metric(metrics)
    if _lists_checkpoints(rows, stem, has_sure_metric=sure):
        return "it is a list of checkpoints"
    of_examples = any(map(_EXAMPLE_KEY.fullmatch, known))
    has_text = any(
        key not in roles.hidden and not (key == roles.key(dialect.split) and any(map(split_of_word, cells)))
        for key, (_, cells) in rows.texts.items()
    )
    steps = rows.numbers(roles.step) if roles.step else None
    if steps is None:
        is_curve = sure and len(rows) > 1 and not (of_examples or has_text or "summary" in words(stem))
        return None if is_curve else NO_STEP
    changes = np.diff(without_nan(steps))
    stands_still = len(changes) >= _ROWS_TO_STAND_STILL and not changes.any()
    if of_examples and (stands_still or not sure):
        return "its rows are examples and not steps"
    if sure or any(_METRIC.fullmatch(word) for key in metrics for word in words(key)):
        return None
    rises = not stands_still and (changes < 0).sum() <= _MOST_FALLS * len(changes)
    is_log = rises and (not has_text or (changes > 0).sum() >= len(changes) / 2)
    return None if is_log else f"its {roles.step} does not rise"


def _lists_checkpoints(rows: Rows, stem: str, *, has_sure_metric: bool) -> bool:
    """Such a list may have each checkpoint's loss, and a log may name a checkpoint in each row."""
    is_named_so = not _CHECKPOINT_WORDS.isdisjoint(words(stem))
    names_files = any(
        len(set(cells)) == len(rows) and (is_named_so or _SAVED_FILE_KEY.fullmatch(canonical(key)))
        for key, (_, cells) in rows.texts.items()
        if canonical(key) not in Dialect.time
    )
    has_metric = has_sure_metric or any(_METRIC.fullmatch(word) for key in rows.keys for word in words(key))
    return (is_named_so and names_files) or ((is_named_so or names_files) and not has_metric)
