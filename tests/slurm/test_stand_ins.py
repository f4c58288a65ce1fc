"""What a real cluster of one node cannot show, with scripts in place of `squeue` and `sacct`."""

import json
import os
import time

import pytest

from tests.runs import append, rows, tuimon, write_attempt
from tuimon.host import squeue
from tuimon.model.job import Job

NOW = int(time.time())


class Slurm:
    """Commands that print what they are told to, and note each call."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}

    def answer(self, command, script):
        (self.folder / command).write_text(f"#!/bin/sh\necho {command} >>{self.folder}/calls\n{script}\n")
        (self.folder / command).chmod(0o755)

    def prints(self, command, *rows):
        (self.folder / f"{command}.rows").write_text(
            "".join("\x1f".join(map(str, row)) + "\n" for row in rows)
        )
        self.answer(command, f"cat {self.folder}/{command}.rows")

    def job(self, id="7", state="RUNNING", *, cluster="ours", start=NOW - 900, end=NOW + 900, restarts=0):
        where = id, id, "fit", state, "None", cluster, "node1", 1, "node1"
        return *where, restarts, 0, start, start, end, "me", self.folder, "", ""

    def status(self, *paths):
        return json.loads(tuimon("status", *paths, "--json", env=self.environment).stdout)["runs"]

    def calls(self):
        return (self.folder / "calls").read_text().split()


@pytest.fixture
def slurm(tmp_path):
    return Slurm(tmp_path.resolve())


def aged(folder, seconds):
    for file in folder.rglob("*"):
        os.utime(file, (NOW - seconds, NOW - seconds))
    return folder


def killed_run(folder, *, ago=10, job="7", records=()):
    """Its process was on this machine, and is gone."""
    train = rows(range(1, 101), start=NOW - ago - 50, loss=lambda step: 1 / step)
    process = {"host": os.uname().nodename, "pid": os.getpid(), "pid_start": -1}
    record = {"job_id": job, "cluster": "ours"}
    return aged(
        write_attempt(folder, {"train": train}, end=None, records=records, slurm=record, **process), ago
    )


def json_log(folder, began):
    append(folder / "metrics.jsonl", rows(range(1, 101), start=began, loss=lambda step: 1 / step))
    return folder


def test_out_of_memory_is_named(slurm):
    slurm.prints("squeue", slurm.job(state="OUT_OF_MEMORY", end=NOW - 5))
    [run] = slurm.status(killed_run(slurm.folder / "run"))
    assert (run["state"], run["reason"]) == ("dead", "out of memory")


TRACEBACK = 'Traceback (most recent call last):\n  File "/home/me/fit.py", line 6, in step\nIndexError: 3\n'


@pytest.mark.parametrize(
    ("state", "sooner", "headline"),
    [
        ("CANCELLED", 20, "crashed in step (fit.py:6)"),
        ("CANCELLED", 0, "ended by the scheduler: cancelled"),
        ("TIMEOUT", 400, "crashed in step (fit.py:6)"),
        ("TIMEOUT", 60, "ended by the scheduler: time limit"),  # it may have had a warning
    ],
)
def test_a_crash_before_the_end_of_its_job_is_the_cause(slurm, state, sooner, headline):
    slurm.prints("squeue", slurm.job(state=state, end=NOW - 5))
    end = {"event": "end", "state": "failed", "error": "IndexError: 3", "traceback": TRACEBACK}
    run = killed_run(slurm.folder / "run", ago=5 + sooner, records=[{**end, "timestamp": NOW - 5 - sooner}])
    said = tuimon("status", run, env=slurm.environment).stdout
    assert f"! {headline}\n" in said
    assert "in step (fit.py:6)" in said


def test_a_crash_that_was_printed_before_a_cancellation_is_the_cause(slurm):
    slurm.prints("squeue", slurm.job(state="CANCELLED", end=NOW - 5))
    steps = "".join(f"step {n}/900 loss {1 / n:.4f}\n" for n in range(1, 50))
    cancelled = "slurmstepd: error: *** JOB 7 ON node1 CANCELLED AT 2024-05-21T10:00:00 ***\n"
    (slurm.folder / "slurm-7.out").write_text(steps + TRACEBACK + cancelled)
    said = tuimon("status", aged(slurm.folder, 5) / "slurm-7.out", env=slurm.environment).stdout
    assert "! crashed in step (fit.py:6)\n" in said
    assert "later its job was ended by the scheduler: cancelled" in said


def test_the_table_says_why_the_scheduler_stopped_a_run(slurm):
    slurm.prints("squeue")
    steps = "".join(f"step {n}/900 loss {1 / n:.4f}\n" for n in range(1, 50))
    limit = "slurmstepd: error: *** JOB 7 ON node1 CANCELLED AT 2024-05-21T10:00:00 DUE TO TIME LIMIT ***\n"
    (slurm.folder / "late.log").write_text(steps + limit)
    (slurm.folder / "left.log").write_text(f"{steps}KeyboardInterrupt\n")
    table = tuimon("status", "late.log", "left.log", cwd=slurm.folder, env=slurm.environment).stdout
    [line] = [line for line in table.splitlines() if line.startswith("!")]
    assert "late.log: stopped: ended by the scheduler: time limit" in line


def test_the_accounts_name_the_end_of_a_job_that_the_queue_has_forgotten(slurm):
    slurm.prints("squeue")
    slurm.prints(
        "sacct", (7, 7, "fit", "CANCELLED by 1000", "ours", "0:15", NOW - 9000, NOW - 9000, NOW - 7200, "/")
    )
    [run] = slurm.status(killed_run(slurm.folder / "run", ago=7200))
    assert (run["state"], run["reason"]) == ("dead", "cancelled")


@pytest.mark.parametrize(
    ("listed", "ago"),
    [
        pytest.param({"cluster": "theirs"}, 10, id="another cluster's"),
        pytest.param({}, 86_400, id="a reused id"),
        pytest.param({"restarts": 1}, 86_400, id="a reused id, requeued"),
    ],
)
def test_another_job_with_the_same_id_is_not_the_runs(slurm, listed, ago):
    slurm.prints("squeue", slurm.job(state="PENDING", **listed))
    [run] = slurm.status(killed_run(slurm.folder / "run", ago=ago))
    assert (run["state"], run["job"]["state"], run["stop_command"]) == ("dead", None, None)


def test_an_old_output_is_not_that_of_a_new_job_with_its_id(slurm):
    slurm.prints("squeue", slurm.job())
    (slurm.folder / "slurm-7.out").write_text(
        "".join(f"step {n}/900 loss {1 / n:.4f}\n" for n in range(1, 50))
    )
    [run] = slurm.status(aged(slurm.folder, 86_400) / "slurm-7.out")
    assert (run["state"], run["job"]["state"]) == ("unknown", None)


@pytest.mark.parametrize(
    ("jobs", "name", "began", "found"),
    [
        pytest.param(["7"], "a", NOW - 60, "7", id="the only job"),
        pytest.param(["7"], "a", NOW - 950, None, id="older than the job"),
        pytest.param(["7", "8"], "a", NOW - 60, None, id="either job"),
        pytest.param(["7", "8"], "version_8", NOW - 60, "8", id="named"),
        pytest.param(["7", "8"], "lr0.8", NOW - 60, None, id="a number by chance"),
    ],
)
def test_a_log_from_another_node_gets_a_job_only_where_one_alone_fits(slurm, jobs, name, began, found):
    slurm.prints("squeue", *map(slurm.job, jobs))
    [run] = slurm.status(json_log(slurm.folder / "logs" / name, began))
    assert (run["job"] and run["job"]["id"]) == found


def test_the_job_that_printed_a_logs_folder_gives_it_its_exception(slurm):
    log = aged(json_log(slurm.folder / "logs/lr=0.1", NOW - 60), 10)
    crash = 'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\nKeyError: 5\n'
    (slurm.folder / "slurm-7.out").write_text("Saving to logs/other.\n")
    (slurm.folder / "slurm-8.out").write_text(f"Saving to logs/lr=0.1.\n{crash}")
    slurm.prints("squeue", slurm.job("7"), slurm.job("8", "FAILED", end=NOW - 5))
    aged(slurm.folder, 10)
    [run] = slurm.status(log)
    assert (run["job"]["id"], run["state"], run["error"]) == ("8", "failed", "KeyError: 5")


def test_a_trainers_checkpoints_are_one_row_of_jobs(slurm):
    slurm.prints("squeue", slurm.job("7"), slurm.job("8"))
    for last in (10, 20, 30):
        history = [{"step": step, "loss": 1 / step} for step in range(1, last + 1)]
        state = slurm.folder / f"out/tuned/checkpoint-{last}/trainer_state.json"
        state.parent.mkdir(parents=True)
        state.write_text(json.dumps({"global_step": last, "max_steps": 90, "log_history": history}))
    runs = json.loads(tuimon("jobs", "--json", env=slurm.environment).stdout)["runs"]
    found = [(run["name"], run["step"]) for run in runs if f"{slurm.folder}/out" in run["path"]]
    assert found == [("tuned", 30)]


def test_a_job_with_no_time_limit_has_no_time_left(slurm):
    slurm.prints("squeue", slurm.job(start=NOW - 900, end=NOW - 900 + 365 * 86_400))
    [run] = slurm.status(json_log(slurm.folder / "logs", NOW - 60))
    assert (run["job"]["state"], run["job"]["seconds_left"]) == ("RUNNING", None)


def test_all_runs_and_paths_share_one_squeue(slurm):
    slurm.prints("squeue", *(slurm.job(id, "TIMEOUT", end=NOW - 5) for id in "123"))
    runs = slurm.status(*(killed_run(slurm.folder / f"run{id}", job=id) for id in "123"))
    assert [(run["job"]["id"], run["reason"]) for run in runs] == [(id, "time limit") for id in "123"]
    assert slurm.calls() == ["squeue"]


def test_the_queue_is_read_again_only_when_that_is_due(slurm, monkeypatch):
    slurm.prints("squeue", slurm.job())
    monkeypatch.setenv("PATH", slurm.environment["PATH"])
    monkeypatch.setattr(squeue, "ASK_EVERY", 3600)
    watch = squeue.QueueWatch()
    assert {watch.latest(60).jobs[0]["id"] for _ in range(100)} == {"7"}
    assert slurm.calls() == ["squeue"]


def test_an_squeue_that_hangs_is_given_up_and_holds_up_no_caller(slurm, monkeypatch):
    slurm.answer("squeue", "exec sleep 600")
    monkeypatch.setenv("PATH", slurm.environment["PATH"])
    monkeypatch.setattr(squeue, "TIME_OUT", 1)
    watch = squeue.QueueWatch()
    assert watch.latest(0) is None
    assert watch.latest(60).error == "squeue gave no answer in 1 s"


def test_a_controller_that_is_down_is_said_to_be(slurm):
    slurm.answer("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    [run] = slurm.status(killed_run(slurm.folder / "run"))
    assert (run["state"], run["warnings"]) == (
        "dead",
        ["SLURM does not answer: Unable to contact slurm controller"],
    )
    done = tuimon("jobs", env=slurm.environment)
    assert done.returncode == 1
    assert "SLURM does not answer on this machine: Unable to contact" in done.stderr


def test_a_slow_answer_about_an_output_that_is_yet_to_come_is_waited_for(slurm):
    slurm.prints("squeue", slurm.job(state="PENDING"))
    slurm.answer("squeue", f"sleep 1; cat {slurm.folder}/squeue.rows")
    [run] = slurm.status(slurm.folder / "slurm-7.out")
    assert (run["name"], run["state"]) == ("fit 7", "queued")


@pytest.mark.parametrize(("task", "waits"), [("8_2", True), ("8_7", True), ("8_6", False), ("9_2", False)])
def test_the_waiting_tasks_of_an_array_are_one_job(task, waits):
    assert Job("8_[2,5-9:2]").includes(task) is waits
