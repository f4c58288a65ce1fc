"""Which metrics matter most, told from their names."""

from functools import lru_cache

from tuimon.analysis.metrics.metric_names import direction, is_gradient_norm, is_loss, is_main_loss, words_of
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN, TRAIN_AVG

_HOUSEKEEPING = {"time", "runtime", "seconds", "second", "memory", "mem", "flos", "parameters", "count"}


@lru_cache(32_768)
def importance(name: str) -> int:
    """A rank, lowest first: the loss, scores, parts of the loss, gradients, the rest, timings."""
    if is_main_loss(name) and {"loss", "total"}.issuperset(words_of(name)):  # not lm_loss
        return 0
    if direction(name):
        return 2 if is_loss(name) else 1
    if is_gradient_norm(name):
        return 3
    return 5 if is_housekeeping(name) else 4


def is_housekeeping(name: str) -> bool:
    return not direction(name) and not _HOUSEKEEPING.isdisjoint(words_of(name))


def headline(run: Run, most: int) -> list[Series]:
    """The metrics to quote: the most important of each split in turn, then the second, and so on."""
    by_split: dict[str, list[Series]] = {}
    for series in run.shown.values():
        by_split.setdefault(series.split, []).append(series)
    if TRAIN in by_split:
        by_split.pop(TRAIN_AVG, None)
    ranked = [
        (is_housekeeping(series.name), place, order, series)
        for order, of_split in enumerate(by_split.values())
        for place, series in enumerate(sorted(of_split, key=lambda series: importance(series.name))[:most])
    ]
    chosen = sorted(ranked, key=lambda entry: entry[:3])[:most]
    return [series for _, _, _, series in sorted(chosen, key=lambda entry: (entry[2], entry[1]))]
