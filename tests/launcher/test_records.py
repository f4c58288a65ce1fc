import json
import os
import sys

import pytest

from tests.launcher.jobs import LISTENER, TUIMON, until
from tuimon.host.processes import identity


def test_output_is_passed_on_and_kept_and_the_status_is_the_jobs(job):
    script = "import sys; print('out'); print('err', file=sys.stderr); print(input()); sys.exit(3)"
    done = job.complete(job.command(script), input="typed\n")
    assert (done.returncode, done.stdout, job.output()) == (3, "out\nerr\ntyped\n", "out\nerr\ntyped\n")
    end = job.records()[-1]
    assert (end["state"], end["reason"], end["exit_status"]) == ("failed", "exit status 3", 3)


def test_earlier_starts_keep_their_tracebacks_and_their_signals(job):
    script = """import os, sys
first, how = int(sys.argv[1]), sys.argv[2]
for step in range(first, first + 30):
    print(f"step {step}/70 loss {1 / step:.4f}")
exec(how)"""
    for first, how in (("1", "{}['label']"), ("21", "os.kill(os.getpid(), 9)"), ("41", "pass")):
        job.complete(job.command(script, first, how))
    [run] = json.loads(job.complete([*TUIMON, "status", "run", "--json"]).stdout)["runs"]
    crashed, killed = (attempt["ending"] for attempt in run["earlier_attempts"])
    assert (run["state"], crashed["error"], killed["signal"]) == ("finished", "KeyError: 'label'", "SIGKILL")
    assert "exec(how)" in crashed["traceback"]


def test_output_that_was_passed_on_to_a_file_is_no_second_run(job):
    script = "for step in range(1, 21): print(f'step {step}/20 loss {1 / step:.4f}')\nraise SystemExit(7)"
    passed_on = job.complete(job.command(script)).stdout
    (job.folder / "batch.out").write_text(passed_on)
    (job.folder / "other.out").write_text(passed_on.replace("loss 0.", "loss 1."))
    written = (job.folder / "run/output.log").stat().st_mtime
    for name in ("batch.out", "other.out"):
        os.utime(job.folder / name, (written, written))
    runs = json.loads(job.complete([*TUIMON, "status", ".", "--json"]).stdout)["runs"]
    assert sorted(run["state"] for run in runs) == ["failed", "finished"]


@pytest.mark.parametrize(("name", "number", "state"), [("SIGKILL", 9, "failed"), ("SIGTERM", 15, "stopped")])
def test_a_signal_that_ends_the_job_is_named(job, name, number, state):
    assert job.complete(job.command(f"import os; os.kill(os.getpid(), {number})")).returncode == 128 + number
    end = job.records()[-1]
    assert (end["state"], end["reason"], end["signal"]) == (state, f"killed by {name}", name)


@pytest.mark.parametrize(
    ("program", "status", "why"),
    [
        ("pyton", 127, ": command not found"),
        ("./train", 126, ": Permission denied"),
        ("train", 127, " is not on the PATH; try: tuimon run -- ./train"),
        ("train.py", 127, " cannot be started by itself; try: tuimon run -- python train.py"),
    ],
)
def test_a_command_that_cannot_start_is_a_failed_run(job, program, status, why):
    (job.folder / "train.py").touch()
    (job.folder / "train").touch()
    done = job.complete([*TUIMON, "run", "--dir", "run", "--", program])
    assert (done.returncode, done.stderr) == (status, f"tuimon: {program}{why}\n")
    assert job.records()[-1]["state"] == "failed"


def test_a_mistyped_command_leaves_no_new_folder(job):
    assert job.complete([*TUIMON, "run", "--", "pyton"]).returncode == 127
    assert not list(job.folder.glob("runs/*"))


def test_a_second_start_appends_and_passes_on_only_its_own_output(job):
    job.complete(job.command("print('first')"))
    assert job.complete(job.command("print('second')")).stdout == "second\n"
    assert job.output() == "first\nsecond\n"
    assert job.records(start=2)[0]["output_offset"] == 6
    assert job.records("line_times.jsonl", start=2)[-1]["offset"] == 13


def test_a_running_job_has_its_identity_a_heartbeat_and_times_for_its_lines(job):
    job.start(job.command(LISTENER, "--hf-token", "abc"))
    start = job.wait_until_ready()
    assert start.items() >= identity(start["pid"]).items()
    assert start["pid"] != start["recorder"]["pid"]
    assert start["command"] == [sys.executable, "train.py", "--hf-token", "***"]
    until(lambda: [beat for beat in job.records("live.json") if beat["beat"] > 1])
    rows = until(lambda: len(rows := job.records("line_times.jsonl")) > 3 and rows)
    for key in ("offset", "timestamp"):
        assert [row[key] for row in rows] == sorted({row[key] for row in rows})


def test_the_job_gets_the_environment_descriptors_and_signal_settings_that_it_would_have_got(job):
    script = (
        "import json, os, signal, sys; os.fstat(int(sys.argv[1]))\n"
        "print(json.dumps([dict(os.environ), list(signal.pthread_sigmask(0, [])), signal.getsignal(15)]))"
    )
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    with open(os.devnull) as file:
        command, options = job.command(script, str(file.fileno())), {"pass_fds": [file.fileno()]}
        under_tuimon = job.complete(command, env=environment, **options).stdout
        alone = job.complete(command[-3:], env={**environment, "PYTHONUNBUFFERED": "1"}, **options).stdout
    assert json.loads(under_tuimon) == json.loads(alone)


def test_each_start_without_a_folder_gets_a_new_one_under_runs(job):
    for _ in range(2):
        job.complete([*TUIMON, "run", "--", "echo", "hello"])
    assert [path.read_text() for path in job.folder.glob("runs/echo-*/output.log")] == ["hello\n"] * 2


@pytest.mark.parametrize("redirection", [">&- 2>&- <&-", ">> run/output.log"])
def test_closed_streams_or_the_output_file_as_a_stream_double_nothing(job, redirection):
    job.run.mkdir()
    done = job.complete(["sh", "-c", f'exec "$@" {redirection}', "sh", *job.command("print('once')")])
    assert (done.returncode, job.output()) == (0, "once\n")
    assert [record["event"] for record in job.records()] == ["start", "end"]
