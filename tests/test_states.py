"""Real processes that finish, crash, are killed or hang, as `tuimon status` and `tuimon wait` tell them."""

import signal
import subprocess
import sys

import pytest

from tests.runs import eventually, status, tuimon

ALIVE = ("running", "stalled")  # on a busy machine, a look may come a minute late
TRAINER = """
import os, sys, time
import tuimon

folder, ending, host = sys.argv[1:]
if host:
    here = os.uname()
    os.uname = lambda: os.uname_result((here.sysname, host, *here[2:]))
writer = tuimon.Writer(folder, total_steps=50)
for step in range(50 if ending in ("finish", "idle") else 30):
    writer.log({"loss": 1 / (1 + step)})
    time.sleep(0.005)
if ending == "crash":
    raise RuntimeError("CUDA out of memory")
if ending == "evaluate":
    for batch in writer.track(range(100_000), "val"):
        time.sleep(0.1)
if ending in ("hang", "idle"):
    time.sleep(3600)
"""


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Starts a trainer, and returns it with its run's folder once its last train row is on disk."""
    started = []

    def start(ending, host=""):
        folder = tmp_path_factory.mktemp("run")
        command = [sys.executable, "-c", TRAINER, str(folder), ending, host]
        started.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        rows, beat = folder / "log-001" / "train.jsonl", folder / "log-001" / "live.json"
        if ending in ("hang", "evaluate"):
            eventually(lambda: beat.exists() and rows.exists() and rows.read_text().count("\n") == 30)
        return started[-1], folder

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="module", autouse=True)
def silent_runs(train):
    """Started first, so that the minute that a stall takes passes during the other tests."""
    return {ending: train(ending)[1] for ending in ("evaluate", "hang", "idle")}


def test_a_run_that_finishes(train):
    _, folder = train("finish")
    assert tuimon("wait", folder).returncode == 0
    assert status(folder)["state"] == "finished"


def test_a_run_that_crashes_has_failed_with_its_exception(train):
    _, folder = train("crash")
    assert tuimon("wait", folder).returncode == 1
    run = status(folder)
    assert run["state"] == "failed"
    assert "CUDA out of memory" in run["reason"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_run_that_is_killed_is_dead_even_before_its_parent_reaps_it(train, how):
    process, folder = train("hang")
    assert status(folder)["state"] in ALIVE
    process.send_signal(how)
    assert tuimon("wait", folder).returncode == 1
    run = status(folder)
    assert (run["state"], run["eta_seconds"]) == ("dead", None)
    assert "process gone" in run["reason"]


def test_on_another_host_the_heartbeat_tells_the_living_from_the_dead(train):
    process, folder = train("hang", host="another-node")
    assert status(folder)["state"] in ALIVE
    process.kill()
    process.wait()
    run = status(folder)
    assert run["state"] == "dead"
    assert "heartbeat" in run["reason"]


def test_a_run_that_hangs_is_stalled_while_a_long_first_evaluation_is_not(silent_runs):
    evaluating, hung = silent_runs["evaluate"], silent_runs["hang"]
    waited = tuimon("wait", hung, "--alert", "stalled")
    assert waited.returncode == 3
    assert "stalled at step 30" in waited.stdout
    assert [status(folder)["state"] for folder in (hung, evaluating)] == ["stalled", "running"]


def test_a_process_that_idles_after_its_last_step_has_finished(silent_runs):
    waited = tuimon("wait", silent_runs["idle"], "--alert", "stalled")
    assert (waited.returncode, "no end record; process alive" in waited.stdout) == (0, True)
    assert status(silent_runs["idle"])["state"] == "finished"
