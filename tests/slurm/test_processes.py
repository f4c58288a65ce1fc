"""`tuimon jobs` where there is no SLURM. Other tests' processes show too, so these look only at their own."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs import TUIMON, eventually, learning, tuimon, write_attempt
from tests.slurm.login_node import login_node

pytestmark = pytest.mark.skipif(not os.path.exists("/proc/self/fd"), reason="processes are found in /proc")

TRAIN = shlex.join([sys.executable, str(Path(__file__).with_name("train.py"))])
PYTHON = shlex.quote(sys.executable)
BOTH = """
import time
with open("both/metrics.jsonl", "w", buffering=1) as log:
    for step in range(1, 9999):
        print(f"step {step} loss {1 / step:.4f}", flush=True)
        print('{"step": %d, "loss": %f}' % (step, 1 / step), file=log)
        time.sleep(0.1)
"""
SERVER = """
import itertools, time
for count in itertools.count():
    print(time.strftime("%F %T"), f"GET /items/{count} 200 in {count % 7 + 0.5} ms", flush=True)
    time.sleep(0.1)
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def start(command):
        options = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "start_new_session": True}
        started.append(subprocess.Popen(command, shell=True, **options))
        return started[-1]

    yield start
    for process in started:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for_rows(folder, *logs):
    eventually(
        lambda: all((folder / log).exists() and (folder / log).read_text().count("\n") > 20 for log in logs)
    )


def listed(folder):
    runs = json.loads(tuimon("jobs", "--json", check=True).stdout)["runs"]
    prefix = f"{folder.resolve()}/"
    return {run["path"].removeprefix(prefix): run for run in runs if run["path"].startswith(prefix)}


def test_each_training_is_one_row_with_the_command_that_would_stop_it(tmp_path, start):
    (tmp_path / "both").mkdir()
    writer = start(f"exec {TRAIN} writer runs/a")
    printer = start(f"exec {TRAIN} print . >nohup.out")
    start(f"{TRAIN} csv table")  # which is closed after each row
    start(f"{PYTHON} -c {shlex.quote(BOTH)} | tee both.log")
    wait_for_rows(tmp_path, "runs/a/log-001/train.jsonl", "nohup.out", "table/metrics.csv", "both.log")
    runs = listed(tmp_path)
    assert {path: run["state"] for path, run in runs.items()} == dict.fromkeys(
        ["runs/a", "nohup.out", "table", "both"], "running"
    )
    assert runs["runs/a"]["stop_command"] == f"kill {writer.pid}"
    assert runs["nohup.out"]["stop_command"] == f"kill {printer.pid}"
    assert (
        runs["runs/a"].keys()
        == json.loads(tuimon("status", tmp_path / "runs/a", "--json").stdout)["runs"][0].keys()
    )
    assert writer.poll() is printer.poll() is None


def test_servers_viewers_and_finished_runs_are_left_out(tmp_path, start):
    start(f"{PYTHON} -c {shlex.quote(SERVER)} >server.log")
    start(f"{TRAIN} writer runs/a")
    start(f"{TUIMON} watch runs/a >progress.log")
    write_attempt(tmp_path / "runs/old", learning(range(1, 200)))
    wait_for_rows(tmp_path, "server.log", "runs/a/log-001/train.jsonl")
    eventually(lambda: (tmp_path / "progress.log").read_text().count("running") > 4)
    assert list(listed(tmp_path)) == ["runs/a"]


def test_with_nothing_to_show_it_says_what_it_looked_for(tmp_path):
    host = login_node(tmp_path / "host", tmp_path)
    done = tuimon("jobs", "gpu4", "--json", "--ssh", host.ssh)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"runs": []})
    assert "nothing is training on gpu4: it has no squeue, and no process of yours writes" in done.stderr


def test_a_host_that_cannot_be_reached_is_a_failure(tmp_path):
    host = login_node(tmp_path / "host", tmp_path)
    done = tuimon("jobs", "nowhere", "--ssh", host.ssh)
    assert done.returncode == 1
    assert "nowhere" in done.stderr
    assert "<jobs>" not in done.stderr


@pytest.mark.parametrize("typed", ["runs/a", "gpu3:runs", ""])
def test_a_path_is_no_host(typed):
    done = tuimon("jobs", typed)
    assert done.returncode == 2
    assert "for a path, use tuimon watch" in done.stderr
