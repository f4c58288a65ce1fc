import numpy as np
import pytest

from tuimon.analysis.metrics.importance import (
    Importance,
    headline,
    importance,
    importance_of,
    main_metric,
    ranking,
)
from tuimon.model.run import Run
from tuimon.model.series import Series

NOISY = np.sin(np.arange(20.0)) + 2


def series_of(key, values=NOISY):
    return Series.of(*key.split("/", 1), np.arange(len(values), dtype=float), np.array(values, float))


def logged(keys):
    return {key: series_of(key) for key in keys.split()}


@pytest.mark.parametrize(
    ("keys", "first"),
    [
        ("train/loss train/reward_std train/rewards/format train/reward train/kl", "train/reward"),
        ("train/episode_reward_max train/episode_reward_mean train/loss", "train/episode_reward_mean"),
        ("train/value_loss train/time/fps train/rollout/ep_rew_mean", "train/rollout/ep_rew_mean"),
        ("train/box_loss val/precision(B) val/mAP50(B) val/mAP50-95(B)", "val/mAP50-95(B)"),
        ("train/loss test/coco_eval_bbox/1 test/coco_eval_bbox/0", "test/coco_eval_bbox/0"),
        ("train/lr train/loss_cls train/accuracy train/total_loss", "train/total_loss"),
        ("train/rewards/chosen train/rewards/margins train/loss", "train/loss"),
    ],
)
def test_the_metric_that_a_run_is_judged_by_comes_first(keys, first):
    assert next(iter(ranking(logged(keys)))) == first


def test_the_main_metric_is_an_evaluation_where_there_is_one():
    assert main_metric(Run("a", "a", series=logged("train/loss val/acc val/loss"))).key == "val/loss"


@pytest.mark.parametrize("name", ["samples_per_second", "tok/s", "step_time", "max mem", "Data", "wall"])
def test_timings_and_throughput_are_housekeeping(name):
    assert importance(name) == Importance.HOUSEKEEPING


@pytest.mark.parametrize(
    ("key", "values", "kind"),
    [
        ("train/seen", range(0, 640, 32), Importance.COUNTER),
        ("train/weight_norm", np.linspace(1.5, 2.7, 20), Importance.OTHER),
        ("train/beta", [0.9] * 20, Importance.CONSTANT),
        ("train/loss", [2.3] * 20, Importance.LOSS),
        ("train/lr", np.linspace(0, 1e-3, 20), Importance.SCHEDULE),
    ],
)
def test_values_tell_counters_and_constants(key, values, kind):
    assert importance_of(series_of(key, values)) == kind


@pytest.mark.parametrize(
    ("keys", "quoted"),
    [
        ("train/lr train/loss train_avg/loss val/loss", ["train/loss", "val/loss"]),
        ("train/lr train_avg/loss val/loss", ["train_avg/loss", "val/loss"]),
    ],
)
def test_the_mean_of_an_epoch_is_quoted_only_where_the_steps_have_no_loss(keys, quoted):
    run = Run("a", "a", "a", series=logged(keys))
    assert [series.key for series in headline(run, 2)] == quoted
