"""Junk, runs and restarts, clocks, numbers, patterns, and which files are taken."""

import random
from datetime import datetime

import pytest

from tests.formats.console.printing import BY_EPOCH, BY_STEP, printed
from tests.formats.reading import load_one, parse, write
from tuimon.analysis.health.silence import patience
from tuimon.formats.console.parser import ConsoleParser
from tuimon.formats.items import Batch, RefusedError
from tuimon.formats.registry import detect
from tuimon.report.wording import phrases
from tuimon.store.loader import load

JUNK = """\
Namespace(lr=0.1, epochs=30, loss='ce', loss_weight=0.5, resume=None, amp=True, step=5, seed=1)
loss_scale: 1024.0
    loss_cls=dict(type='FocalLoss', gamma=2.0, loss_weight=1.0),
  (0): Conv2d(3, 64, kernel_size=(7, 7), stride=(2, 2))
100%|██████████| 170/170 [00:05<00:00, 33.1it/s]
    print(f"step {step} loss 0.5")
--debug-- iteration- 5
shape (640, 426, 3) width 21.73
Saving the best model with loss 0.25 at step 3
"""


def steps(first, last, total=""):
    return "".join(f"step {n}{total} loss {3 / n:.4f}\n" for n in range(first, last + 1))


def times(text):
    found = printed(text)
    return [point[2] for point in found.points["train/loss"]], found.facts.relative_clock


def test_settings_and_debug_prints_give_no_metrics():
    assert printed(JUNK * 8).points == {}
    assert list(printed(JUNK + steps(1, 4) + JUNK + steps(5, 8) + JUNK).points) == ["train/loss"]


def test_the_first_line_with_a_step_and_a_loss_is_a_point_at_once():
    assert printed(JUNK + steps(1, 1))["train/loss"] == [(1, 3)]


def test_a_last_line_is_taken_only_if_its_number_looks_whole():
    assert len(printed(steps(1, 3) + "step 4 loss 0.75")["train/loss"]) == 3
    assert len(printed(steps(1, 3) + "step 4 loss 0.7500")["train/loss"]) == 4


def test_numbers_are_read_as_float_reads_them():
    noise = random.Random(0)
    texts = [
        f"{noise.uniform(-9, 9) * 10 ** noise.randint(-9, 9):.{noise.randint(1, 14)}g}" for _ in range(300)
    ]
    found = printed("".join(f"step {n} loss: {text}\n" for n, text in enumerate(texts)))
    assert [value for _, value in found["train/loss"]] == list(map(float, texts))


def test_a_nan_is_a_point_and_thousands_may_have_commas():
    found = printed("step 1,000 loss 1,234.5\nstep 2,000 loss nan\nstep 3,000 loss -inf\n")
    assert found["train/loss"] == [(1000, 1234.5), (2000, "nan"), (3000, float("-inf"))]


def test_digits_in_a_name_tell_metrics_apart():
    found = printed("".join(f"step {n} top{k} acc: 0.{k}{n}\n" for n in range(3) for k in (1, 5)))
    assert found["train/top5 acc"] == [(0, 0.5), (1, 0.51), (2, 0.52)]


def test_a_line_that_two_handlers_print_is_one_point():
    text = "".join(f"INFO:train:{line}\n{line}\n" for line in steps(1, 4).splitlines())
    assert printed(text).points == printed(steps(1, 4)).points


def test_lines_with_one_epoch_and_no_step_are_all_points():
    text = "".join(f"Epoch {n // 5} loss {1 / (n + 2):.3f}\n" for n in range(10))
    assert [step for step, _ in printed(text)["train/loss"]] == list(range(1, 11))


def test_lines_that_come_in_bursts_beside_a_bar_stand_at_their_steps():
    bars = [f"\r 5%|█ | {n}/900 [00:{n:02}<09:00, 1.0it/s]" for n in range(46)]
    lines = [f"{{'loss': 0.{n}5, 'epoch': 0.0{n}}}\n" for n in range(1, 10)]
    found = printed("".join([*bars[:22], *lines[:4], *bars[22:], *lines[4:]]))
    assert [step for step, _ in found["train/loss"]] == list(range(5, 50, 5))


def test_a_warning_that_follows_on_the_same_line_hides_no_point():
    text = steps(1, 3).replace("\n", " || /src/data.py:23: UserWarning: 5.5 is odd\n")
    assert printed(text).points == printed(steps(1, 3)).points


def epochs(template):
    return "".join(template.format(e=e, t=f"0.{e}1", v=f"0.{e}2") for e in range(1, 7))


TABLE = """Epoch  GPU_mem  box_loss  Size
   {e}/6   3.2G   {t}   640{bar}
Class  Images  mAP@.5 mAP@.5:.95
  all   128   {v}   0.5
"""
WAYS_TO_GIVE_A_RESULT = {
    "a slash": ("", "Epoch {e}: train/val loss {t}/{v}\n", "val/loss"),
    "brackets": ("", "Epoch {e}: loss {t} (val {v})\n", "val/loss"),
    "a bar in brackets": (
        "",
        "[ Train | 00{e}/006 ] loss = {t}\n[ Valid | 00{e}/006 ] loss = {v}\n",
        "val/loss",
    ),
    "an unknown name": ("", "step {e} loss {t}\nValidation: chamfer={v}\n", "val/chamfer"),
    "a slash in a later value": ("", "Epoch {e} (train/val): acc 0.5/0.5, loss {t}/{v}\n", "val/loss"),
    "a record beside it": ("", "step {e} loss {t}\nLoss: 1.5, MeanIU: {v}, Best_mIoU: 0.9\n", "val/MeanIU"),
    "a title twice": ("  Train | Valid\nEpoch | Loss | Loss | Time\n", "{e}│ {t}│ {v}│ 2.5\n", "val/Loss"),
    "titles that touch": ("", TABLE.replace("{bar}", ""), "val/mAP@.5"),
    "a narrow terminal": ("", TABLE.replace("{bar}", ": 1"), "val/mAP@.5"),
    "remarks on it": (
        "",
        "Epoch {e} loss {t} val_loss {v}\nValidation loss decreased (9.{e} --> {v})\n"
        "保存模型 (val_loss=1.{e})\n",
        "val/loss",
    ),
    "one statement for both passes": (
        "",
        "Epoch {e}\nStep: 1 Loss: {t}\nStep: 51 Loss: {t}5\nStep: 1 Loss: 9.{e}\nValidation loss: {v}\n",
        "val/Loss",
    ),
    "the last result on each step's line": (
        "",
        "".join(f"step {{e}}{n} | loss train: {{t}}{n}, val: {{v}}\n" for n in range(5)),
        "val/loss",
    ),
}


@pytest.mark.parametrize("way", WAYS_TO_GIVE_A_RESULT)
def test_a_result_of_validation_is_told_from_training(way):
    header, template, name = WAYS_TO_GIVE_A_RESULT[way]
    found = printed(header + epochs(template))
    assert [value for _, value in found[name]] == [0.12, 0.22, 0.32, 0.42, 0.52, 0.62]
    assert sum(key.startswith("val/") and "loss" in key.lower() for key in found.points) <= 1
    assert any(found[key][0][1] == 0.11 for key in found.points if key.startswith("train"))


@pytest.mark.parametrize(
    "line",
    [
        "\rCaching images ({t}GB ram):  1%|█ | {e}/90 [00:0{e}<00:09, 1.0it/s]",
        "Validation mIOU: [{t}, {v}]\n",
        "test_ratio={t}\n",
    ],
)
def test_a_remark_a_list_or_a_swept_setting_is_no_curve(line):
    assert printed(epochs(line)).points == {}


def test_a_validation_score_may_be_whole():
    assert len(printed(epochs("step {e} loss {t}\nValidation accuracy: 5{e}.00%\n"))["val/accuracy"]) == 6


def test_the_lines_that_name_every_epoch_lend_it():
    batches = "Batch 1/2 loss 0.5\nBatch 2/2 loss 0.4\n"
    text = "".join(
        f"Epoch {e}: {'frozen' if e < 3 else 'free'}\n{batches}Epoch {e} acc 0.{e}\n" for e in range(1, 6)
    )
    assert [step for step, _ in printed(text)["train/loss"]] == list(range(1, 11))


def test_steps_that_are_rounded_to_thousands_keep_their_stride():
    counts = [200, 400, 600, 800, "1K", "1K", "1K", "2K", "2K"]
    text = "".join(f"step:{count} ep:{9 * n} epch:{n}.5 loss:0.{n}1\n" for n, count in enumerate(counts))
    assert printed(text).points.keys() == {"train/loss"}
    assert [step for step, _ in printed(text)["train/loss"]] == list(range(200, 2000, 200))


def test_spaces_may_be_those_of_a_web_page():
    assert printed(steps(1, 3).replace(" ", "\N{NO-BREAK SPACE}")).points == printed(steps(1, 3)).points


@pytest.mark.parametrize("names", [("job-7.out", "job-7.err"), ("job.o7", "job.e7")])
@pytest.mark.parametrize("trains_on_errors", [False, True])
def test_the_two_streams_of_a_job_are_one_run(tmp_path, names, trains_on_errors):
    crash = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nValueError: x\n'
    results = "step 3 val_loss 0.75\nstep 6 val_loss 0.25\n"
    texts = (results, steps(1, 7) + crash) if trains_on_errors else (steps(1, 7) + results, crash)
    run = load_one(write(tmp_path, dict(zip(names, texts, strict=True))))
    curves = {(series.split, series.name): series.step.tolist() for series in run.series.values()}
    assert curves["train", "loss"] == list(range(1, 8))
    assert curves["val", "loss"][-1] == 6
    assert (run.step, len(run.attempts), run.vitals.error) == (7, 1, "ValueError: x")


@pytest.mark.parametrize("between", ["", "step:{e}1/90 train_time:{e}10ms\n"])
def test_a_log_may_have_no_loss_but_that_of_validation(between):
    found = printed(epochs("step:{e}0/90 val_loss:{v} train_time:{e}00ms\n" + between))
    assert [step for step, _ in found["val/loss"]] == list(range(10, 70, 10))


def test_boosters_in_turn_are_no_epochs(tmp_path):
    text = "".join(f"[{n}]\ttrain-rmse:{scale / n:.3f}\n" for scale in (7, 16, 34, 28) for n in range(1, 9))
    assert [run.step for run in load([str(write(tmp_path, {"a.out": text}))])] == [8] * 4


def test_an_epoch_that_changes_its_length_is_counted_as_it_was():
    text = "".join(
        f"Epoch {e} [{n}/{n}] loss 0.{e}\nEpoch {e + 1} [1/9] loss 0.5\n" for e, n in ((1, 20), (2, 9))
    )
    assert [step for step, _ in printed(text)["train/loss"]] == [20, 21, 29, 30]


@pytest.mark.parametrize("between", ["", "Training finished\n"])
def test_a_fall_after_a_complete_run_begins_another(tmp_path, between):
    total = "" if between else "/6"
    runs = load([str(write(tmp_path, {"a.out": steps(1, 6, total) + between + steps(1, 3, total)}))])
    assert [run.step for run in runs] == [6, 3]


def test_any_other_fall_is_a_restart(tmp_path):
    run = load_one(write(tmp_path, {"a.out": steps(1, 30, "/90") + steps(11, 40, "/90")}))
    assert (len(run.attempts), run.step) == (2, 40)


def test_the_best_step_that_a_booster_prints_again_is_no_point():
    text = BY_EPOCH["LightGBM"].text
    found = printed(f"{text}Early stopping, best iteration is:\n{text.splitlines()[1]}\n")
    assert (found.points, found.ending.reason) == (printed(text).points, "early stopping")


@pytest.mark.parametrize(
    "setting",
    ["max_steps: 500", "  train_iters ....... 500", "Total optimization steps = 500", "--max-iter 500"],
)
def test_a_total_may_stand_in_a_config_dump(setting):
    assert printed(f"warmup_steps: 20\n{setting}\n{steps(1, 3)}").facts.total_steps == 500


def test_a_stated_total_that_has_been_passed_is_none():
    assert printed("max_steps: 2\n" + steps(1, 3)).facts.total_steps is None


def test_stamps_with_no_date_go_on_over_midnight():
    text = "[23:59:50] step 1 loss 0.5\n[00:00:10] step 2 loss 0.4\n"
    assert times(text) == ([0, 20], True)


def test_the_day_may_come_first():
    text = "[10/05/24 23:00:00] step 1 loss 0.5\n[11/05/24 01:00:00] step 2 loss 0.4\n"
    assert times(text) == ([datetime(2024, 5, *when).timestamp() for when in ((10, 23), (11, 1))], False)


def test_the_time_so_far_is_a_clock_and_no_metric():
    text = "".join(f"step {n} | loss 0.{n} | total time: {n}.50m\n" for n in (1, 2, 3))
    assert times(text) == ([90, 150, 210], True)
    assert list(printed(text).points) == ["train/loss"]


def test_a_count_under_the_heading_of_times_is_no_clock():
    rows = "| time/ | |\n| episodes | {e} |\n| time_elapsed | {e}00 |\n| total_timesteps | {e}0 |\n"
    text = epochs(f"{'-' * 20}\n{rows}| train/ | |\n| loss | {{t}} |\n{'-' * 20}\n")
    assert times(text) == ([100, 200, 300, 400, 500, 600], True)


def test_the_times_of_steps_add_up():
    assert times("".join(f"step {n} loss 0.{n} dt: 500ms\n" for n in (1, 11, 21))) == ([0.5, 5.5, 10.5], True)


def test_a_pattern_overrides_the_guess():
    data = b"<1|0.5>\nstep 7 loss 9.5\n<2|0.25>\n"
    format = detect("/runs/notes", data, pattern=r"<(?P<step>\d+)\|(?P<val_loss>[^>]+)>")
    found = parse(format, data)
    assert (list(found.points), found["val/loss"]) == (["val/loss"], [(1, 0.5), (2, 0.25)])


@pytest.mark.parametrize("pattern", ["(", r"loss (\S+)"])
def test_a_pattern_that_cannot_work_is_refused(pattern):
    with pytest.raises(RefusedError, match="--pattern"):
        ConsoleParser(pattern)


def test_each_shape_is_explained_with_an_example():
    parser = ConsoleParser()
    parser.feed((steps(1, 3) + "loss: 0.5\n" * 2).encode())
    assert parser.explain() == [
        "3 like: step 1 loss 3.0000",
        "  train/loss; by step",
        "2 like: loss: 0.5",
        "  not read: its values never change",
    ]


def test_a_folder_of_ordinary_text_gains_no_run(tmp_path):
    files = {
        "corpus.txt": "In step 3 the loss of 12.5 acres was felt.\nThe cost was 3.50 a head.\n" * 50,
        "notes.txt": "Try lr 0.1; last time the loss was 0.5 at step 100\n",
        "paper.log": "This is pdfTeX, Version 3.14\n" + steps(1, 5),
        "install.log": "Collecting torch\n  Downloading torch-2.1.whl (670.2 MB)\n",
        "server.log": "".join(f"2024-05-21 10:00:0{n} INFO GET /a 200 time=0.{n}5\n" for n in range(9)),
        "files.txt": "".join(f"images/{n}.jpg {n % 3} 0.{n}\n" for n in range(90)),
        "debug-internal.log": steps(1, 5),
        "run.out": steps(1, 5),
    }
    assert [run.step for run in load([str(write(tmp_path, files))])] == [5]


def test_damaged_text_raises_nothing():
    noise = random.Random(1)
    scraps = [
        b"nan",
        b"1e999",
        b"9" * 40,
        b"\r",
        b"\x1b[",
        b"\xff",
        b"\x01",
        b"0",
        b"-",
        b"/0",
        b"\n",
        "٣".encode(),
    ]
    for manner in (*BY_STEP.values(), *BY_EPOCH.values()):
        data = bytearray(manner.text.encode())
        for _ in range(12):
            at = noise.randrange(len(data))
            data[at : at + noise.randrange(4)] = noise.choice(scraps)
        assert printed(bytes(data), cuts=[len(data) // 2], live=True) == printed(bytes(data))


def test_a_curve_in_both_files_of_a_job_is_shown_once_from_the_longer(tmp_path):
    run = load_one(write(tmp_path, {"train.log": steps(1, 5), "train.out": steps(1, 7)}))
    assert {key: (line.name, len(line.step)) for key, line in run.series.items()} == {
        "train/loss": ("loss", 7)
    }


def test_a_sign_belongs_to_its_own_line():
    text = "step 1 a_loss:-1,000.5 b=2e-3\nstep 2 a_loss:1,000.5 b=-2e-3\nstep 3 a_loss: -0.5 b=0.5\n"
    assert printed(text)["train/a_loss"] == [(1, -1000.5), (2, 1000.5), (3, -0.5)]
    assert printed(text)["train/b"] == [(1, 0.002), (2, -0.002), (3, 0.5)]


def test_a_step_may_be_in_thousands():
    assert printed("step 0.5k loss 2.5\nstep 1.0k loss 1.5\n")["train/loss"] == [(500, 2.5), (1000, 1.5)]


def test_a_second_line_of_each_evaluation_is_a_second_curve():
    found = printed(epochs("epoch {e} train loss {t}\nVal loss {v}\nEMA Val loss 1{v}\n"))
    assert (found["val/loss"][0], found["val/loss #2"][0]) == ((1, 0.12), (1, 10.12))


def test_a_metric_has_one_spelling_in_all_splits():
    assert set(printed(epochs("step {e} Loss: {t}\nVal loss: {v}\n")).points) == {"train/Loss", "val/Loss"}


def test_a_booster_may_print_only_validation_for_each_fold():
    rounds = "".join(f"[{n}0]\tvalid_0's l2: 0.{9 - n}5\n" for n in range(1, 6))
    fold = "Start training from score 0.{0}\n" + rounds + "Fold {0} logloss: 0.{0}1\n"
    items = ConsoleParser().feed("".join(map(fold.format, (1, 2, 3))).encode())
    curves = [(item.split, *item.values, len(item.step)) for item in items if isinstance(item, Batch)]
    assert curves == [("val", "l2", 5)] * 3


def draw(epoch, batch, values=""):
    return f"Epoch {epoch}: 50%|█ | {batch}/5 [00:0{batch}<00:01, 1.0it/s{values}]"


def test_a_value_that_a_bar_gets_between_epochs_is_one_point_an_epoch():
    values = ["", ", train_loss=0.75", ", train_loss=0.5", ", train_loss=0.25"]
    draws = [draw(e, min(b, 5), values[e + b // 6]) for e in range(3) for b in range(7)]
    found = printed("\r".join(draws) + "\n")
    assert list(found.points) == ["train_avg/loss"]
    assert [value for _, value in found["train_avg/loss"]] == [0.75, 0.5, 0.25]


def test_draws_with_no_return_between_them_are_all_read():
    draws = [draw(1, batch, f", loss=0.{9 - batch}") for batch in range(1, 6)]
    assert printed("".join(draws) + "\n").points == printed("\r".join(draws) + "\n").points


def test_an_outer_bar_gives_the_number_of_epochs():
    outer = "Epochs:   0%|  | 0/4 [00:00<?, ?it/s]\n"
    inner = "".join(draw(1, batch, f", loss=0.{9 - batch}") + "\r" for batch in range(1, 6))
    assert printed(outer + inner).facts.total_steps == 20


def test_a_value_that_is_wrapped_under_a_bar_is_a_point_where_it_is_new():
    bar = "Epoch {0}/2 ━━━━━━━━━━ {1}/5 0:00:01 • 0:00:02 2.5it/s train_loss: {0}.{1}5\n"
    text = "".join(
        bar.format(e, b) + f"{'':50}val_loss: 0.{e + b // 5 * e // 2}5\n" for e in (1, 2) for b in range(1, 6)
    )
    assert [value for _, value in printed(text)["val/loss"]] == [0.15, 0.25, 0.35]


@pytest.mark.parametrize(("epoch", "step"), [(0, 20), (2, 70), (3, 95)])
def test_lightnings_rich_bar_counts_epochs_from_zero(epoch, step):
    bar = "Epoch {0}/3  ━━━━━━━━━━━━━╸    {1}/25 0:00:03 • 0:00:01 16.40it/s train_loss: 0.0{1}\n"
    found = printed("".join(bar.format(epoch, batch) for batch in range(14, 21)))
    assert (found["train/loss"][-1][0], found.facts.total_steps) == (step, 100)


def test_downloads_are_no_curves():
    assert not printed("".join(f"  ━━━━━━━━ {n}.5/{n}.5 kB {n}.6 MB/s  0:00:00\n" for n in range(9))).points


def test_a_script_that_stops_at_a_nan_has_failed():
    ending = printed(steps(1, 5) + "Loss is nan, stopping training\n").ending
    assert (ending.state.value, ending.reason) == ("failed", "NaN loss")


CLASSES = {"cat": "0.{e}4", "dog": "0.{e}5", "bird": "0.{e}6"}


@pytest.mark.parametrize(
    ("each", "overall"),
    [
        ("Accuracy of {name} : {value} %", "Accuracy: {v} %"),
        ("Class {number}: Accuracy {value}", "Accuracy {v}"),
        ("{name}: Accuracy {value}", "Overall: Accuracy {v}"),
        ("{name}: Accuracy {value}", "Accuracy {v}"),
        ("Val {name}: Accuracy {value}", "Val mean: Accuracy {v}"),
    ],
)
def test_an_overall_score_is_kept_beside_those_of_the_classes(each, overall):
    classes = [each.format(number=n, name=name, value=CLASSES[name]) for n, name in enumerate(CLASSES)]
    found = printed(epochs("\n".join(["epoch {e} loss {t}", *classes, overall, ""])))
    assert [value for _, value in found["val/Accuracy"]] == [0.12, 0.22, 0.32, 0.42, 0.52, 0.62]


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ("val wiki: loss {v}\nval books: loss 1{v}\n", ["wiki/loss", "books/loss"]),
        ("val de: loss {v}\nval fr: loss 1{v}\nval ja: loss 2{v}\n", ["de/loss", "fr/loss", "ja/loss"]),
        ("[val/wiki] epoch {e} loss {v}\n[val/books] epoch {e} loss 1{v}\n", ["wiki/loss", "books/loss"]),
        ("Val: loss {v}\nVal (EMA): loss 1{v}\n", ["loss", "ema/loss"]),
        (
            "Test: [0/1] loss 9.5 (9.5)\nTest: [1/1] loss 8.5 ({v})\n"
            "Test (EMA): [0/1] loss 9.5 (9.5)\nTest (EMA): [1/1] loss 8.5 (1{v})\n",
            ["loss", "ema/loss"],
        ),
        ("Validation Set5\n # psnr: {v}\nValidation Set14\n # psnr: 1{v}\n", ["psnr", "psnr #2"]),
    ],
)
def test_each_set_of_validation_has_its_own_name(lines, names):
    found = printed(epochs("epoch {e} loss {t}\n" + lines))
    firsts = {name: found[name][0][1] for name in found.points if name != "train_avg/loss"}
    assert firsts == {f"val/{name}": pytest.approx(10 * n + 0.12) for n, name in enumerate(names)}


@pytest.mark.parametrize(
    "line",
    [
        "memory: {t} GB",
        "Saved the best model, loss {t}",
        "{t} {v} 0.5",
        "| size | {t} |",
        "Epoch {e}",
        "Training for 9 epochs",
    ],
)
def test_a_shape_that_gives_no_curve_is_explained_too(line):
    parser = ConsoleParser()
    parser.feed(epochs("step {e} loss {t}\n" + line + "\n").encode())
    _, _, example, why = parser.explain()
    assert example == "6 like: " + line.format(e=1, t=0.11, v=0.12)
    assert why.startswith("  not read: it ")


def test_lines_that_were_lost_while_a_bar_moved_are_no_pause(tmp_path):
    text = "".join(
        f"\r 5%|█ | {n}/900 [{n}:00<09:00, 60.0s/it]"
        + (f"{{'loss': 0.{n}5}}\n" if n % 2 == 0 and not 10 < n < 50 else "")
        for n in range(1, 60)
    )
    run = load_one(write(tmp_path, {"a.out": text + "\n"}))
    assert run.series["train/loss"].step.tolist() == [2, 4, 6, 8, 10, 50, 52, 54, 56, 58]
    assert (run.step, len(run.attempts), patience(run)) == (59, 1, 180)


def test_a_count_of_iterations_under_the_heading_of_times_is_no_duration():
    rows = "| time/ | |\n| iterations | {e} |\n| total_timesteps | {e}0 |\n| train/ | |\n| loss | {t} |\n"
    assert printed(epochs(f"{'-' * 20}\n{rows}{'-' * 20}\n")).facts.relative_clock is None


def test_the_time_so_far_may_move_less_often_than_the_step():
    text = "".join(f"step {n} | loss 0.{n} | elapsed: {900 + n // 4}\n" for n in range(1, 17))
    assert times(text) == ([900 + n // 4 for n in range(1, 17)], True)


def test_a_disabled_section_of_a_config_states_no_total():
    config = "sampling ... {'enabled': False, 'num_epochs': 1000, 'max_steps': 900}\n"
    facts = printed(config + epochs("epoch {e} loss {t}\n")).facts
    assert (facts.epochs, printed(config + steps(1, 3)).facts.total_steps) == (None, None)


@pytest.mark.parametrize("name", ["optim/grad_norm", "learning rate"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_rate_or_a_norm_may_have_a_line_of_its_own(name, order):
    found = printed(epochs("[step={e}0]\n" + "".join(["  loss={t}\n", f"  {name}={{v}}\n"][::order])))
    assert found[f"train/{name}"][::5] == [(10, 0.12), (60, 0.62)]
    assert not printed(epochs(name + ": {v}\n")).points


@pytest.mark.parametrize(
    ("line", "split"),
    [
        ("train_loss={t} val_loss={t}5 acc={v}", "val"),
        ("train_loss={t} acc={v} val_loss={t}5", "train_avg"),
        ("loss={t} val_loss={t}5 acc={v}", "train_avg"),
        ("train_loss={t} val_loss={t}5 acc={v} val_acc={t}", "train_avg"),
    ],
)
def test_a_score_after_the_losses_of_both_splits_goes_with_the_second(line, split):
    assert printed(epochs("epoch {e} " + line + "\n"))[f"{split}/acc"][0] == (1, 0.12)


def test_models_that_are_tested_after_training_stand_at_their_epochs():
    training = epochs("epoch {e} batch 1/2 loss {t}\nepoch {e} batch 2/2 loss {v}\n")
    found = printed(training + epochs("epoch {e} val acc {v}\n"))
    assert [step for step, _ in found["val/acc"]] == [2, 4, 6, 8, 10, 12]


def test_titles_that_come_again_in_a_second_bracket_take_its_name():
    results = "Class  Box(P  mAP50)  Mask(P  mAP50)\n  all  0.5  {t}  0.5  {v}\n"
    found = printed(epochs("Epoch  box_loss  Size\n {e}/6  {t}5  640\n" + results))
    assert (found["val/mAP50"][0], found["val/Mask/mAP50"][0]) == ((1, 0.11), (1, 0.12))


CRASH = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nValueError: x\n'


@pytest.mark.parametrize("printed_steps", [5, 7])
def test_a_curve_that_is_printed_and_written_to_a_file_is_one_run(tmp_path, printed_steps):
    run = load_one(write(tmp_path, {"train.log": steps(1, 7), "nohup.out": steps(1, printed_steps) + CRASH}))
    assert (run.step, run.vitals.error, len(run.outputs)) == (7, "ValueError: x", 2)


@pytest.mark.parametrize(
    "files",
    [
        {"train.log": steps(1, 7), "nohup.out": steps(1, 6) + "step 7 loss 0.4287\n"},
        {"slurm-1.out": steps(1, 7), "slurm-2.out": steps(1, 7)},
        {"a/train.log": steps(1, 7), "b/nohup.out": steps(1, 7)},
    ],
)
def test_other_runs_that_begin_alike_stay_apart(tmp_path, files):
    assert len(load([str(write(tmp_path, files))])) == 2


@pytest.mark.parametrize(
    ("last", "closing", "done"),
    [(290, "Training complete", "100%"), (280, "Training complete", "93%"), (290, "Early stopping", "96%")],
)
def test_a_run_that_finished_within_a_line_of_its_total_is_all_done(tmp_path, last, closing, done):
    text = "".join(f"step {n}/300 loss {3 / n:.4f}\n" for n in range(10, last + 1, 10)) + closing + "\n"
    run = load_one(write(tmp_path, {"a.out": text}))
    assert phrases.percent(phrases.share_done(run, run.vitals.end_state)) == done


def test_epochs_that_start_again_each_round_are_one_run(tmp_path):
    clients = "".join(f"Client {c} epoch {n} loss {c}{{t}}{n}\n" for c in range(3) for n in (1, 2))
    run = load_one(write(tmp_path, {"a.out": epochs("Round {e}/9\n" + clients + "Test accuracy: {v}\n")}))
    assert run.series["train/loss"].step.tolist() == list(range(1, 13))  # of the first client
    assert run.series["val/accuracy"].step.tolist() == list(range(2, 13, 2))


def test_the_names_of_tests_are_no_curves():
    assert not printed(epochs("tests/test_eta.py::test_the_error[{e}00 s, then {e}0 steps] PASSED\n")).points
