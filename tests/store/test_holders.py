"""Another tool's log is alive for as long as the process that writes it."""

import subprocess
import sys

import pytest

from tuimon.analysis.health.monitor import Monitor
from tuimon.report.follow import wait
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
