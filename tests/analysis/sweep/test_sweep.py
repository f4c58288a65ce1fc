import math
from dataclasses import replace

import numpy as np
import pytest

from tests.sweeps import run_of
from tuimon.analysis.sweep.behind import behind
from tuimon.analysis.sweep.comparison import shared_metric
from tuimon.analysis.sweep.conditions import parse
from tuimon.analysis.sweep.groups import grouped
from tuimon.analysis.sweep.values import curve_of
from tuimon.model.series import Series


def seed_groups(**configs):
    runs = [run_of(name, {}, **config) for name, config in configs.items()]
    return {group.name: [run.name for run in group.runs] for group in grouped(runs, seeds=True)}


def test_seeds_are_grouped_whatever_the_runs_and_their_folders_are_called():
    assert seed_groups(
        a={"lr": 1, "seed": 1, "output_dir": "x/a"},
        b={"lr": 2, "seed": 1, "output_dir": "x/b"},
        c={"lr": 1.0, "seed": 2, "output_dir": "x/c"},
    ) == {"lr=1": ["a", "c"], "lr=2": ["b"]}


def sweep_with(key, form):
    """Two rates with two seeds each, and one more setting that is spelled from both."""
    return {
        f"lr{lr}_s{seed}": {"lr": lr, "seed": seed, key: form.format(lr=lr, seed=seed)}
        for lr in (1, 2)
        for seed in (3, 4)
    }


@pytest.mark.parametrize(
    ("key", "form"),
    [
        ("device", "cuda:{seed}"),
        ("trainer.gpu", "{seed}"),
        ("out", "results/{lr}/{seed}"),
        ("save", "models/lr{lr}-seed{seed}.pt"),
        ("exp", "lr{lr}_s{seed}"),
    ],
)
def test_seeds_are_grouped_whichever_gpu_they_ran_on_and_wherever_they_were_saved(key, form):
    groups = seed_groups(**sweep_with(key, form))
    assert groups == {"lr=1": ["lr1_s3", "lr1_s4"], "lr=2": ["lr2_s3", "lr2_s4"]}


@pytest.mark.parametrize(
    ("key", "form"),
    [("gpus", "{seed}"), ("batch_per_gpu", "{seed}"), ("gpu", "A{seed}0"), ("model", "org/net-{lr}{seed}b")],
)
def test_a_count_of_gpus_their_kind_and_a_model_are_settings(key, form):
    assert len(seed_groups(**sweep_with(key, form))) == 4


def test_runs_with_one_and_the_same_seed_are_not_its_repeats():
    assert seed_groups(old={"seed": 42}, new={"seed": 42}) == {"old": ["old"], "new": ["new"]}


def test_a_seed_that_was_run_twice_stays_in_its_group():
    assert seed_groups(a={"seed": 1}, b={"seed": 2}, c={"seed": 2}) == {"all seeds": ["a", "b", "c"]}


@pytest.mark.parametrize("has_config", [False, True])
def test_names_tell_the_experiments_where_configs_do_not(has_config):
    configs = {f"{name}_seed{seed}": {"seed": seed} if has_config else {} for name in "ab" for seed in (1, 2)}
    assert seed_groups(**configs) == {"a": ["a_seed1", "a_seed2"], "b": ["b_seed1", "b_seed2"]}


def test_a_train_metric_is_the_median_of_what_came_before_the_point():
    points = dict.fromkeys(range(1, 100), 2.0) | {100: 50.0} | dict.fromkeys(range(101, 200), 0.0)
    assert curve_of(run_of("a", {"train/loss": points}), "train/loss").at(100) == 2


@pytest.mark.parametrize(("steps_an_epoch", "value"), [(1, 1), (2, 1), (50, 5)])
def test_a_tracker_that_is_called_once_an_epoch_is_read_at_its_last_row(steps_an_epoch, value):
    epoch = np.arange(9.0)
    series = Series.of("train", "loss", epoch * steps_an_epoch, 9 - epoch, epoch=epoch)
    run = replace(run_of("a", {}), series={series.key: series})
    assert curve_of(run, series.key).read("last") == value


def test_an_evaluation_is_the_last_up_to_the_point():
    curve = curve_of(run_of("a", {"val/loss": {100: 3, 200: 1, 300: 2}}), "val/loss")
    assert [curve.read(at) for at in (99, 100, 299, "last", "best")] == [None, 3, 1, 2, 1]


def test_unlike_runs_share_no_metric():
    runs = [run_of(key, {key: {1: 1, 2: 2}}) for key in ("val/loss", "train/reward", "val/mAP")]
    assert shared_metric(runs) is None
    assert shared_metric([runs[0], replace(runs[0]), runs[1]]) == "val/loss"


def falling(name, floor, steps=1000, metric="val/loss", sign=1, **config):
    return run_of(
        name, {metric: {step: sign * (floor + 100 / step) for step in range(50, steps + 1, 50)}}, **config
    )


def lagging(runs, metric="val/loss"):
    return {run.name for run in behind(runs, runs, metric)}


def test_a_run_is_behind_if_the_others_were_better_at_half_its_step():
    assert lagging([falling("a", 1), falling("b", 1.01), falling("c", 2, steps=400)]) == {"c"}


def test_a_low_reward_is_behind():
    runs = [falling(name, floor, metric="val/reward", sign=-1) for name, floor in {"a": 1, "b": 3}.items()]
    assert lagging(runs, "val/reward") == {"b"}


@pytest.mark.parametrize(
    "other",
    [
        falling("younger", 1, steps=150),
        falling("close", 1.05),
        falling("another script", 5, depth=3),
        falling("nan", math.nan),
    ],
    ids=lambda run: run.name,
)
def test_what_is_not_behind(other):
    assert not lagging([falling("a", 1), falling("b", 1), other])


def test_a_run_that_has_ended_is_not_behind():
    runs = [falling("a", 1), falling("b", 1), falling("c", 5)]
    assert not behind(runs, runs[:2], "val/loss")


@pytest.mark.parametrize(
    ("text", "value", "holds"),
    [
        ("lr>1e-3", 0.01, True),
        ("lr > 1e-3", 0.001, False),
        ("lr>=1e-3", "1e-3", True),
        ("lr=1e-3", 0.001, True),
        ("lr!=0.1", 0.1, False),
        ("step<5k", 4999, True),
        ("step<5,000", 5000, False),
        ("loss<2", math.nan, False),
        ("loss<2", None, False),
        ("optim=Adam", "adam", True),
        ("optim<2", "adam", False),
    ],
)
def test_conditions(text, value, holds):
    words, [condition] = parse(f"resnet {text}")
    assert words == ["resnet"]
    assert condition.holds(value) is holds
