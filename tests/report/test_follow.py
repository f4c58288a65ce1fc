import math
import signal
import subprocess

import pytest

from tests.runs import TUIMON, append, learning, rows, tuimon, write_attempt


def start(*arguments):
    return subprocess.Popen(
        [TUIMON, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job ignores SIGINT, and hands that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_with_no_terminal_watch_waits_for_a_run_and_prints_lines_until_it_ends(tmp_path):
    with start("watch", tmp_path / "a") as watch:
        assert str(tmp_path / "a") in watch.stderr.readline()
        run = write_attempt(tmp_path / "a", learning(range(1, 51)), total_steps=100, end=None)
        assert any("step 50/100" in line for line in watch.stdout)  # it may see the run half written
        append(run / "log-001/train.jsonl", learning(range(51, 101))["train"])
        append(run / "log-001/run.jsonl", [{"event": "end", "state": "finished"}])
        rest = watch.stdout.read()
    assert watch.returncode == 0
    assert rest.splitlines()[-1].startswith("a: finished  step 100/100  100%")
    assert "\x1b" not in rest


def test_the_hook_runs_once_for_each_alert_and_for_the_end_and_names_stay_out_of_its_shell(tmp_path):
    name = "$(touch hacked)`touch hacked`;loss"
    write_attempt(
        tmp_path / "a", {"train": rows(range(1, 30), **{name: lambda step: math.nan if step > 9 else 1.0})}
    )
    hook = 'printf "%s|%s|%s\\n" "$TUIMON_KIND" "$TUIMON_METRIC" "$TUIMON_STEP" >> told'
    assert tuimon("watch", "a", "--on-alert", hook, cwd=tmp_path).returncode == 0
    assert (tmp_path / "told").read_text().splitlines() == [f"nonfinite|train/{name}|10", "finished||29"]
    assert not (tmp_path / "hacked").exists()


def test_a_hook_that_fails_is_reported(tmp_path):
    result = tuimon("watch", write_attempt(tmp_path, learning([1])), "--on-alert", "exit 7")
    assert (result.returncode, "exit status 7" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("end", "flags", "status"), [("finished", [], 0), ("stopped", [], 1), (None, ["--alert", "nonfinite"], 3)]
)
def test_wait_tells_the_outcome_by_its_status(end, flags, status, tmp_path):
    run = write_attempt(
        tmp_path, {"train": rows(range(1, 30), loss=lambda step: math.nan if step > 9 else 1.0)}, end=end
    )
    assert tuimon("wait", run, *flags).returncode == status


def test_an_unknown_kind_of_alert_is_wrong_usage(tmp_path):
    result = tuimon("wait", tmp_path, "--alert", "nan")
    assert (result.returncode, "nonfinite" in result.stderr) == (2, True)


@pytest.mark.parametrize("command", ["watch", "wait"])
def test_ctrl_c_ends_it_quietly(command, tmp_path):
    with start(command, tmp_path / "never") as waiting:
        assert "waiting" in waiting.stderr.readline()
        waiting.send_signal(signal.SIGINT)
        assert waiting.stderr.read().strip() == ""
    assert waiting.returncode == 130
