"""What the viewer makes of a job, under `tuimon run` and without it."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests import runs
from tests.launcher.jobs import LISTENER, TUIMON, until


def status(path):
    listed = runs.tuimon("status", path, "--json").stdout
    return json.loads(listed)["runs"][0] if listed else {}


def start_watching(job, *arguments):
    """`watch` with no terminal says when it has seen the run."""
    watcher = job.start([*TUIMON, "watch", *arguments], stdout=subprocess.PIPE, text=True)
    assert "running" in watcher.stdout.readline()
    return watcher


@pytest.mark.parametrize(
    ("last_line", "state", "cause"),
    [
        ("", "finished", ""),
        ("1 / 0", "failed", "ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", "failed", "SIGKILL"),
    ],
)
def test_a_watched_job_goes_from_running_straight_to_its_end(job, last_line, state, cause):
    job.start(job.command(LISTENER + last_line))
    until(lambda: "step 20 " in job.output())
    watcher = start_watching(job, job.run)
    job.stop()
    said = watcher.communicate()[0]
    assert state in said
    assert "dead" not in said
    run = status(job.run)
    assert (run["state"], run["metrics"]["train/loss"]["max"]) == (state, 1)
    assert cause in f"{run['reason']} {run['error']}"


def test_a_job_that_dies_before_its_first_step_is_a_failed_run(job):
    job.complete(job.command("import no_such_library"))
    run = status(job.run)
    assert (run["state"], run["error"]) == (
        "failed",
        "ModuleNotFoundError: No module named 'no_such_library'",
    )


TRAINER = """
import os, tuimon
writer = tuimon.Writer({run!r}, total_steps=10)
for _ in range({steps}):
    writer.log({{"loss": 1}})
"""


def test_a_wrapper_that_hides_a_writers_death_does_not_finish_the_run(job):
    killed = TRAINER.format(run=str(job.run), steps=3) + "os.kill(os.getpid(), 9)"
    job.complete(job.command(f"import subprocess, sys; subprocess.run([sys.executable, '-c', {killed!r}])"))
    assert status(job.run)["state"] == "dead"


def test_a_new_start_does_not_keep_the_end_of_the_writer_before_it(job):
    job.complete(job.command(TRAINER.format(run=str(job.run), steps=10)))
    assert status(job.run)["state"] == "finished"
    job.complete(job.command("import no_such_library"))
    run = status(job.run)
    assert (run["state"], run["step"]) == ("failed", 10)
    assert "no_such_library" in run["error"]


def test_a_job_whose_tuimon_was_killed_is_still_running(job):
    launcher = job.start(job.command(LISTENER))
    job.wait_until_ready()
    launcher.kill()
    until(lambda: "step 20 " in job.output())
    assert status(job.run)["state"] == "running"


@pytest.mark.skipif(not os.path.exists("/proc/self/fd"), reason="needs /proc")
@pytest.mark.parametrize(("total", "state"), [([], "unknown"), (["--total-steps", "100000"], "dead")])
def test_the_death_of_the_process_that_holds_a_log_is_told(job, total, state):
    with (log := job.folder / "nohup.out").open("w") as file:
        trainer = job.start([sys.executable, "-uc", LISTENER], stdout=file)
    until(lambda: "step 20 " in log.read_text())
    watcher = start_watching(job, log, *total)
    trainer.send_signal(signal.SIGKILL)
    assert state in watcher.communicate()[0]
