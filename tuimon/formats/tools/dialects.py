"""The dialects of the tools that tuimon knows. docs/formats.md shows how to add one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from tuimon.formats.dialects.dialect import EVALUATION, Dialect, KeyRule
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.tools import rewrites
from tuimon.schema import TRAIN_AVG, VAL

# Lightning adds these endings to a metric that is logged both by step and by epoch.
_LIGHTNING_RULES = (
    KeyRule(r"(.*[/_])?(per|best|last|current|global)_(step|epoch)"),
    KeyRule(r"(val|valid|validation|test)[/_].+_step(/.+)?", own_steps=True),  # counts validation batches
    KeyRule(r"(?P<name>.+)_step"),
    KeyRule(r"(?P<name>.+)_epoch", TRAIN_AVG),
)
_YOLO_RULE = KeyRule(r"metrics/(?P<name>(precision|recall|mAP|accuracy_top).*)", VAL)

JSON_LINES = Dialect("jsonl")
CSV = Dialect("csv")

# Told by their keys, in JSON lines or CSV. The first that matches is taken.
BY_KEYS = (
    Dialect(
        "wandb",
        marks=("_step", "_runtime|_timestamp"),
        step=("_step", "global_step", "trainer/global_step", "train/global_step"),
        rules=(*_LIGHTNING_RULES, EVALUATION),
        step_may_reset=False,
    ),
    Dialect(
        "llamafactory",
        marks=("current_steps", "total_steps", "percentage"),
        step=("current_steps", "global_step"),
        hidden=("percentage",),
        step_may_reset=False,
    ),
    Dialect(
        "detectron2",
        marks=("iteration", "total_loss|bbox/ap", "eta_seconds|data_time|bbox/ap"),
        time=(),
        step_time=("time",),
        counts_from_zero=True,
    ),
    Dialect(
        "mmcv",
        marks=("env_info|mode", "env_info|iter", "env_info|data_time|memory"),
        step=("iter",),
        time=(),
        step_time=("time",),
        first_epoch=1,
        counts_from_zero=False,
        rewrite=lambda: rewrites.mmcv,
    ),
    Dialect(
        "mmengine",
        marks=("step", "(train/)?data_time", "(train/)?time", ".*lr"),
        lacks=("timestamp", "split", "phase", "val_loss"),
        time=(),
        step_time=("time", "train/time"),
        first_epoch=1,
        counts_from_zero=False,
        step_may_reset=False,
        rewrite=rewrites.MMEngine,
    ),
    Dialect(
        "sb3",
        marks=("time/total_timesteps",),
        step=("time/total_timesteps",),
        elapsed=("time/time_elapsed",),
        hidden=("time/iterations",),
        counts_from_zero=False,
    ),
    Dialect(
        "ultralytics",
        marks=("epoch", "lr/pg0|x/lr0|lr/0"),
        time=(),
        elapsed=("time",),
        rules=(KeyRule(r"metrics/(?P<name>.+)", VAL),),
    ),
    Dialect("timm", marks=("epoch", "train_loss", "eval_top1"), first_epoch=0, counts_from_zero=True),
)
# These have only common keys, so each is taken in its own kind of file alone.
DETR = Dialect(
    "detr",
    marks=("epoch", "train_lr", "train_loss"),
    hidden=("n_parameters",),
    rules=(KeyRule(r".*coco_eval.*", absent=-1),),
)
LIGHTNING = Dialect(
    "lightning", rules=_LIGHTNING_RULES, first_epoch=0, counts_from_zero=True, step_may_reset=False
)
KERAS = Dialect("keras")

# Told by the shape of their files.
DLLOGGER = Dialect(
    "dllogger",
    step=("step",),
    rules=(KeyRule(rf"{rewrites.SUMMARY}/(?P<name>.+)", rewrites.SUMMARY, keeps_name=True),),
    rewrite=rewrites.Dllogger,
)
TRANSFORMERS = Dialect("transformers", step=("step",), counts_from_zero=False, step_may_reset=False)
ESPNET = Dialect(
    "espnet",
    step=("step",),
    time=("timestamp",),
    splits_in_keys=False,
    first_epoch=1,
    counts_from_zero=False,
)
TENSORBOARD = Dialect(
    "tensorboard",
    step=("global_step", "iter", "iteration"),  # an event has its own step, so these are only hidden
    epoch=("epoch", "train/epoch"),
    time=(),
    elapsed=(),
    total_steps=(),
    remaining=("eta_seconds",),
    hidden=("hp_metric",),
    rules=(*_LIGHTNING_RULES, _YOLO_RULE, EVALUATION),
    step_may_reset=False,
)
# In train/ and validation/. The run's steps are the epochs.
KERAS_EPOCH = KeyRule(r"epoch_(?P<name>.+)")
KERAS_EVENTS = replace(
    TENSORBOARD,
    rules=(KERAS_EPOCH, KeyRule(r"batch_.+|.+_vs_iterations", own_steps=True), *TENSORBOARD.rules),
)


def of_json_lines(keys: Iterable[str]) -> Dialect:
    known = set(map(canonical, keys))
    return next((dialect for dialect in (*BY_KEYS, DETR) if dialect.matches(known)), JSON_LINES)


def of_csv(header: list[str], folder: str) -> Dialect:
    known = list(map(canonical, header))
    if dialect := next((one for one in BY_KEYS if not one.rewrite and one.matches(known)), None):
        return dialect
    has_step = not set(known).isdisjoint((*CSV.step, *CSV.spare_step))
    if "step" in known and (
        folder.startswith("version_") or ("epoch" in known and _has_lightning_keys(known))
    ):
        return LIGHTNING
    if known[:1] == ["epoch"] and "loss" in known and known[1:] == sorted(known[1:]) and not has_step:
        return KERAS
    return CSV


def _has_lightning_keys(keys: list[str]) -> bool:
    return any(key.endswith(("loss_step", "loss_epoch")) or key.startswith("lr_adam") for key in keys)
