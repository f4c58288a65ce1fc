"""The logs that researchers write by hand, each in its own way."""

import time

import pytest

from tests.formats.reading import lines, load_one, parse, read, write
from tuimon.analysis.health.assessment import Assessor
from tuimon.formats.registry import detect


def times(found):
    return [point[2] for point in found.points["train/loss"]]


@pytest.mark.parametrize("key", ["wall_time_sec", "Time (s)", "elapsed_s", "elapsed_seconds", "wall"])
def test_a_clock_may_name_its_unit(key):
    found = read("log.csv", f"step,loss,{key}\n1,3,2\n2,2,4\n3,1,6\n")
    assert (list(found.points), times(found)) == (["train/loss"], [2, 4, 6])


@pytest.mark.parametrize("key", ["time", "elapsed", "Time (s)"])
@pytest.mark.parametrize(
    ("cells", "clock"),
    [((32, 30, 31), [0, 30, 61]), (("00:32", "00:30", "00:31"), [0, 30, 61]), ((32, 62, 93), [32, 62, 93])],
)
def test_an_epochs_own_time_is_told_from_the_time_since_the_start(key, cells, clock):
    rows = "".join(f"{epoch},1,{cell}\n" for epoch, cell in enumerate(cells))
    assert times(read("log.csv", f"epoch,loss,{key}\n{rows}")) == clock


def test_a_date_may_have_slashes():
    assert times(read("log.csv", "timestamp,step,loss\n2024/05/01 10:00:00+00:00,1,2\n")) == [1714557600]


@pytest.mark.parametrize("key", ["Epoch", "step"])
def test_a_count_out_of_a_total_gives_both(key, tmp_path):
    run = load_one(write(tmp_path, {"log.csv": f"{key},loss\n5/20,2\n10/20,1\n"}))
    assert (run.series["train/loss"].step.tolist(), run.total_steps, len(run.series)) == ([5, 10], 20, 1)


@pytest.mark.parametrize(
    ("key", "mark", "split"),
    [
        ("kind", "val", "val"),
        ("type", "eval_step", "val"),
        ("event", "validation_epoch_end", "val"),
        ("event", "epoch_end", "train_avg"),
        ("phase", "val_ood", "val_ood"),
    ],
)
def test_a_rows_mark_keeps_it_out_of_the_train_rows(key, mark, split):
    rows = [{key: "train_step", "loss": 1}, {key: mark, "loss": 2}]
    found = read("log.jsonl", lines(*({"step": 5, "epoch": 0, **row} for row in rows)))
    assert {name: found[name] for name in found.points} == {"train/loss": [(5, 1)], f"{split}/loss": [(5, 2)]}


def test_short_and_averaged_spellings_name_their_splits():
    found = read("log.jsonl", lines({"epoch": 1, "trn_loss": 1, "avg_val_loss": 2, "avg_val": 3}))
    assert sorted(found.points) == ["train/avg_val", "train/loss", "val/loss"]


def test_two_letters_name_a_split_only_for_a_loss_or_an_accuracy():
    found = read("log.jsonl", lines({"epoch": 1, "loss_tr": 1, "va_acc": 2, "bleu_te": 3}))
    assert sorted(found.points) == ["train/bleu_te", "train/loss", "val/acc"]


def test_a_total_that_grows_with_each_row_is_a_counter(tmp_path):
    rows = [{"total_steps": 200 * n, "reward": n} for n in range(1, 5)]
    run = load_one(write(tmp_path, {"log.jsonl": lines(*rows)}))
    assert (run.step, run.total_steps) == (800, None)


def test_the_number_of_updates_is_the_step_beside_a_fractional_count():
    row = {"epoch": 1, "update": 1.25, "num_updates": "100", "loss": "9.5"}
    assert read("log.jsonl", lines(row))["train/loss"] == [(100, 9.5)]


def test_a_dataset_with_a_step_and_a_type_is_no_log():
    rows = "".join(f"{1 + n // 30},PAYMENT,{n}\n" for n in range(90))
    assert detect("/runs/data/payments.csv", f"step,type,amount\n{rows}".encode()) is None


def test_rows_with_no_epoch_do_not_stretch_lightnings_epochs():
    rows = "".join(f",0.1,{step},\n{step // 10},,{step + 9},1\n" for step in (0, 10, 20))
    assert read("version_0/metrics.csv", f"epoch,lr-SGD,step,loss\n{rows}").facts.steps_per_epoch == 10


def test_a_total_from_the_length_of_epochs_is_never_below_the_step(tmp_path):
    rows = [{"epoch": epoch, "step": 109 * epoch - 9, "loss": 1} for epoch in range(1, 11)]
    run = load_one(write(tmp_path, {"log.jsonl": lines(*rows), "args.yaml": "epochs: 10\n"}))
    assert (run.step, run.total_steps) == (1081, 1090)


def test_evaluations_by_epoch_have_no_say_in_a_total_of_steps(tmp_path):
    train = "step,epoch,loss\n" + "".join(f"{step},{step // 10},1\n" for step in range(30))
    files = {"train.csv": train, "val.csv": "epoch,loss\n0,1\n1,1\n", "args.yaml": "epochs: 10\n"}
    run = load_one(write(tmp_path, files))
    assert (run.format, run.step, run.total_steps, run.steps_are_epochs) == ("csv", 30, 100, False)


def test_a_log_that_is_named_as_resumed_goes_on_from_the_first(tmp_path):
    starts = {"log.jsonl": 1, "log_resume.jsonl": 11, "log_resume2.jsonl": 21, "log_resume10.jsonl": 31}
    files = {
        name: lines(*({"step": first + n, "loss": 1} for n in range(15))) for name, first in starts.items()
    }
    run = load_one(write(tmp_path, files))
    assert (run.series["train/loss"].step.tolist(), len(run.attempts)) == (list(range(1, 46)), 4)


@pytest.mark.parametrize(
    ("more", "seconds"),
    [({}, 600), ({"step_time": 1}, 600), ({"step_time": 1, "max_steps": 130}, 100)],
    ids=["no clock", "no total", "both"],
)
def test_the_trainers_own_estimate_is_the_eta_where_none_can_be_worked_out(more, seconds, tmp_path):
    rows = [{"step": step, "loss": 1, "eta_seconds": 630 - step, **more} for step in range(1, 31)]
    run = load_one(write(tmp_path, {"log.jsonl": lines(*rows)}))
    assert Assessor().assess(run, run.vitals.last_step_at).eta.seconds == pytest.approx(seconds)
    assert Assessor().assess(run, time.time() + 86400).eta is None


@pytest.mark.parametrize("key", ["time", "elapsed"])
@pytest.mark.parametrize("cells", [(30, 31, 30, 30, 30), (30, 61, 91, 121, 151)])
def test_a_log_that_is_watched_from_its_first_row_finds_its_clock(key, cells):
    rows = [f"{epoch},1,{cell}\n" for epoch, cell in enumerate(cells)]
    head = f"epoch,loss,{key}\n{rows[0]}"
    data = (head + "".join(rows[1:])).encode()
    found = parse(detect("/runs/log.csv", head.encode()), data, range(len(head), len(data)))
    before, last = times(found)[-2:]
    assert last - before == 30


def test_a_date_that_may_be_read_two_ways_is_named_and_costs_no_point():
    found = read("log.csv", "timestamp,step,loss\n01/05/2024 10:00,1,2\n01/05/2024 10:01,2,1\n")
    assert (found["train/loss"], found.skipped) == ([(1, 2), (2, 1)], 1)
    assert "line 2 has '01/05/2024 10:00' for timestamp" in found.reason


def test_settings_under_a_line_of_text_are_still_settings():
    found = read("log.jsonl", "# seed 1\n\n" + lines({"max_steps": 9, "seed": 1}, {"step": 1, "loss": 2}))
    assert (list(found.points), found.facts.total_steps, found.skipped) == (["train/loss"], 9, 1)


@pytest.mark.parametrize(
    ("cell", "key", "number"),
    [
        ("93.5%", "x", 0.935),
        ("12.3s", "x", 12.3),
        ("250 ms", "x", 0.25),
        ("1h 2m 3s", "x", 3723),
        ("2.5GB", "x (GB)", 2.5),
        ("120 tok/s", "x (tok/s)", 120),
        ("tensor(0.5)", "x", 0.5),
    ],
)
def test_a_number_may_be_dressed_for_printing(cell, key, number):
    logs = {"log.csv": f"step,loss,x\n1,0.5,{cell}\n", "log.jsonl": lines({"step": 1, "loss": 1, "x": cell})}
    assert [read(name, text)[f"train/{key}"] for name, text in logs.items()] == [[(1, number)]] * 2


@pytest.mark.parametrize("cell", ["1.7 nats", "0.5 ± 0.1", "1.2k"])
def test_a_number_in_a_dress_that_is_not_known_is_named(cell):
    found = read("log.jsonl", lines(*({"step": step, "loss": 1, "x": cell} for step in (1, 2))))
    assert found.notices == [f"x has cells such as {cell!r}, which are not read as numbers"]


@pytest.mark.parametrize("cell", ["7B", "125m", "3d", "1st"])
def test_a_label_that_begins_with_a_number_is_no_metric(cell):
    assert list(read("log.jsonl", lines({"step": 1, "loss": 1, "model": cell})).points) == ["train/loss"]


@pytest.mark.parametrize("lengths", [(2, 3, 3), (3, 40, 40)])
def test_a_list_whose_length_changes_is_not_charted(lengths):
    rows = "".join(f'{step},"{[1] * length}","[1, 2]"\n' for step, length in enumerate(lengths))
    assert list(read("log.csv", f"step,rewards,acc\n{rows}").points) == ["train/acc/0", "train/acc/1"]


@pytest.mark.parametrize(
    ("name", "more", "is_log"),
    [
        ("checkpoints.jsonl", {"size": 5}, False),
        ("checkpoints.jsonl", {"val_loss": 1}, False),
        ("saved.jsonl", {"size": 5}, False),
        ("log.jsonl", {"val_loss": 1}, True),
    ],
)
def test_a_list_of_checkpoints_is_no_log(name, more, is_log):
    rows = lines(*({"step": step, "path": f"weights/{step}.pt", **more} for step in (5, 10, 15)))
    assert bool(detect(f"/runs/{name}", rows.encode())) == is_log


def test_answers_that_read_as_numbers_are_no_metrics():
    row = {"step": 1, "completions": ["15", "7.5"], "rewards": [1, "NaN"]}
    assert list(read("log.jsonl", lines(row)).points) == ["train/rewards/0", "train/rewards/1"]


@pytest.mark.parametrize("steps", [(4413, 4414, 4402, 4413), (4407.5, 4413, 4414, 4415)])
def test_a_table_of_results_is_no_log_for_having_a_number_of_steps(steps):
    rows = "".join(f"{asset},{count},0.5\n" for asset, count in zip("ABCD", steps, strict=True))
    assert detect("/runs/results.csv", f"asset,steps,avg_reward\n{rows}".encode()) is None


def test_an_elapsed_time_that_is_no_clock_is_charted():
    rows = "".join(f"{500 * row},1,{took}\n" for row, took in enumerate([0.42, 0.06, 0.05, 0.06, 0.05]))
    assert len(read("log.csv", f"step,loss,elapsed_time\n{rows}")["train/elapsed_time"]) == 5


@pytest.mark.parametrize("cuts", [(), range(1, 50)])
@pytest.mark.parametrize(
    ("key", "rows", "is_mixed"),
    [
        ("model", "cnn,1 cnn,2 mlp,1 mlp,2", True),
        ("Model", "cnn,1 mlp,1 cnn,2 mlp,2", True),
        ("fold", "0,1 0,2 1,1 1,2", True),
        ("seed", "7,1 3,2 9,3 4,4", False),
        ("optimizer", "adam,1 adam,2 sgd,3 sgd,4", False),
        ("model", "cnn,1 cnn,2 cnn,1 cnn,2", False),
    ],
)
def test_several_trainings_in_one_table_are_named(key, rows, is_mixed, cuts):
    text = f"{key},epoch,loss\n" + "".join(f"{row},0.5\n" for row in rows.split())
    remark = f"it has rows of more than one {key}, which are read as one run; give each a file"
    assert read("log.csv", text, cuts).notices == ([remark] if is_mixed else [])
