import enum
import math
import tempfile
import threading
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tuimon
from tests.runs import status
from tests.train.runs import events, folders, points, rows, run_script


def test_train_rows_take_the_next_step_and_others_the_current(writer, run):
    writer.log({"loss": 9}, split="val")
    writer.log({"loss": 1})
    writer.log({"critic": 2}, advance=False)
    writer.log({"val/loss": 8, "loss": 3})
    writer.log({"loss": 4}, step=10)
    writer.log({"loss": 7}, split="val", step=5)
    writer.log({"loss": 5})
    assert points(run, "loss") == [(1, 1), (2, 3), (10, 4), (11, 5)]
    assert points(run, "critic") == [(1, 2)]
    assert points(run, "loss", "val") == [(0, 9), (2, 8), (5, 7)]


def test_step_and_epoch_among_the_keys_mean_the_arguments(writer, run):
    writer.log({"step": 7.0, "train/epoch": np.int64(2), "loss": 1})
    writer.log({"loss": 2}, split="val")
    assert [(row["step"], row["epoch"]) for row in rows(run) + rows(run, "val")] == [(7, 2), (7, 2)]


def test_a_given_split_wins_over_a_prefix(writer, run):
    writer.log({"val/loss": 1, "train/loss": 2, "box/iou": 3}, split="val")
    assert list(rows(run, "val")[0])[2:] == ["loss", "train/loss", "box/iou"]


def test_nested_mappings_and_odd_keys_become_names(writer, run):
    class Key(str, enum.Enum):
        LOSS = "loss"

    writer.log({"ap": {3: 0.5}, "val": {"acc": 1}, Key.LOSS: 2, '100% "é"\n': 3})
    assert list(rows(run)[0].items())[2:] == [("ap/3", 0.5), ("loss", 2), ('100% "é"\n', 3)]
    assert points(run, "acc", "val") == [(1, 1)]


def test_an_absent_value_still_takes_its_step(writer, run):
    for value in (1, None, 3):
        writer.log({"loss": value})
    writer.log({})
    assert points(run, "loss") == [(1, 1), (3, 3)]
    assert writer.step == 3


@given(st.lists(st.floats() | st.integers(-(2**53), 2**53), min_size=1, max_size=20), st.booleans())
def test_numbers_read_back_exactly(values, after_many_rows):
    earlier = [math.pi] * 500 if after_many_rows else []  # by then a column has its cheaper format
    with tempfile.TemporaryDirectory() as run:
        with tuimon.Writer(run) as writer:
            for value in earlier + values:
                writer.log({"x": value})
        read = [float(row["x"]) for row in rows(run)]
    np.testing.assert_array_equal(read, np.array(earlier + values, float))


def test_every_kind_of_single_number_is_taken(writer, run):
    kinds = [np.float32(0.1), np.float64(2), np.array([[3]]), np.True_, True, Decimal("0.5"), -(10**400)]
    writer.log(dict(zip("abcdefg", kinds, strict=True)))
    assert list(rows(run)[0].values())[2:] == [float(np.float32(0.1)), 2, 3, 1, 1, 0.5, "-Infinity"]


def test_tensors_are_read_at_once_and_keep_their_precision(writer, run, torch):
    loss = torch.ones(1, requires_grad=True) * 0.1
    writer.log({"loss": loss, "half": torch.tensor(0.5, dtype=torch.bfloat16), "n": torch.tensor(1001)})
    loss.detach().zero_()
    assert list(rows(run)[0].values())[2:] == [float(np.float32(0.1)), 0.5, 1001]


def test_what_is_no_number_is_left_out_with_one_warning(writer, run, capsys):
    for _ in range(3):
        writer.log({"loss": 1, "note": "0.5", "z": 1j, "list": [1, 2], "text": np.str_("7")})
    assert [list(row)[2:] for row in rows(run)] == [["loss"]] * 3
    warnings = capsys.readouterr().err.splitlines()
    assert len(warnings) == 4
    assert "'note'" in warnings[0]


@pytest.mark.parametrize(
    ("metrics", "arguments", "named"),
    [
        ({"ok": 1, "scores": np.zeros(3)}, {}, "'scores'"),
        ({"ok": 1, "val/timestamp": 1}, {}, "'val/timestamp'"),
        ({"": 1}, {}, "key"),
        ({"ok": 1}, {"step": -1}, "step"),
        ({"ok": 1}, {"step": 1.5}, "step"),
        ({"ok": 1}, {"epoch": "one"}, "epoch"),
        ({"ok": 1}, {"weight": -1}, "weight"),
        ({"ok": 1}, {"weight": math.nan}, "weight"),
        ({"ok": 1}, {"split": ""}, "split"),
        ({"ok": 1}, {"split": "x" * 300}, "too long"),
        (0.5, {}, "mapping"),
    ],
)
def test_a_mistake_raises_at_once_and_changes_nothing(writer, run, metrics, arguments, named):
    with pytest.raises((ValueError, TypeError), match=named):
        writer.log(metrics, **arguments)
    assert writer.step == 0
    assert not run.exists()


@pytest.mark.parametrize(
    "arguments",
    [
        {"total_steps": 0},
        {"role": "test"},
        {"window": 0},
        {"resume": "yes"},
        {"config": 3},
        {"sinks": [tuimon.Console]},
    ],
)
def test_a_wrong_setting_is_named(run, arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments)).rstrip("s")):
        tuimon.Writer(run, **arguments)


def test_odd_split_names_stay_inside_the_run_and_read_back(writer, run):
    splits = ["../x", "a/b", "run", "RUN", ".", "验证"]
    for split in splits:
        writer.log({"loss": 1}, split=split)
    assert [path.name for path in run.parent.iterdir()] == ["run"]
    assert {metric["split"] for metric in status(run)["metrics"].values()} == set(splits)


def test_the_folder_stays_where_it_was_named(run, monkeypatch):
    monkeypatch.chdir(run.parent)
    with tuimon.Writer("run", total_steps=1e3) as writer:
        monkeypatch.chdir("/")
        writer.log({"loss": 1})
    assert events(run, "start")[0]["total_steps"] == 1000


def test_threads_may_log_at_once(writer, run):
    def work(number):
        for count in range(500):
            writer.log({f"t{number}": count})

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [row["step"] for row in rows(run)] == list(range(1, 2001))
    assert [value for _, value in points(run, "t3")] == list(range(500))


def test_two_writers_on_one_run_never_share_a_folder(run):
    with tuimon.Writer(run) as first, tuimon.Writer(run) as second:
        first.log({"a": 1})
        second.log({"b": 2})
        first.log({"a": 3})
    assert folders(run) == ["log-001", "log-002"]
    assert points(run, "a") == [(1, 1), (2, 3)]
    assert points(run, "b", folder="log-002") == [(1, 2)]


def test_a_closed_writer_warns_once_and_writes_nothing(writer, run, capsys):
    writer.log({"loss": 1})
    writer.close()
    writer.log({"loss": 2})
    writer.log({"loss": 3})
    assert len(rows(run)) == 1
    assert capsys.readouterr().err.count("is closed") == 1


def test_memory_does_not_grow_with_the_steps(writer):
    def memory_after(steps):
        for step in writer.track(range(steps)):
            writer.log({"loss": step / 7})
        for step in range(steps):
            writer.log({"loss": step / 7, f"sparse{step % 3}": 1.0})
        writer.summary()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -memory_after(500) + memory_after(5000) < 50_000
    finally:
        tracemalloc.stop()


def test_writing_a_run_loads_only_the_standard_library(run):
    code = """
        with tuimon.Writer(RUN, config={"a": 1}, sinks=[tuimon.Console(keys=[])], resume=True) as writer:
            for batch in writer.track(range(3)):
                writer.log({"loss": 0.5})
        loaded = {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names
        print(*sorted(name for name in loaded if not name.startswith("_") and name != "sitecustomize"))
    """
    at_start_up = {"google", "mpl_toolkits"}  # the .pth files of old packages load these
    assert set(run_script(run, code).stdout.split()) - at_start_up == {"tuimon"}


def test_many_keys_that_are_left_out_silence_no_other_warning(run, capsys):
    run.write_text("a file, where the folder should be")
    with tuimon.Writer(run) as writer:
        for number in range(300):
            writer.log({f"note{number}": "text"})
        writer.log({"loss": 1})
    said = capsys.readouterr().err
    assert (said.count("is left out"), said.count("more keys"), said.count("cannot write")) == (100, 1, 1)


@pytest.mark.parametrize("value", [0.5, np.float32(0.5)])
def test_keys_that_look_like_a_step_and_a_split_are_stored_with_one_notice(writer, run, capsys, value):
    for _ in range(2):
        writer.log({"iter": 1000, "val_loss": value})
    assert points(run, "val_loss") == [(1, 0.5), (2, 0.5)]
    [notice] = capsys.readouterr().err.splitlines()
    assert 'step=..., split="val"' in notice


def test_such_keys_need_no_notice_where_the_place_is_given(writer, capsys):
    writer.log({"iter": 1000, "value": 1}, step=1000)
    writer.log({"val_loss": 1}, split="train")
    assert capsys.readouterr().err == ""


def test_on_windows_one_line_says_to_use_wsl(run):
    code = """
        del os.O_DIRECTORY
        writer = tuimon.Writer(RUN)
        sys.platform = "win32"
        writer.log({"loss": 1})
        print(writer.meter("loss").last)
    """
    done = run_script(run, code)
    [line] = done.stderr.splitlines()
    assert ("WSL" in line, done.stdout, run.exists()) == (True, "1\n", False)
