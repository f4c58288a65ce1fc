"""Which of a run's metrics each rule looks at, told once from their names."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tuimon.analysis.metrics import metric_names
from tuimon.model.run import Run
from tuimon.schema import TRAIN, TRAIN_AVG

_MOST = 12  # of each role, since a model can log a loss or a norm for every layer
_SAMPLES = 256


@dataclass(frozen=True)
class Cast:
    """Keys of series, the most telling first."""

    train_losses: list[str]
    other_losses: list[str]
    gradient_norms: list[str]
    leading: list[str]  # the losses that are the whole objective and not a part of it
    totalled: frozenset[str]  # the splits that have such a loss
    learning_rate: str | None
    moving_target: bool
    scales_loss: bool  # mixed precision, which skips a step whose gradients overflow


def cast_of(run: Run) -> Cast:
    losses: dict[str, list[str]] = {}
    norms, rates = [], []
    for key, series in run.series.items():
        if repeats_train(run, series.split, series.name):
            continue
        if metric_names.is_loss(series.name):
            losses.setdefault(series.split, []).append(key)
        elif metric_names.is_gradient_norm(series.name):
            norms.append(key)
        elif metric_names.is_learning_rate(series.name):
            rates.append(key)
    leading: list[str] = []
    for keys in losses.values():
        main = [key for key in keys if metric_names.is_main_loss(run.series[key].name)]
        leading += main or (keys if len(keys) == 1 else [])
    ranked = sorted((key for keys in losses.values() for key in keys), key=lambda key: key not in leading)
    trained = {*losses.get(TRAIN, ()), *losses.get(TRAIN_AVG, ())}
    names = [series.name for series in run.series.values()]
    return Cast(
        [key for key in ranked if key in trained][:_MOST],
        [key for key in ranked if key not in trained][:_MOST],
        sorted(norms, key=len)[: _MOST // 4],
        leading,
        frozenset(run.series[key].split for key in leading),
        next(iter(rates), None),
        any(map(metric_names.has_moving_target, names)),
        any(map(metric_names.is_loss_scale, names)) or _asks_for_half_precision(run),
    )


def repeats_train(run: Run, split: str, name: str) -> bool:
    """An epoch's mean of a train metric has no trouble that the metric itself lacks."""
    return split == TRAIN_AVG and f"{TRAIN}/{name}" in run.series


def rate_was_raised(run: Run, cast: Cast, before: float, after: float) -> bool:
    """Whether the learning rate rose by half between two steps, as it does in a cycle or a warm restart."""
    if cast.learning_rate is None:
        return False
    rate = run.series[cast.learning_rate].by_step
    start, stop = np.searchsorted(rate.step, [before, after])
    between = rate.value[max(start - 1, 0) : stop + 1]
    between = between[:: len(between) // _SAMPLES + 1]
    return bool((between > 1.5 * np.minimum.accumulate(between)).any())


def _asks_for_half_precision(run: Run) -> bool:
    for key, value in run.config.items():
        name, setting = str(key).lower().rpartition(".")[2], str(value).lower()
        if name in ("amp", "use_amp", "fp16", "mixed_precision") and setting in ("true", "1", "fp16"):
            return True
        if name == "precision" and setting.startswith(("16", "fp16")):
            return True
    return False
