import json
import math

import pytest

from tests.runs import learning, rows, tuimon, write_attempt


def test_json_gives_the_figures_of_each_metric(tmp_path):
    logged = rows(range(1, 31), loss=lambda step: math.nan if step == 25 else float(step))
    write_attempt(tmp_path / "a", {"train": logged}, total_steps=30)
    [run] = json.loads(tuimon("status", "a", "--json", cwd=tmp_path).stdout)["runs"]
    expected = {"name": "a", "path": "a", "format": "tuimon", "state": "finished", "attempts": 1, "step": 30}
    assert run.items() >= (expected | {"total_steps": 30, "epoch": None, "eta_seconds": None}).items()
    assert run["metrics"]["train/loss"] == {
        "split": "train",
        "name": "loss",
        "count": 30,
        "nonfinite": 1,
        "last": 30,
        "last_step": 30,
        "median": 20,
        "min": 1,
        "max": 30,
        "best": 1,
        "best_step": 1,
    }
    assert [(alert["kind"], alert["metric"], alert["step"]) for alert in run["alerts"][:1]] == [
        ("nonfinite", "train/loss", 25)
    ]


def test_a_folder_of_runs_gets_a_line_each(tmp_path):
    for name, end in (("a", "finished"), ("b", "stopped")):
        write_attempt(tmp_path / name, learning(range(1, 101)), total_steps=200, end=end)
    lines = tuimon("status", tmp_path).stdout.splitlines()
    assert [line.split()[:5] for line in lines[1:]] == [
        ["a", "finished", "step", "100/200", "50%"],
        ["b", "stopped", "step", "100/200", "50%"],
    ]


def test_names_cannot_drive_the_terminal(tmp_path):
    write_attempt(tmp_path / "a\x1b]0;x\x07", {"train": [{"step": 1, "\x1b[2Jloss[/x]": 1}]})
    shown = tuimon("status", tmp_path).stdout
    assert r"train/\x1b[2Jloss[/x]" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("command", [["status"], ["export", "--to", "csv"]])
def test_a_missing_path_is_one_line_that_names_it(command, tmp_path):
    result = tuimon(*command, tmp_path / "nothing")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == f"tuimon: {tmp_path / 'nothing'}: no such file or folder\n"


def test_a_missing_path_leaves_the_others_shown(tmp_path):
    result = tuimon("status", write_attempt(tmp_path / "a", learning([1])), tmp_path / "nothing")
    assert (result.returncode, result.stdout.splitlines()[0][:11]) == (1, "a: finished")


def test_total_steps_can_be_given(tmp_path):
    assert (
        "5/50 · 10%"
        in tuimon("status", write_attempt(tmp_path, learning(range(1, 6))), "--total-steps", 50).stdout
    )


def test_a_start_with_no_step_is_no_attempt_in_the_table_either(tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 31)), end="stopped")
    write_attempt(tmp_path / "a", {}, folder="log-002", end="stopped")
    assert "attempts" not in tuimon("status", tmp_path / "a").stdout.splitlines()[0]


@pytest.mark.parametrize(
    ("tail", "story", "good"),
    [
        ([4.9, 632, 1.7e7, 3.9e21], "the loss diverged from step 288, NaN from 292", 287),
        ([0.4, 0.5, 0.4, 0.9], "the loss was NaN from step 292", 291),
    ],
)
def test_the_last_good_step_is_before_a_steep_rise_into_nan(tmp_path, tail, story, good):
    losses = [*(0.4 + 0.1 * math.sin(step) for step in range(287)), *tail, *[math.nan] * 9]
    write_attempt(tmp_path / "a", {"train": rows(range(1, 301), loss=lambda step: losses[step - 1])})
    assert f"  {story}\n  last good step {good}\n" in tuimon("status", tmp_path / "a").stdout


@pytest.mark.parametrize(
    ("apart", "loss", "quoted"),
    [
        (1, lambda row: 31 - row, "10"),
        (20, lambda row: 31 - row, "3"),
        (1, lambda row: math.nan if row > 27 else 7, "NaN"),
        (1, lambda row: 7 if row % 5 == 1 else math.nan, "7"),
    ],
)
def test_a_summary_is_not_old_news(tmp_path, apart, loss, quoted):
    logged = rows(range(apart, 30 * apart + 1, apart), loss=lambda step: loss(step // apart))
    line = tuimon("wait", write_attempt(tmp_path / "a", {"train": logged})).stdout
    assert float(line.split("train/loss ")[1].split()[0]) == pytest.approx(float(quoted), nan_ok=True)
