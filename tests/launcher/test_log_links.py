import json
import os
import sys

import pytest

from tests import runs
from tests.launcher.jobs import until

pytestmark = pytest.mark.skipif(not os.path.exists("/proc/self/fd"), reason="needs /proc")

# Takes the log's name, and whether to hold it open. It logs until the file `stop` appears.
LOGGER = """
import itertools, json, os, sys, time
name, holds = os.environ["LOG"], os.environ.get("HOLD")
os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
held = holds and open(name, "a")
for step in itertools.count(1):
    with open(name, "a") as file:
        print(json.dumps({"step": step, "logged": 1 / step}), file=file)
    if step == 5:
        print("ready")
    if step > 5 and os.path.exists("stop"):
        break
    time.sleep(0.02)
"""


def environment(log, **more):
    return {**os.environ, "LOG": log, **more}


def targets(job):
    links = [path for path in (*job.run.glob("*"), *job.run.glob("logs/*")) if path.is_symlink()]
    return {os.path.relpath(link.resolve(), job.folder.resolve()) for link in links}


def status(job):
    [run] = json.loads(runs.tuimon("status", job.run, "--json").stdout)["runs"]
    return run, {metric["name"] for metric in run["metrics"].values()}


def test_a_writers_points_are_the_runs(job):
    script = (
        "import tuimon\nwith tuimon.Writer('out/a') as writer:\n"
        "    for step in range(1, 21): \n"
        "        writer.log({'logged': 1 / step}, step=step); print('step', step, 'loss', 1 / step)"
    )
    assert job.complete(job.command(script)).returncode == 0
    run, metrics = status(job)
    assert (targets(job), run["format"], run["state"], metrics) == (
        {"out/a"},
        "tuimon",
        "finished",
        {"logged"},
    )


def test_a_log_that_is_opened_for_each_row_is_found_and_an_old_one_is_not(job):
    (job.folder / "out/old").mkdir(parents=True)
    (job.folder / "out/old/log.jsonl").write_text('{"step":1,"loss":1}\n{"step":2,"loss":1}\n')
    os.utime(job.folder / "out/old/log.jsonl", (1, 1))
    job.stop()
    for _ in range(2):
        job.complete(job.command(LOGGER), env=environment("out/new/log.jsonl"))
    run, metrics = status(job)
    assert (targets(job), run["name"], metrics) == ({"out/new"}, "run", {"logged"})


def test_a_log_in_the_working_folder_is_linked_alone(job):
    job.stop()
    job.complete(job.command(LOGGER), env=environment("metrics.jsonl"))
    assert targets(job) == {"metrics.jsonl"}
    assert (status(job)[0]["state"], status(job)[1]) == ("finished", {"logged"})


@pytest.mark.parametrize("rival_holds", ["", "1"])
def test_the_log_of_another_job_in_the_same_folder_is_left_alone(job, rival_holds):
    command = job.command(LOGGER)
    job.start([sys.executable, "train.py"], env=environment("out/theirs.jsonl", HOLD=rival_holds))
    launcher = job.start(command, env=environment("out/ours.jsonl", HOLD="1"))
    until(lambda: targets(job) == {"out/ours.jsonl"})
    job.stop()
    launcher.wait()
    assert targets(job) == {"out/ours.jsonl"}


def test_under_slurm_a_log_that_only_changed_may_be_another_nodes(job):
    job.stop()
    job.complete(job.command(LOGGER), env=environment("a/log.jsonl", SLURM_JOB_ID="7"))
    assert targets(job) == set()
    job.complete(job.command(LOGGER, "--out=b"), env=environment("b/log.jsonl", SLURM_JOB_ID="7"))
    assert targets(job) == {"b"}


def test_lightnings_csv_log_is_found(job):
    pytest.importorskip("lightning")
    script = """
from lightning.fabric.loggers import CSVLogger
logger = CSVLogger(".", flush_logs_every_n_steps=5)
for step in range(20):
    logger.log_metrics({"train_loss": 1 / (1 + step)}, step)
logger.finalize("success")
"""
    job.complete(job.command(script))
    assert targets(job) == {"lightning_logs/version_0"}
    assert status(job)[0]["metrics"]["train/loss"]["count"] == 20


def test_under_torchrun_the_workers_log_is_found_and_they_are_signalled_once(job):
    pytest.importorskip("torch")
    script = """
import os, signal, time, tuimon
signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"got SIGTERM\\n"))
writer = tuimon.Writer("out")
writer.log({"loss": 1.0}, step=1)
os.write(1, b"ready\\n")
while not os.path.exists("stop"):
    time.sleep(0.05)
"""
    command = job.command(script)
    command[-1:-1] = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    launcher = job.start(command)
    until(lambda: job.output().count("ready") == 2 and targets(job) == {"out"})
    launcher.terminate()
    until(lambda: len(job.signals()) == 2)
    job.stop()
    launcher.wait()
    assert (job.signals(), job.records()[-1]["state"]) == (["SIGTERM"] * 2, "stopped")


def runs_in(folder):
    found = json.loads(runs.tuimon("status", folder, "--json").stdout)["runs"]
    return sorted((run["name"], run["format"], run["state"]) for run in found)


@pytest.mark.parametrize("log", ["out/a/log.jsonl", "log.jsonl"])
def test_a_folder_that_holds_both_the_job_and_its_log_has_one_run(job, log):
    job.stop()
    job.complete(job.command(LOGGER), env=environment(log))
    assert runs_in(job.folder) == [("run", "jsonl", "finished")]


def test_a_log_that_a_later_job_writes_is_no_longer_the_earlier_jobs(job):
    job.stop()
    for name, status in ("a", 1), ("b", 0):
        command = job.command(f"{LOGGER}sys.exit({status})")
        command[command.index("--dir") + 1] = f"runs/{name}"
        job.complete(command, env=environment("out/log.jsonl"))
    assert runs_in(job.folder / "runs") == [("a", "console", "failed"), ("b", "jsonl", "finished")]
    assert runs_in(job.folder) == [("runs/a", "console", "failed"), ("runs/b", "jsonl", "finished")]


def test_two_loggers_of_one_job_both_get_its_end(job):
    script = (
        "import os\nfor name, rows in ('a/log.csv', 'step,loss\\n1,2\\n2,1\\n'), ('b/log.jsonl', ROWS):\n"
    )
    script += "    os.mkdir(name[0]); open(name, 'w').write(rows)\nraise SystemExit(3)"
    job.complete(
        job.command(script.replace("ROWS", repr('{"step": 1, "loss": 2}\n{"step": 2, "loss": 1}\n')))
    )
    assert runs_in(job.run) == [("run/csv", "csv", "failed"), ("run/jsonl", "jsonl", "failed")]
