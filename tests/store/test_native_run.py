import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runs import START, append, rows, write_attempt
from tuimon.formats.items import Batch
from tuimon.store.loader import Loader, load
from tuimon.store.options import Options
from tuimon.store.tables import table


def attempt(run, number, steps, **options):
    """Each point's value is the number of its attempt."""
    logged = rows(steps, start=START + 1000 * number, loss=lambda step: number)
    splits = {"train": logged, "val": [row for row in logged if row["step"] % 5 == 0]}
    return write_attempt(run, splits, folder=f"log-{number:03}", **options)


def points(series):
    return list(zip(series.step.tolist(), series.value.tolist(), strict=True))


def test_an_attempt_supersedes_earlier_ones_from_its_first_step_in_every_split(tmp_path):
    attempt(tmp_path, 1, range(1, 21))
    [run] = load([str(attempt(tmp_path, 2, range(8, 13)))])
    assert points(run.series["train/loss"]) == [(step, 1 if step < 8 else 2) for step in range(1, 13)]
    assert points(run.series["val/loss"]) == [(5, 1), (10, 2)]
    assert (run.step, [len(one.series["train/loss"]) for one in run.attempts]) == (12, [20, 5])


def test_a_start_that_logged_nothing_supersedes_nothing_but_sets_the_state(tmp_path):
    attempt(tmp_path, 1, range(1, 21))
    [run] = load([str(write_attempt(tmp_path, {}, folder="log-002", end="failed"))])
    assert (len(run.series["train/loss"]), len(run.attempts), run.vitals.end_state) == (20, 1, "failed")


def test_an_evaluator_only_adds_points(tmp_path):
    attempt(tmp_path, 1, range(1, 11), end="stopped")
    write_attempt(tmp_path, {"test": [{"step": 5, "acc": 0.5}]}, folder="log-002", role="eval", end="failed")
    [run] = load([str(tmp_path)])
    assert (run.step, run.vitals.end_state, points(run.series["test/acc"])) == (10, "stopped", [(5, 0.5)])


def test_attempts_that_overlap_in_time_are_two_runs_with_a_warning(tmp_path):
    for folder in ("log-001", "log-002"):
        write_attempt(tmp_path, {"train": rows(range(1, 9), loss=float)}, folder=folder)
    runs = load([str(tmp_path)])
    assert [len(run.series["train/loss"]) for run in runs] == [8, 8]
    assert all("at the same time" in run.warnings[0] for run in runs)


def test_inside_a_folder_steps_may_repeat_and_fall(tmp_path):
    [run] = load([str(attempt(tmp_path, 1, [1, 2, 3, 3, 1, 2]))])
    assert (run.series["train/loss"].step.tolist(), run.step, len(run.attempts)) == ([1, 2, 3, 3, 1, 2], 3, 1)


def test_rows_that_begin_at_step_0_have_done_one_more(tmp_path):
    [run] = load([str(attempt(tmp_path, 1, range(10)))])
    assert run.step == 10


def test_media_of_a_superseded_step_are_left_out(tmp_path):
    texts = [{"event": "text", "split": "train", "name": "t", "step": step, "text": ""} for step in (2, 9)]
    attempt(tmp_path, 1, range(1, 11), records=texts)
    [run] = load([str(attempt(tmp_path, 2, range(5, 8)))])
    assert [media.pointer.step for media in run.media] == [2]


def test_a_snapshot_does_not_change_as_the_run_grows(tmp_path):
    attempt(tmp_path, 1, range(1, 9))
    attempt(tmp_path, 2, range(5, 7), end=None)
    with Loader([str(tmp_path)], Options()) as loader:
        [before] = loader.catch_up().runs
        append(tmp_path / "log-002/train.jsonl", rows(range(7, 900), start=START + 2000, loss=float))
        [after] = loader.catch_up().runs
    assert before.series["train/loss"].step.tolist() == list(range(1, 7))
    assert after.series["train/loss"].step.tolist() == list(range(1, 900))


def test_a_run_of_a_newer_format_leaves_the_others_readable(tmp_path):
    attempt(tmp_path / "good", 1, range(1, 4))
    attempt(tmp_path / "newer", 1, range(1, 4), format=2)
    with Loader([str(tmp_path)], Options()) as loader:
        snapshot = loader.catch_up()
    assert [run.name for run in snapshot.runs if run.series] == ["good"]
    assert "upgrade" in snapshot.problems[0].text.lower()


def test_metrics_past_the_limit_are_left_out_with_a_warning(tmp_path):
    row = {"step": 1} | {f"m{number}": 1 for number in range(table.MAX_METRICS + 5)}
    [run] = load([str(write_attempt(tmp_path, {"train": [row]}))])
    assert len(run.series) == table.MAX_METRICS
    assert "more than 20,000 metrics" in run.warnings[0]


@given(st.lists(st.sets(st.sampled_from("abcd"), min_size=1), min_size=1))
def test_metrics_that_come_and_go_each_keep_their_own_points(keys_of_rows):
    held = table.PointTable()
    for step, keys in enumerate(keys_of_rows):
        held.extend(
            [Batch("train", np.array([float(step)]), {key: np.array([step + 0.5]) for key in sorted(keys)})]
        )
    for name, series in held.series()["train"].items():
        assert points(series) == [
            (step, step + 0.5) for step, keys in enumerate(keys_of_rows) if name in keys
        ]


@pytest.mark.parametrize(("rows_done", "expected"), [(25, (2, 5)), (30, (2, 10)), (33, (3, 3))])
def test_the_train_pass_keeps_up_with_rows_that_are_newer_than_the_heartbeat(rows_done, expected, tmp_path):
    attempt(tmp_path, 1, range(1, rows_done + 1), end=None, steps_per_epoch=10)
    under_way = {"split": "train", "epoch": 2, "done": 5, "total": 10}
    append(tmp_path / "log-001/live.json", [{"step": 25, "passes": [under_way]}])
    [run] = load([str(tmp_path)])
    assert [(one.epoch, one.done) for one in run.passes] == [expected]


def test_an_evaluation_that_was_cut_short_is_marked(tmp_path):
    attempt(tmp_path, 1, range(1, 16))
    (run,) = load([str(tmp_path)])
    row = {"split": "val", "step": 10, "timestamp": run.series["val/loss"].time[1]}
    append(tmp_path / "log-001/run.jsonl", [{"event": "left_early", "batches": 1, **row}])
    (run,) = load([str(tmp_path)])
    assert (run.series["val/loss"].partial, run.series["train/loss"].partial) == ((1,), ())
