"""What counts as a run's latest, where several writers or trainings share its folder."""

import json
import os

import pytest

import tuimon
from tests.formats import events
from tests.formats.reading import lines, load_one, write
from tests.runs import START, rows, write_attempt
from tuimon.store.loader import Loader, load
from tuimon.store.options import Options


def train(folder, steps, **options):
    with tuimon.Writer(folder, **options) as writer:
        for step in steps:
            writer.log({"loss": 1, "val/loss": 1 / step}, step=step)


def evaluate(folder, split, step):
    with tuimon.Writer(folder, role="eval") as writer:
        writer.log({"loss": 9}, split=split, step=step)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_baseline_is_the_first_point_whenever_it_is_evaluated(is_first, tmp_path):
    jobs = [lambda: evaluate(tmp_path, "val", 0), lambda: train(tmp_path, [1, 2])]
    for job in jobs if is_first else reversed(jobs):
        job()
    assert load_one(tmp_path).series["val/loss"].value.tolist() == [9, 1, 0.5]


@pytest.mark.parametrize(("steps", "is_kept"), [([1, 2], False), ([4, 5], True)], ids=["fresh", "resumed"])
def test_a_test_result_lasts_as_long_as_its_model(steps, is_kept, tmp_path):
    write_attempt(tmp_path, {"train": rows([1, 2, 3], loss=float)})
    write_attempt(tmp_path, {"test": rows([3], start=START + 5, loss=float)}, folder="log-002", role="eval")
    write_attempt(tmp_path, {"train": rows(steps, start=START + 10, loss=float)}, folder="log-003")
    assert ("test/loss" in load_one(tmp_path).series) == is_kept


def test_an_evaluator_that_outlives_a_restart_keeps_its_newer_points(tmp_path):
    write_attempt(tmp_path, {"train": rows([1, 2, 3], loss=float)})
    results = rows([3], start=START + 5, loss=float) + rows([2], start=START + 20, loss=float)
    write_attempt(tmp_path, {"val": results}, folder="log-002", role="eval")
    write_attempt(tmp_path, {"train": rows([1, 2], start=START + 10, loss=float)}, folder="log-003")
    assert load_one(tmp_path).series["val/loss"].step.tolist() == [2]


def test_a_metric_that_only_another_rank_logs_is_shown(tmp_path):
    write_attempt(tmp_path, {"train": rows([1, 2], lr=float)})
    write_attempt(tmp_path, {"train": rows([1, 2], lr=lambda _: 7, loss=float)}, folder="log-001-rank1")
    series = load_one(tmp_path).series
    assert {key: metric.value[-1] for key, metric in series.items()} == {"train/lr": 2, "train/loss": 2}


def test_a_resume_on_a_node_with_a_slow_clock_is_no_double_launch(tmp_path):
    write_attempt(tmp_path, {"train": rows(range(1, 401), loss=float)}, host="a")
    resumed = rows(range(391, 800), start=START - 60, loss=float)
    write_attempt(tmp_path, {"train": resumed}, folder="log-002", host="b", resume_step=390)
    assert load_one(tmp_path).attempt_count == 2


def test_each_attempt_keeps_its_ending(tmp_path):
    write_attempt(tmp_path, {"train": rows([1, 2], loss=float)}, end="failed")
    write_attempt(tmp_path, {"train": rows([3], start=START + 9, loss=float)}, folder="log-002")
    assert [attempt.ending.state for attempt in load_one(tmp_path).attempts] == ["failed", "finished"]


@pytest.mark.parametrize(("first_loss", "step"), [(5, 10), (1, 30)], ids=["another", "the same"])
def test_a_newer_checkpoint_wins_over_a_further_one_of_another_training(first_loss, step, tmp_path):
    def state(last, loss):
        history = [{"step": at, "loss": loss / at} for at in range(10, last + 1, 10)]
        return json.dumps({"global_step": last, "log_history": history})

    old, new = "checkpoint-30/trainer_state.json", "checkpoint-10/trainer_state.json"
    write(tmp_path, {old: state(30, 1), new: state(10, first_loss)})
    os.utime(tmp_path / old, (START, START))
    assert load_one(tmp_path).step == step


def table(name, steps):
    return f"epoch,{name}\n" + "".join(f"{step},{1 / step}\n" for step in steps)


@pytest.mark.parametrize(
    ("name", "steps", "runs"), [("acc", range(1, 7), 1), ("acc", range(1, 30), 2), ("loss", range(1, 7), 2)]
)
def test_files_are_one_run_if_they_share_their_steps_and_no_metric(name, steps, runs, tmp_path):
    write(tmp_path, {"first.csv": table("loss", range(1, 7)), "second.csv": table(name, steps)})
    assert len(load([str(tmp_path)])) == runs


def test_an_empty_event_file_gives_way_until_it_has_a_point(tmp_path):
    name = "events.out.tfevents.1.h"
    write(tmp_path, {name: events.event_file(), "metrics.csv": table("loss", [1, 2])})
    with Loader([str(tmp_path)], Options()) as loader:
        assert [run.format for run in loader.catch_up().runs] == ["keras"]
        write(tmp_path, {name: events.event_file(events.scalar("loss", 1, 1, START))})
        assert [run.format for run in loader.catch_up().runs] == ["tensorboard"]


def test_a_total_that_the_run_has_left_far_behind_is_no_total(tmp_path):
    log = lines(*({"step": step, "loss": 1} for step in range(100, 1600, 100)))
    assert load_one(write(tmp_path, {"log.jsonl": log, "config.yaml": "max_steps: 200"})).total_steps is None


def test_a_folder_name_that_is_not_utf8_is_spelt_out(tmp_path):
    write(tmp_path, {os.fsdecode(b"caf\xe9/log.csv"): table("loss", [1, 2])})
    assert load_one(tmp_path).name == r"caf\xe9"


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (Options(step_key="tokens"), "--step-key does not apply"),
        (Options(pattern="(?P<loss>.)"), "--pattern does not apply"),
        (Options(lower=("brier",)), "no metric matches --lower brier"),
        (Options(total_steps=1), "has passed --total-steps 1"),
    ],
)
def test_an_option_that_cannot_apply_gives_a_warning(options, warning, tmp_path):
    train(tmp_path, [1, 2])
    with Loader([str(tmp_path)], options) as loader:
        (found,) = loader.catch_up().runs[0].warnings
    assert warning in found


def test_the_user_says_which_way_is_better(tmp_path):
    train(tmp_path, [1, 2])
    with Loader([str(tmp_path)], Options(higher=("val/*",))) as loader:
        series = loader.catch_up().runs[0].series
    assert [metric.direction for metric in series.values()] == [None, "max"]
