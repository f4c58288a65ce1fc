"""Another tool's log is alive for as long as the process that writes it."""

import subprocess
import sys
import time
from dataclasses import replace

import pytest

from tests.runs import eventually
from tuimon.analysis.health.assessment import Assessor
from tuimon.analysis.health.monitor import Monitor
from tuimon.report.follow import wait
from tuimon.sources.agent.probes import holder
from tuimon.store.loader import Loader
from tuimon.store.options import Options

SCRIPT = """
import os, sys
log = open(sys.argv[1], "w")
print("step,loss", *(f"{step},1" for step in range(1, 21)), sep="\\n", file=log, flush=True)
os.utime(log.name, (os.path.getmtime(log.name) - float(sys.argv[2]),) * 2)
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def trainer(tmp_path):
    started = []

    def start(silent_for=0):
        command = [sys.executable, "-c", SCRIPT, tmp_path / "log.csv", str(silent_for)]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            process.communicate()


def assess(loader):
    return Monitor().assess(loader.catch_up().runs[0])


@pytest.mark.parametrize(("silent_for", "state"), [(200, "running"), (7200, "stalled")])
def test_a_log_that_is_held_open_is_running_or_stalled(silent_for, state, trainer, tmp_path):
    trainer(silent_for)
    with Loader([str(tmp_path)], Options()) as loader:
        assert assess(loader).state == state


def test_many_paths_share_one_look_at_the_processes(tmp_path, monkeypatch):
    scans = []
    monkeypatch.setattr(holder, "pids_of", lambda users: scans.append(users) or [])
    monkeypatch.setattr(holder, "_PAUSE_IN_DOUBT", (600, 1))
    monkeypatch.setattr(holder, "_USUAL_PAUSE", (600, 1))
    logs = [tmp_path / f"{number}.csv" for number in range(30)]
    for log in logs:
        log.write_text("step,loss\n1,3\n2,2\n")
    with Loader(list(map(str, logs)), Options()) as loader:
        assert (len(loader.catch_up().runs), len(scans)) == (30, 1)


def test_a_first_look_at_a_log_with_no_clock_goes_by_how_long_its_process_wrote(trainer, tmp_path):
    trainer(silent_for=-2)  # so that it wrote for over 2 s, however coarse the file system's clock is
    with Loader([str(tmp_path)], Options()) as loader:
        run = loader.catch_up().runs[0]
    assert run.vitals.wrote_for >= 2
    runs = [replace(run, vitals=replace(run.vitals, wrote_for=seconds)) for seconds in (10, 100, None)]
    states = [Assessor().assess(run, time.time() + 400).state for run in runs]
    assert states == ["stalled", "running", "running"]


def test_lines_that_were_seen_to_come_one_by_one_are_not_taken_to_be_buffered(tmp_path):
    log = tmp_path / "train.log"
    command = [sys.executable, "-uc", "for step in range(99): print(f'step {step} loss 1.5', input())"]
    with log.open("w") as output, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as process:
        process.stdin.write(b"\n" * 30)
        process.stdin.flush()
        eventually(lambda: "step 29" in log.read_text())
        with Loader([str(log)], Options(live=True)) as loader:
            assert loader.catch_up().runs[0].vitals.flush_seconds == 240
            for step in range(30, 36):
                process.stdin.write(b"\n")
                process.stdin.flush()
                eventually(lambda step=step: loader.catch_up().runs[0].series["train/loss"].step[-1] >= step)
            assert loader.catch_up().runs[0].vitals.flush_seconds < 240
        process.kill()


@pytest.mark.parametrize(
    ("total", "state", "status"), [(20, "finished", 0), (50, "dead", 1), (None, "unknown", 1)]
)
def test_when_the_process_exits_the_total_decides(total, state, status, trainer, tmp_path):
    process = trainer()
    with Loader([str(tmp_path)], Options(total_steps=total, live=True)) as loader:
        assert assess(loader).state == "running"
        process.communicate()
        assert wait(loader, ()) == status
        assessment = assess(loader)
    assert (assessment.state, "exited" in assessment.reason) == (state, True)
