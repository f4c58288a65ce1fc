import pytest

from tests.formats.examples import EXAMPLES
from tests.formats.reading import lines, load_one, read, write
from tuimon.formats.items import RefusedError
from tuimon.splits import split_of_key

# For each dialect: steps done, total, and the points of some of its series.
EXPECTED = {
    "jsonl": (
        20,
        40,
        {"train/loss": [(10, 2.5), (20, "nan")], "val/loss": [(20, 2)], "train/iou/1": [(20, 0.25)]},
    ),
    "csv": (3, None, {"train/Loss": [(1, 2.5), (2, 1.25), (3, "nan")], "val/loss": [(2, 3.5)]}),
    "dllogger": (
        3,
        6,
        {
            "train/loss": [(1, 4), (2, 3), (3, 2)],
            "train_avg/loss": [(2, 3.5)],
            "val/loss": [(2, 5)],
            "summary/val.loss": [(3, 5)],
        },
    ),
    "detectron2": (40, None, {"train/total_loss": [(19, 2), (39, 1)], "val/bbox/APs": [(40, "nan")]}),
    "mmengine": (100, None, {"train/loss": [(50, 2), (100, 1)], "val/mIoU": [(50, 0.3)]}),
    "mmcv": (150, 300, {"train/loss": [(50, 3), (100, 2), (150, 1)], "val/mAP": [(100, 0.25)]}),
    "detr": (2, None, {"train/loss": [(0, 2), (1, 2)], "test/coco_eval_bbox/0": [(0, 0.5), (1, 0.5)]}),
    "transformers": (25, 25, {"train/loss": [(20, 2)], "val/loss": [(20, 3)], "train_avg/loss": [(25, 2.2)]}),
    "llamafactory": (25, 25, {"train/loss": [(10, 2), (20, 1)], "val/loss": [(20, 3)]}),
    "lightning": (100, None, {"train/loss": [(49, 2.5), (99, 1.5)], "train_avg/loss": [(60, 2.75)]}),
    "ultralytics": (
        2,
        None,
        {"train/box_loss": [(1, 1.5), (2, 1.25)], "val/mAP50(B)": [(1, 0.25), (2, 0.5)]},
    ),
    "keras": (2, None, {"train/f1/1": [(0, 0.25), (1, 1)], "val/loss": [(1, 3)]}),
    "timm": (2, None, {"val/top1": [(0, 10), (1, 20)], "train/lr": [(1, 0.5)]}),
    "sb3": (
        4096,
        None,
        {"train/rollout/ep_rew_mean": [(2048, -2.5), (4096, -1)], "val/mean_reward": [(3000, 7)]},
    ),
    "wandb": (1, None, {"train/loss": [(0, 2)], "val/loss": [(2, 3)]}),
    "espnet": (
        45,
        100,
        {"train/loss": [(20, 9.5), (45, 7)], "train_avg/time": [(25, 62.5)], "val/acc": [(25, 0.5)]},
    ),
    "tensorboard": (301, None, {"train/Loss": [(0, 2.5), (300, 1.5)], "val/acc": [(300, 0.5)]}),
}
BOOKKEEPING = {
    *("step", "iter", "iteration", "epoch", "timestamp", "eta_seconds", "percentage", "total_steps"),
    *("_runtime", "n_parameters", "time/iterations", "clip/size", "coco_eval_bbox/1", "total_count"),
}


@pytest.mark.parametrize("dialect", EXPECTED)
def test_each_dialect_gives_its_points_in_their_splits_and_no_bookkeeping(dialect):
    found = read(*EXAMPLES[dialect])
    expected = EXPECTED[dialect][2]
    assert (found.format, found.skipped) == (dialect, 0)
    assert {key: found[key] for key in expected} == expected
    assert BOOKKEEPING.isdisjoint(key.partition("/")[2] for key in found.points)


@pytest.mark.parametrize("dialect", EXPECTED)
def test_each_dialect_is_one_attempt_with_its_step_and_total(dialect, tmp_path):
    run = load_one(write(tmp_path, dict([EXAMPLES[dialect]])))
    assert (run.step, run.total_steps, len(run.attempts)) == (*EXPECTED[dialect][:2], 1)


@pytest.mark.parametrize("dialect", ["detectron2", "transformers", "llamafactory"])
def test_a_log_that_says_it_is_done_is_finished(dialect, tmp_path):
    assert load_one(write(tmp_path, dict([EXAMPLES[dialect]]))).vitals.end_state == "finished"


@pytest.mark.parametrize(
    "key", ["val_loss", "eval_loss", "val.loss", "valid/loss", "loss/val", "Validation loss", "VAL_loss"]
)
def test_every_spelling_of_validation_is_val(key):
    assert split_of_key(key) == ("val", "loss")


@pytest.mark.parametrize(
    ("key", "meaning"),
    [
        ("test_acc", ("test", "acc")),
        ("train_avg/loss", ("train_avg", "loss")),
        ("ema_test_loss", ("test", "ema_loss")),
        ("valLoss", ("val", "Loss")),
        ("metrics/val_loss", ("val", "metrics/loss")),
        *(
            (key, (None, key))
            for key in ("value_loss", "VALUE", "max_val", "std_dev", "best_val_loss", "val")
        ),
    ],
)
def test_only_a_whole_word_names_a_split(key, meaning):
    assert split_of_key(key) == meaning


def test_two_keys_that_come_to_one_name_stay_apart():
    found = read("log.jsonl", lines({"step": 1, "val_loss": 1, "eval_loss": 2}))
    assert sorted(point for key in found.points for point in found[key]) == [(1, 1), (1, 2)]


def test_a_row_with_an_epoch_and_no_step_sums_up_the_epoch():
    found = read(
        "log.jsonl", lines({"step": 5, "epoch": 0, "loss": 2}, {"epoch": 0, "loss": 3, "val_loss": 4})
    )
    assert (found["train/loss"], found["train_avg/loss"], found["val/loss"]) == ([(5, 2)], [(5, 3)], [(5, 4)])


def test_a_counter_that_starts_again_each_epoch_becomes_one_axis():
    rows = [{"epoch": epoch, "batch": batch, "loss": 1} for epoch in range(3) for batch in range(4)]
    assert [step for step, _ in read("log.jsonl", lines(*rows))["train/loss"]] == list(range(12))


def test_rows_that_each_name_one_metric_become_a_series_a_name():
    found = read("log.csv", "step,metric,value\n1,loss,2\n1,val_acc,0.5\n2,loss,1\n")
    assert {key: found[key] for key in found.points} == {
        "train/loss": [(1, 2), (2, 1)],
        "val/acc": [(1, 0.5)],
    }


def test_rows_with_no_step_are_counted():
    assert read("loss.csv", "loss,acc\n3,0\n2,0\n")["train/loss"] == [(1, 3), (2, 2)]


def test_the_step_key_overrides_the_guess():
    text = lines({"step": 1, "tokens": 500, "loss": 2}, {"step": 2, "tokens": 900, "loss": 1})
    assert read("log.jsonl", text, step_key="tokens")["train/loss"] == [(500, 2), (900, 1)]


def test_a_step_key_that_the_log_lacks_is_refused_with_those_it_has():
    with pytest.raises(RefusedError, match=r"'tokens'.*step, loss"):
        read("log.jsonl", lines({"step": 1, "loss": 2}), step_key="tokens")


@pytest.mark.parametrize("stamp", [1714557600, 1714557600000, "1714557600.0", "2024-05-01T10:00:00.0000000Z"])
def test_dates_are_read_in_any_usual_form(stamp):
    found = read("log.jsonl", lines({"step": 1, "timestamp": stamp, "loss": 2}))
    assert found.points["train/loss"][0][2] == 1714557600


def test_the_times_of_single_steps_add_up_to_a_clock():
    found = read(*EXAMPLES["detectron2"])
    assert [point[2] for point in found.points["train/total_loss"]] == [0, 10]
    assert found.facts.relative_clock


def test_a_home_made_log_with_mmengines_keys_keeps_its_own_splits():
    row = {"step": 1, "timestamp": 1.7e9, "lr": 0.1, "time": 0.5, "data_time": 0.1, "loss": 2}
    assert read("log.jsonl", lines(row, {"step": 2, "timestamp": 1.7e9, "loss": 1}))["train/loss"] == [
        (1, 2),
        (2, 1),
    ]


@pytest.mark.parametrize("mode", [b'"mode": "Train", ', b'"mode": " train. ", ', b""])
def test_an_mmcv_row_keeps_its_step_unless_it_is_an_evaluation(mode):
    name, data = EXAMPLES["mmcv"]
    assert read(name, data.replace(b'"mode": "train", ', mode, 1)) == read(name, data)
