"""The metric or the config key that a user means by a word."""

from collections.abc import Collection, Iterable

from tuimon.model.run import Run
from tuimon.splits import split_of_key


def metrics_named(word: str, runs: Iterable[Run]) -> list[str]:
    """The key `val/loss` for that or `val_loss`, and that of each split for `loss`."""
    names = {key: series.name for run in runs for key, series in run.series.items()}
    split, name = split_of_key(word)
    exact = [key for key in (word, f"{split}/{name}") if key in names]
    return exact[:1] or [key for key, name in names.items() if name == word]


def settings_named(word: str, keys: Collection[str]) -> list[str]:
    """The key itself, or else those that end in it, as `optim.lr` does in `lr`."""
    return [word] if word in keys else [key for key in keys if key.endswith(f".{word}")]
