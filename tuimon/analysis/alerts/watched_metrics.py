"""Which of a run's metrics each rule looks at, told once from their names."""

from typing import NamedTuple

import numpy as np

from tuimon.analysis.metrics import metric_names
from tuimon.analysis.quantiles import sampled
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN, TRAIN_AVG

_MAX_LOSSES, _MAX_NORMS = 12, 3  # a model can log a loss or a norm for every layer
_RATE_RISE = 1.5
_SAMPLES = 256
_LATEST_START = 0.2  # of the steps so far


class WatchedMetrics(NamedTuple):
    """The keys of the series that the rules look at, the most telling first."""

    train_losses: list[str]
    other_losses: list[str]
    gradient_norms: list[str]
    main_losses: list[str]  # the losses that are the whole objective and not a part of it
    splits_with_main: frozenset[str]  # the splits that have such a loss
    learning_rate: str | None
    moving_target: bool  # a GAN or reinforcement learning
    scales_loss: bool  # mixed precision, which skips a step whose gradients overflow

    def curves(self, run: Run) -> list[Series]:
        """The losses and norms. None in a preview: rules compare neighbours, which samples are not."""
        keys = () if run.preview else (*self.train_losses, *self.gradient_norms, *self.other_losses)
        return [run.series[key] for key in keys]

    def is_held_out(self, series: Series) -> bool:
        """Whether it is a loss of an evaluation, with a train loss to set it against."""
        return bool(self.train_losses) and series.key in self.other_losses


def watched_metrics(run: Run) -> WatchedMetrics:
    losses: dict[str, list[str]] = {}
    norms, rates = [], []
    names = [series.name for series in run.series.values()]
    has_codebook = any(map(metric_names.tells_of_a_codebook, names))
    for key, series in run.series.items():
        if repeats_train(run, series.split, series.name):
            continue
        if metric_names.is_perplexity(series.name) and (has_codebook or f"{series.split}/loss" in run.series):
            continue  # it is no loss, or says nothing that the loss does not
        if metric_names.is_loss(series.name) and series.direction != "max":
            losses.setdefault(series.split, []).append(key)
        elif metric_names.is_gradient_norm(series.name):
            norms.append(key)
        elif metric_names.is_learning_rate(series.name):
            rates.append(key)
    main_losses: list[str] = []
    for keys in losses.values():
        main = [key for key in keys if metric_names.is_main_loss(run.series[key].name)]
        main_losses += main or (keys if len(keys) == 1 else [])
    ranked = sorted((key for keys in losses.values() for key in keys), key=lambda key: key not in main_losses)
    trained = {*losses.get(TRAIN, ()), *losses.get(TRAIN_AVG, ())}
    return WatchedMetrics(
        [key for key in ranked if key in trained][:_MAX_LOSSES],
        [key for key in ranked if key not in trained][:_MAX_LOSSES],
        sorted(norms, key=len)[:_MAX_NORMS],
        main_losses,
        frozenset(run.series[key].split for key in main_losses),
        next(iter(rates), None),
        any(map(metric_names.has_moving_target, names)),
        any(map(metric_names.is_loss_scale, names)) or _asks_for_half_precision(run),
    )


def repeats_train(run: Run, split: str, name: str) -> bool:
    """An epoch's mean of a train metric has no trouble that the metric itself lacks."""
    return split == TRAIN_AVG and f"{TRAIN}/{name}" in run.series


def misses_the_start(series: Series) -> bool:
    """Whether the log begins long after the training did, as that of a resumed run may."""
    return bool(series.step[0] > _LATEST_START * series.step[-1])


def rate_was_raised(run: Run, watched: WatchedMetrics, before: float, after: float) -> bool:
    """Whether the learning rate rose by half between two steps, as it does in a cycle or a warm restart."""
    if watched.learning_rate is None:
        return False
    rate = run.series[watched.learning_rate].by_step
    start, stop = np.searchsorted(rate.step, [before, after])
    between = sampled(rate.value[max(start - 1, 0) : stop + 1], _SAMPLES)
    return bool((between > _RATE_RISE * np.minimum.accumulate(between)).any())


def _asks_for_half_precision(run: Run) -> bool:
    for key, value in run.config.items():
        name, setting = str(key).lower().rpartition(".")[2], str(value).lower()
        if name in ("amp", "use_amp", "fp16", "mixed_precision") and setting in ("true", "1", "fp16"):
            return True
        if name == "precision" and setting.startswith(("16", "fp16")):
            return True
    return False
