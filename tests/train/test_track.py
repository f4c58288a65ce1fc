import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import tuimon
from tests.runs import eventually
from tests.train.runs import events, live, points, rows
from tuimon.train import writer as writer_module
from tuimon.train.passes import loops
from tuimon.train.recording import recorder


@pytest.fixture
def spend(monkeypatch):
    """Moves the only clock that the writer times with."""
    now = [0.0]
    for module in (loops, recorder, writer_module):
        monkeypatch.setattr(module, "perf_counter", lambda: now[0])

    def spend(seconds):
        now[0] += seconds

    return spend


def totals(run):
    return [record.get("total_steps") for record in events(run, "start") + events(run, "total")]


def test_a_train_pass_gives_a_row_a_step_and_its_weighted_means(writer, run):
    for loss, size in writer.track([(1.0, 3), (5.0, 1)], epoch=4):
        writer.log({"loss": loss}, weight=size)
        writer.log({"lr": 0.1})
    assert [(row["step"], row["epoch"], row["loss"], row["lr"]) for row in rows(run)] == [
        (1, 4, 1.0, 0.1),
        (2, 4, 5.0, 0.1),
    ]
    assert points(run, "loss", "train_avg") == [(2, 2.0)]


def test_accumulated_batches_make_one_step_and_a_short_last_step_counts(run):
    with tuimon.Writer(run, epochs=2) as writer:
        for loss in writer.track([1, 4, 2, math.nan, 7], accumulate=2):
            writer.log({"loss": loss}, weight=2 if loss == 4 else 1)
    assert points(run, "loss") == [(1, 3), (2, "NaN"), (3, 7)]
    assert points(run, "loss", "train_avg") == [(3, 3.6)]
    assert points(run, "loss/nonfinite", "train_avg") == [(3, 1)]
    assert totals(run) == [6]


def test_a_pass_with_no_finite_value_is_still_an_evaluation(writer, run):
    for _ in writer.track(range(2), "val"):
        writer.log({"loss": math.inf})
    assert (rows(run, "val")[0]["loss"], rows(run, "val")[0]["loss/nonfinite"]) == ("NaN", 2)
    assert len(writer.history("val/loss")) == 1


def test_steps_go_on_while_nothing_is_logged(writer, run):
    for index in writer.track(range(6)):
        if index % 3 == 2:
            writer.log({"loss": index})
    assert points(run, "loss") == [(3, 2), (6, 5)]
    assert len(points(run, "step_time")) == 6


def test_the_scripts_own_steps_are_kept_inside_a_pass(writer, run):
    for step in writer.track(range(3)):
        writer.log({"loss": 1}, step=step)
    assert [row["step"] for row in rows(run)] == [0, 1, 2]


def test_the_total_is_learned_from_the_first_pass_of_unknown_length(run):
    with tuimon.Writer(run, epochs=4) as writer:
        for _ in writer.track(iter(range(5)), accumulate=2):
            writer.log({"loss": 1})
    assert totals(run) == [None, 12]
    assert writer.step == 3


def test_the_total_follows_epochs_of_changing_length(run):
    with tuimon.Writer(run, epochs=3) as writer:
        for length in (10, 4, 6):
            list(writer.track(range(length)))
    assert totals(run) == [30, 18, 20]


def test_a_given_total_wins(run):
    with tuimon.Writer(run, total_steps=7, epochs=3) as writer:
        list(writer.track(range(5)))
    assert totals(run) == [7]


@pytest.mark.parametrize("wrap", [iter, enumerate, lambda batches: batches])
def test_break_ends_the_pass_with_what_it_has(writer, run, wrap):
    kept = writer.track(itertools.count(), "val")
    values = iter([1, 3])
    for _ in wrap(kept):
        writer.log({"loss": (value := next(values))})
        if value == 3:
            break
    assert writer.history("val/loss")[0].value == 2
    writer.log({"loss": 0})
    assert points(run, "loss") == [(1, 0)]


def test_a_break_before_any_work_adds_no_step(writer, run):
    for _ in writer.track(range(9)):
        if writer.step == 2:
            break
        writer.log({"loss": 1})
    assert [row["step"] for row in rows(run)] == [1, 2]


def test_an_exception_keeps_the_step_in_hand(run):
    def train():
        with tuimon.Writer(run) as writer:
            for divisor in writer.track([1, 0]):
                writer.log({"divisor": divisor})
                writer.log({"loss": 1 / divisor})

    with pytest.raises(ZeroDivisionError):
        train()
    assert points(run, "divisor") == [(1, 1), (2, 0)]


def test_a_pass_that_was_taken_by_hand_ends_with_the_next_or_with_the_run(writer, run):
    first, second = writer.track(range(9)), writer.track(range(9))
    for batches in (first, first, second):
        writer.log({"loss": next(batches)})
    writer.close()
    assert points(run, "loss", "train_avg") == [(2, 0.5), (3, 0)]


def test_an_empty_pass_writes_no_row(writer, run):
    assert list(writer.track([], "val")) == []
    assert not (run / "log-001" / "val.jsonl").exists()


def test_validation_inside_a_train_pass_has_its_own_means_and_clock(spend, writer, run):
    def loader(count):
        for index in range(count):
            spend(1)
            yield index

    for index in writer.track(loader(3), epoch=1):
        spend(2)
        writer.log({"loss": 1})
        if index == 1:
            for _ in writer.track(loader(10), "val"):
                writer.log({"loss": 5})
    assert [(row["loss"], row["data_time"], row["step_time"]) for row in rows(run)] == [(1, 1, 3)] * 3
    [val] = rows(run, "val")
    assert (val["step"], val["epoch"], val["loss"], val["epoch_time"]) == (2, 1, 5, 10)
    assert points(run, "epoch_time", "train_avg") == [(3, 9)]


def test_a_pass_in_another_thread_does_not_take_the_main_threads_rows(writer, run):
    batches = writer.track([1, 3], "val")
    with ThreadPoolExecutor(1) as evaluator:
        evaluator.submit(lambda: writer.log({"loss": next(batches)})).result()
        writer.log({"loss": 10})
        for _ in writer.track([0]):
            writer.log({"loss": 20})
        evaluator.submit(lambda: [writer.log({"loss": loss}) for loss in batches]).result()
    assert points(run, "loss") == [(1, 10), (2, 20)]
    assert points(run, "loss", "val") == [(2, 2)]


def test_timers_add_up_and_counts_become_rates(spend, writer, run):
    for seconds in writer.track([1, 1, 3, 5], accumulate=2):
        with writer.timer("forward"):
            spend(seconds)
        writer.count(frames=20)
    assert points(run, "forward") == [(1, 2), (2, 8)]
    assert points(run, "frames/s") == [(1, 20), (2, 5)]
    [means] = rows(run, "train_avg")
    assert (means["forward"], means["frames/s"]) == (5, 8)


def test_timers_and_counts_outside_a_pass_neither_advance_nor_begin_the_run(spend, writer, run):
    with writer.timer("set_up"):
        spend(4)
    writer.count(frames=8)
    writer.log({"loss": 1}, step=50)
    spend(2)
    writer.count(frames=6)
    writer.close()
    assert points(run, "set_up") == [(50, 4)]
    assert points(run, "frames/s") == [(50, 2), (50, 3)]
    assert writer.step == 50


@pytest.mark.parametrize("steps", [[None] * 4, [0, 10, 20, 30]])
def test_timings_outside_a_pass_join_the_row_that_they_come_before_around_or_after(writer, run, steps):
    for step in steps:
        with writer.timer("before"):
            writer.count(early=1)
        with writer.timer("around"):
            writer.log({"loss": 1}, step=step)
        writer.count(late=1)
    for name in ("loss", "before", "early/s", "around", "late/s"):
        assert [step for step, _ in points(run, name)] == ([1, 2, 3, 4] if step is None else steps), name


@pytest.mark.parametrize("length", [10, 4])
def test_a_resumed_loader_may_give_the_whole_length_or_the_rest(run, length):
    class Loader:
        def __len__(self):
            return length

        def __iter__(self):
            return iter(range(6, 10))

    with tuimon.Writer(run, epochs=2, resume=6) as writer:
        batches = writer.track(Loader(), start=6)
        assert len(batches) == 4
        list(batches)
    assert totals(run) == [20]
    assert [row["step"] for row in rows(run)] == [7, 8, 9, 10]


def test_the_heartbeat_shows_the_passes_under_way(writer, run):
    for _ in writer.track(range(4), epoch=2):
        writer.log({"loss": 1})
        for index in writer.track(range(3), "val"):
            writer.log({"loss": index, "bad": math.nan})
            if index == 2:
                eventually(lambda: [one["done"] for one in live(run).get("passes", [])] == [0, 2])
                beat = eventually(lambda: live(run)["passes"][1]["means"]["loss"] == 1 and live(run))
        break
    train, val = beat["passes"]
    assert (train["split"], train["epoch"], train["total"], beat["step"]) == ("train", 2, 4, 1)
    assert (val["split"], val["total"], val["means"]["bad"]) == ("val", 3, "NaN")
    assert beat["batch_timestamp"] <= beat["timestamp"]
