"""Jobs on a real SLURM, each seen from its own node and through a login node.

SLURM looks at time limits only twice a minute, so the first test starts that wait and a late one ends it.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.runs import TUIMON, tuimon
from tests.slurm.cluster import NODE, until
from tests.slurm.login_node import login_node

pytestmark = pytest.mark.xdist_group("slurm")

TRAIN = shlex.join([sys.executable, str(Path(__file__).with_name("train.py"))])
# A batch script, the path to watch, and the file that grows.
WAYS = {
    "writer": (f"srun {TRAIN} writer run", "run", "run/log-001/train.jsonl"),
    "printed": (f"{TRAIN} print .", "slurm-{}.out", "slurm-{}.out"),
    "csv": (f"{TRAIN} csv run", "run", "run/metrics.csv"),
    "command": (f"exec {TUIMON} run --dir run -- {TRAIN} print .", "run", "run/output.log"),
}


class Training(NamedTuple):
    job: str
    path: Path
    log: Path


def has_rows(log):
    return log.exists() and log.read_text().count("\n") > 25


class Viewers:
    """`tuimon` on the node itself, and through the login node."""

    def __init__(self, cluster, folder):
        self.environment = {**cluster.environment, "TUIMON_SSH": login_node(folder, cluster.bin).ssh}
        self.environment["XDG_CACHE_HOME"] = str(folder / "cache")

    def runs(self, *arguments):
        done = tuimon(*arguments, "--json", env=self.environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["runs"]

    def look(self, trainings):
        """Each training as it is seen from both places."""
        seen = []
        for host in ("", "gpu4:"):
            runs = self.runs("status", *(f"{host}{training.path}" for training in trainings))
            seen += zip(trainings, runs, strict=True)
        return seen

    def wait(self, path):
        command = [TUIMON, "wait", path]
        return subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def viewers(cluster, tmp_path_factory):
    return Viewers(cluster, tmp_path_factory.mktemp("login"))


@pytest.fixture(scope="module")
def train(cluster, tmp_path_factory):
    """Starts a job for each way to log, and waits for its rows."""

    def train(*options, ways=WAYS, steps=""):
        trainings = []
        for way in ways:
            folder, (script, *files) = tmp_path_factory.mktemp(way).resolve(), WAYS[way]
            job = cluster.submit(folder, f"{script} {steps}", *options)
            trainings.append(Training(job, *(folder / file.format(job) for file in files)))
        until(lambda: all(has_rows(training.log) for training in trainings))
        return trainings

    return train


@pytest.fixture(scope="module")
def short_of_time(cluster, train, viewers):
    """Jobs as they were seen with half an hour left, and whose limit has now been reached."""
    seen = viewers.look(trainings := train("--time=30"))
    for training in trainings:
        cluster.run("scontrol", "update", f"job={training.job}", "EndTime=now+2")
    return trainings, seen


def assert_ended(cluster, viewers, trainings, state, cause):
    until(lambda: all(cluster.state(training.job) == state for training in trainings))
    for training, run in viewers.look(trainings):
        assert (run["job"]["id"], run["job"]["state"]) == (training.job, state), run["path"]
        assert run["state"] in ("dead", "stopped", "failed"), run["path"]
        assert run["reason"].startswith(cause), run["path"]
        assert run["stop_command"] is None


def test_a_run_that_will_not_make_it_says_how_far_it_gets(short_of_time):
    for training, run in short_of_time[1]:
        job = run["job"]
        assert (run["state"], job["id"], job["nodes"]) == ("running", training.job, NODE), run["path"]
        assert 0 < job["seconds_left"] <= 30 * 60
        assert f"scancel {training.job}" in run["stop_command"]
        if run["total_steps"]:
            [alert] = [alert for alert in run["alerts"] if alert["kind"] == "time-limit"]
            assert run["step"] < alert["step"] < 20_000  # at ten steps a second, at most
            assert alert["message"].endswith(f"it will reach step {alert['step']:,} of 100,000")


def test_a_cancellation_is_named(cluster, train, viewers):
    trainings = train()
    cluster.run("scancel", *(training.job for training in trainings))
    assert_ended(cluster, viewers, trainings, "CANCELLED", "cancelled")


def test_a_requeued_job_is_queued_and_wait_goes_on_until_it_finishes(cluster, train, viewers):
    trainings = train(steps='$([ -n "$SLURM_RESTART_COUNT" ] && echo 5 || echo 100000)')
    jobs = ",".join(training.job for training in trainings)
    waits = [viewers.wait(f"{host}{training.path}") for training in trainings for host in ("", "gpu4:")]
    try:
        cluster.run("scontrol", "requeuehold", jobs)
        until(lambda: all(cluster.state(training.job) == "PENDING" for training in trainings))
        for training, run in viewers.look(trainings):
            assert run["state"] == "queued", run["path"]
            assert run["reason"].startswith(f"requeued; job {training.job} is pending: "), run["path"]
        assert [wait.poll() for wait in waits] == [None] * len(waits)
        cluster.run("scontrol", "release", jobs)
        for wait in waits:
            assert (": finished" in wait.communicate(timeout=120)[0], wait.returncode) == (True, 0), wait.args
    finally:
        for wait in waits:
            wait.kill()
            wait.communicate()


def test_jobs_lists_an_array_and_its_neighbours_once_each(cluster, viewers, tmp_path):
    project = tmp_path.resolve()
    task = f"{TRAIN} writer runs/seed$SLURM_ARRAY_TASK_ID"
    array = cluster.submit(project, task, "--array=0-3%2", "--job-name=seeds")
    printed = cluster.submit(project, f"{TRAIN} print .", "--job-name=a b", "--output=%x-%j.log")
    table = cluster.submit(project, f"{TRAIN} csv tables/job_$SLURM_JOB_ID")
    broken = cluster.submit(project, f"{sys.executable} -c 'import absent'", "--job-name=broken")
    held = cluster.submit(project, "true", "--hold", "--job-name=held")
    logs = ["runs/seed0/log-001/train.jsonl", "runs/seed1/log-001/train.jsonl", f"a b-{printed}.log"]
    logs.append(f"tables/job_{table}/metrics.csv")
    until(lambda: all(has_rows(project / log) for log in logs))
    until(lambda: cluster.state(broken) == "FAILED")

    for hosts in ([], ["gpu4"]):
        runs = [run for run in viewers.runs("jobs", *hosts) if str(project) in run["path"]]
        assert sorted(
            (run["job"]["id"], run["name"], run["state"], bool(run["step"])) for run in runs
        ) == sorted(
            [
                (f"{array}_0", "seed0", "running", True),
                (f"{array}_1", "seed1", "running", True),
                (f"{array}_[2-3]", f"seeds {array}_[2-3]", "queued", False),
                (printed, f"a b {printed}", "running", True),
                (table, f"job_{table}", "running", True),
                (broken, f"broken {broken}", "failed", False),
                (held, f"held {held}", "queued", False),
            ]
        )
    [task] = viewers.runs("status", f"gpu4:{project}/slurm-{array}_3.out")
    assert (task["state"], task["job"]["reason"]) == ("queued", "JobArrayTaskLimit")
    line = f"- held {held}: job {held} is pending: JobHeldUser · to stop it: ssh gpu4 'scancel {held}'"
    assert line in tuimon("jobs", "gpu4", env=viewers.environment).stdout.splitlines()
    assert cluster.state(held) == "PENDING"
    cluster.run("scancel", array, printed, table, held)


def test_a_job_that_is_cancelled_while_pending_has_not_died(cluster, viewers, tmp_path):
    job = cluster.submit(tmp_path, "true", "--hold")
    cluster.run("scancel", job)
    until(lambda: cluster.state(job) == "CANCELLED")
    [run] = viewers.runs("status", f"{tmp_path}/slurm-{job}.out")
    assert (run["state"], run["reason"]) == ("stopped", "cancelled before it started")


def test_the_screen_follows_a_job_from_the_queue_into_its_training(cluster, viewers, terminal, tmp_path):
    job = cluster.submit(tmp_path, f"{TRAIN} writer fit", "--time=30", "--hold", "--job-name=fit")
    terminal.start("env", f"TUIMON_SSH={viewers.environment['TUIMON_SSH']}", TUIMON, "jobs", "gpu4")
    terminal.wait_for("jobs on gpu4", "1 queued")
    terminal.press("/", "fit", "Enter")
    terminal.wait_for("1 of ", f"to stop it: ssh gpu4 'scancel {job}'")
    terminal.press("Enter")
    terminal.wait_for("no metrics yet", f"job {job} is pending: JobHeldUser")
    cluster.run("scontrol", "release", job)
    terminal.wait_for("running", f"job {job} · ", "s left", "time limit in")
    cluster.run("scancel", job)


def test_a_time_limit_is_named(cluster, viewers, short_of_time):
    assert_ended(cluster, viewers, short_of_time[0], "TIMEOUT", "time limit")


def test_a_preemption_is_named(cluster, train, viewers, tmp_path):
    trainings = train(ways=["writer"])
    cluster.submit(tmp_path, "true", "--partition=urgent", "--exclusive")
    assert_ended(cluster, viewers, trainings, "PREEMPTED", "pre-empted")


def test_a_node_failure_is_named(cluster, train, viewers):
    trainings = train("--no-requeue", ways=["writer"])
    cluster.run("scontrol", "update", f"node={NODE}", "state=down", "reason=test")
    try:
        until(lambda: not cluster.run("squeue", "-h", "-t", "running,completing"))
    finally:
        cluster.run("scontrol", "update", f"node={NODE}", "state=idle")
    assert_ended(cluster, viewers, trainings, "NODE_FAIL", "node failure")
