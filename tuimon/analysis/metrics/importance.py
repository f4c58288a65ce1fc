"""Which metrics matter most, told from their names and from how their values move."""

import re
from collections import Counter
from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache
from itertools import zip_longest

import numpy as np

from tuimon.analysis.memo import memo_of
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.metric_names import (
    COCO_SUMMARY,
    direction,
    is_gradient_norm,
    is_learning_rate,
    is_loss,
    is_loss_scale,
    is_main_loss,
    vocabulary,
    words_of,
)
from tuimon.analysis.quantiles import sampled
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN, TRAIN_AVG, VAL


class Importance(IntEnum):
    """What kind of thing a metric is, from the one that matters most."""

    GOAL = 0  # what its field judges a run by, even before the loss: the reward, mAP, WER
    LOSS = 1
    SCORE = 2
    LOSS_PART = 3
    GRADIENT = 4
    OTHER = 5
    DETAIL = 6  # of a score or a loss: one class, one layer, the highest of a batch
    SCHEDULE = 7
    COUNTER = 8
    HOUSEKEEPING = 9  # timings, throughput and memory
    CONSTANT = 10


_REWARDS = vocabulary("reward rewards rew return returns")
_GOALS = _REWARDS | vocabulary("map ap miou mdice pq wer bleu sacrebleu fid")
# Words that leave a goal whole, as in `rollout/ep_rew_mean`, `coco/bbox_mAP` and `mAP50-95(B)`.
_PLAIN = vocabulary(
    "mean avg average total all episode episodes episodic ep rollout charts critic env runners objective "
    "train eval val test metrics coco bbox box segm mask b m"
)
_ALL_THRESHOLDS = re.compile(r"(0?\.)?50?[-:_](0?\.)?95")
_EXTREMES = vocabulary("max min maximum minimum std stdev var")
_NUMBERED_PART = re.compile(r"[/_.]\d+(_unscaled)?$|^d\d+\.|_unscaled$")
_ACCURACIES = vocabulary("acc accuracy top")
_SCHEDULES = vocabulary("lrm epsilon eps momentum wd decay temperature coef coeff")
_COUNTS = vocabulary(
    "step steps timesteps iter iters iteration iterations updates epoch epochs episodes tokens samples "
    "examples frames flops flos progress seen consumed"
)
_HOUSEKEEPING = vocabulary(
    "time times timer timers timing runtime seconds second secs sec ms dt took elapsed duration latency eta "
    "throughput speed fps ips sps tps wps ups mfu tflops perf memory mem vram gpu cpu ram gb gib mb "
    "flos parameters count pid wall wpb bsz"
)
_PER_SECOND = re.compile(r"(/|per_)s$")
_FEWEST_FOR_CONSTANT, _FEWEST_FOR_COUNTER = 3, 5
_CLASSES = 12  # so many scores under one prefix are one score for each class
_COUNTER_SAMPLES = 64


@lru_cache(32_768)
def importance(name: str) -> Importance:
    """A metric's importance, as far as its name tells."""
    words = set(words_of(name))
    if coco := COCO_SUMMARY.search(name):
        return Importance.GOAL if coco["place"] == "0" else Importance.DETAIL
    if direction(name):
        if (
            words & _GOALS
            and words <= _GOALS | _PLAIN
            and not re.search(r"\d", _ALL_THRESHOLDS.sub("", name))
        ):
            return Importance.GOAL
        if is_main_loss(name) and words <= {"loss", "total"}:  # not lm_loss
            return Importance.LOSS
        if words & _EXTREMES or (_NUMBERED_PART.search(name) and not words & (_GOALS | _ACCURACIES)):
            return Importance.DETAIL
        return Importance.LOSS_PART if is_loss(name) else Importance.SCORE
    if is_gradient_norm(name) or name == "norm":
        return Importance.GRADIENT
    if is_learning_rate(name) or is_loss_scale(name) or words & _SCHEDULES:
        return Importance.SCHEDULE
    if is_housekeeping(name):
        return Importance.HOUSEKEEPING
    return Importance.DETAIL if words & _EXTREMES else Importance.OTHER


def is_housekeeping(name: str) -> bool:
    is_timing = bool(_PER_SECOND.search(name)) or name.lower() == "data"  # the wait for a batch
    return not direction(name) and (is_timing or not _HOUSEKEEPING.isdisjoint(words_of(name)))


def importance_of(series: Series) -> Importance:
    """A metric's importance by its name, unless its values show it to be a constant or a counter."""
    return memo_of(series).get("importance", lambda: _by_values(series, importance(series.name)))


def ranking(metrics: Mapping[str, Series]) -> dict[str, Importance]:
    """Each metric's importance among these, by its key, with the most important first.

    Where there is a reward, the loss says little. Of several goals or scores, the plainest name leads.
    """
    kinds = {key: importance_of(series) for key, series in metrics.items()}
    if any(kind == Importance.GOAL and _is_reward(metrics[key].name) for key, kind in kinds.items()):
        losses = (Importance.LOSS, Importance.LOSS_PART)
        kinds = {key: Importance.OTHER if kind in losses else kind for key, kind in kinds.items()}
    families = {key: _family(metrics[key]) for key, kind in kinds.items() if kind == Importance.SCORE}
    sizes = Counter(families.values())
    kinds |= {
        key: Importance.DETAIL for key, family in families.items() if family and sizes[family] >= _CLASSES
    }
    return dict(sorted(kinds.items(), key=lambda pair: (pair[1], _obscurity(metrics[pair[0]].name))))


def main_metric(run: Run) -> Series | None:
    """The metric that people judge the run by: its goal, or else its best evaluation, or else its loss."""
    ranks = ranking(run.shown)

    def order(key: str) -> tuple[bool, bool, bool, int, bool, bool]:
        series, kind = run.shown[key], ranks[key]
        judges = kind <= Importance.LOSS_PART
        in_training = series.split in (TRAIN, TRAIN_AVG)
        by_split = series.split != VAL, series.split == TRAIN_AVG
        return kind != Importance.GOAL, not judges, judges and in_training, kind, *by_split

    return run.shown[min(ranks, key=order)] if ranks else None


def headline(run: Run, most: int) -> list[Series]:
    """The metrics to quote: the most important of each split in turn, then the second, and so on."""
    ranks = ranking(run.shown)
    by_split: dict[str, list[Series]] = {series.split: [] for series in run.shown.values()}
    for key in ranks:
        by_split[run.shown[key].split].append(run.shown[key])
    if TRAIN in by_split and TRAIN_AVG in by_split:  # train may have no more than the learning rate
        del by_split[max((TRAIN_AVG, TRAIN), key=lambda split: ranks[by_split[split][0].key])]
    of_splits = [of_split[:most] for of_split in by_split.values()]
    in_turn = [series for turn in zip_longest(*of_splits) for series in turn if series]
    chosen = sorted(in_turn, key=lambda series: ranks[series.key] > Importance.SCHEDULE)[:most]
    return [series for of_split in of_splits for series in of_split if series in chosen]


def _by_values(series: Series, by_name: Importance) -> Importance:
    """A loss or a goal that does not move is news, so it keeps its place."""
    if by_name <= Importance.LOSS:
        return by_name
    if series.direction:
        return min(by_name, Importance.SCORE)
    if is_constant(series):
        return Importance.CONSTANT
    may_count = by_name in (Importance.OTHER, Importance.HOUSEKEEPING)
    return Importance.COUNTER if may_count and _counts_up(series) else by_name


def is_constant(series: Series) -> bool:
    if len(series) < _FEWEST_FOR_CONSTANT or series.value[0] != series.value[-1]:
        return False
    low, high = figures.lowest(series), figures.highest(series)
    return bool(low and high and low.value == high.value and not figures.nonfinite_count(series))


def _counts_up(series: Series) -> bool:
    """Judged from a sample. A norm may rise steadily too, so it takes whole numbers or a counter's name."""
    if len(series) < _FEWEST_FOR_COUNTER or not series.value[-1] > series.value[0]:
        return False
    sample = sampled(series.value, _COUNTER_SAMPLES)
    if not np.isfinite(sample).all() or (sample[1:] < sample[:-1]).any():
        return False
    if _COUNTS.isdisjoint(words_of(series.name)) and (sample % 1).any():
        return False
    return bool((sample[1:] > sample[:-1]).mean() > 0.5)


def _family(series: Series) -> str:
    """What `IoU.wall` shares with `IoU.sky`; nothing for a name of one part."""
    parts = re.split(r"[/.]", series.name)
    return f"{series.split}/{parts[0]}" if len(parts) > 1 else ""


def _is_reward(name: str) -> bool:
    return not _REWARDS.isdisjoint(words_of(name))


@lru_cache(32_768)
def _obscurity(name: str) -> int:
    """Sorts metrics of one importance: mAP50 before precision, `accuracy` before `mask_rcnn/accuracy`."""
    words = words_of(name)
    if not direction(name):
        return 0
    if _GOALS.isdisjoint(words) or _is_reward(name):
        return 2 if "/" in name or "." in name else 1
    return 0 if _GOALS.union(_PLAIN).issuperset(words) else 2
