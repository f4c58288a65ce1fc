"""Files that hold several models, reruns or restarts, and names that are easily cut short."""

import pytest

from tests.formats.console.printing import printed
from tests.formats.reading import write
from tuimon.store.loader import load


def runs_in(folder, text):
    """Each run's curves, by their values."""
    runs = load([str(write(folder, {"a.out": text}))])
    return [{name: series.value.tolist() for name, series in run.series.items()} for run in runs]


@pytest.mark.parametrize(
    ("name", "curve"),
    [("cv_agg's auc", "val/auc"), ("cv_agg's valid auc", "val/auc"), ("cv_agg's train auc", "train/auc")],
)
def test_the_mean_of_folds_is_validation_unless_it_says_otherwise(name, curve):
    found = printed("".join(f"[{n}0]\t{name}: 0.{n}1 + 0.002\n" for n in (1, 2, 3)))
    assert list(found.points) == [curve]
    assert found[curve] == [(10, 0.11), (20, 0.21), (30, 0.31)]


def test_boosters_that_stop_early_with_no_word_are_runs_of_their_own(tmp_path):
    text = "".join(
        f"[{n}]\ttrain-rmse:{9 / n:.2f}\teval-rmse:{last}.{n}\n"
        for last in (5, 3, 4)
        for n in range(1, last + 1)
    )
    assert [run["val/rmse"][-1] for run in runs_in(tmp_path, text)] == [5.5, 3.3, 4.4]


def test_a_booster_that_crashed_and_was_started_again_has_not_finished(tmp_path):
    rounds = [f"[{n}]\teval-rmse:{9 / n:.2f}\n" for n in range(1, 9)]
    crash = 'Traceback (most recent call last):\n  File "fit.py", line 3, in <module>\nKeyError: 7\n'
    text = "".join([*rounds[:5], crash, *rounds[:7], *rounds])
    runs = load([str(write(tmp_path, {"a.out": text}))])
    assert [run.vitals.end_state for run in runs] == ["failed", "finished", None]


def batches(epoch, total, last=None):
    counts = range(10, (last or total) + 1, 10)
    return "".join(f"Epoch: [{epoch}] [{n}/{total}] loss: {epoch}.{n:03} ({epoch}.5)\n" for n in counts)


@pytest.mark.parametrize(
    ("text", "last_step"),
    [
        (batches(1, 200, 30) + batches(1, 50, 20), 20),
        (batches(1, 200, 90) + batches(1, 50) + batches(2, 50), 100),
        (batches(1, 200) + batches(1, 50) + batches(2, 50), 100),
    ],
    ids=["just begun", "after a cut epoch", "after a whole epoch"],
)
def test_a_restart_with_a_larger_batch_is_no_evaluation(tmp_path, text, last_step):
    (run,) = load([str(write(tmp_path, {"a.out": text}))])
    assert list(run.series) == ["train/loss"]
    assert run.series["train/loss"].step.tolist() == list(range(10, last_step + 1, 10))


def test_a_short_pass_after_a_whole_epoch_is_still_an_evaluation():
    assert printed(batches(1, 200) + batches(1, 50))["val/loss"] == [(200, 1.5)]


def test_each_rerun_with_one_seed_keeps_its_validation(tmp_path):
    training = "".join(f"iteration {n}/9 | loss: {3 / n:.3f}\n" for n in range(1, 10))
    text = (training + "validation loss at iteration 9 | loss: 0.75\n" * 2) * 3
    assert [run["val/loss"] for run in runs_in(tmp_path, text)] == [[0.75]] * 3


def test_a_model_whose_first_heading_is_lost_keeps_its_first_epoch(tmp_path):
    text = "".join(
        f"Epoch {n}/5\n" * (n > 1) + f"9/9 - 4s - loss: {model}.{n}\n"
        for model in (1, 2)
        for n in range(1, 6)
    )
    assert [run["train_avg/loss"] for run in runs_in(tmp_path, text)] == [
        [1.1, 1.2, 1.3, 1.4, 1.5],
        [2.1, 2.2, 2.3, 2.4, 2.5],
    ]


@pytest.mark.parametrize(
    ("line", "values", "is_curve"),
    [
        ("RMSE: {}.5", (9, 8, 7), False),
        ("RMSE: {}.5", (5, 9, 2, 7, 3, 8, 4), False),
        ("accuracy: 0.{}5", (5, 9, 2, 7, 3, 8, 4), False),
        ("RMSE: {}.5", (9, 7, 8, 5, 4, 2, 3), True),
        ("RMSE: {}.5\nEpoch {}", (1, 2, 3), True),
        ("accuracy: 0.{}5", (5, 9, 2) * 20, True),
        ("loss: {}.5", (5, 9, 2), True),
        ("reward: {}.5", (5, 9, 2), True),
    ],
)
def test_results_with_no_counter_are_a_curve_only_if_they_go_somewhere(line, values, is_curve):
    assert bool(printed("".join(line.format(n, n) + "\n" for n in values)).points) == is_curve


def test_a_counter_within_a_sentence_leaves_the_value_to_its_measure():
    line = "Epoch {0} loss 0.{0}\nAccuracy at epoch {0} of the network on the 500 test images: {0}.5%\n"
    assert printed("".join(map(line.format, (1, 2, 3))))["val/Accuracy"] == [(1, 1.5), (2, 2.5), (3, 3.5)]


def test_a_threshold_is_part_of_a_name():
    found = printed("".join(f"Epoch(val) [{n}]  AP: 0.{n}1  AP .5: 0.{n}2  AP .75: 0.{n}3\n" for n in (1, 2)))
    assert found["val/AP .5"] == [(1, 0.12), (2, 0.22)]
    assert found["val/AP .75"] == [(1, 0.13), (2, 0.23)]
