"""How a run was started, and where it prints."""

import os
import shutil
import subprocess

import pytest

from tests.runs import TUIMON
from tests.train.runs import events, loaded, run_script, script
from tuimon.host import git

ONE_ROW = """
    from tuimon.host import git
    with tuimon.Writer(RUN) as writer:
        writer.log({"loss": 1})
        git.look_up(os.path.dirname(RUN)).wait(60)
"""


def test_neither_a_secret_argument_nor_the_environment_reaches_the_disk(run):
    command = [*script(run, ONE_ROW), "--lr", "3", "--api-key", "s3cr3t", "hub_token=s3cr3t"]
    subprocess.run(command, cwd=run.parent, env=os.environ | {"PRIVATE": "s3cr3t"}, check=True)
    launch = loaded(run).launch
    assert launch.command[1:] == (command[1], "--lr", "3", "--api-key", "***", "hub_token=***")
    assert launch.folder == str(run.parent)
    assert not any(b"s3cr3t" in path.read_bytes() for path in run.rglob("*") if path.is_file())


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_commit_is_recorded_and_whether_files_differed_from_it(run, is_wrapped):
    def run_git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *who, *words], cwd=run.parent, text=True).strip()

    def launched(code):
        wrapper = [TUIMON, "run", "--dir", run, "--"] if is_wrapped else []
        subprocess.run([*wrapper, *script(run, code)], cwd=run.parent, check=True)
        return loaded(run).launch.commit, loaded(run).launch.dirty

    script(run, ONE_ROW)
    for words in (["init"], ["add", "script.py"], ["commit", "-m", "Train"]):
        run_git(*words)
    assert launched(ONE_ROW) == (run_git("rev-parse", "HEAD"), False)
    assert launched(f"{ONE_ROW}    # changed") == (run_git("rev-parse", "HEAD"), True)


def test_a_very_long_command_is_cut(run):
    subprocess.run([*script(run, ONE_ROW), *["shard" * 20] * 1000], check=True)
    command = loaded(run).launch.command
    assert (command[-1], 300 < len(command) < 320) == ("…", True)


def test_the_job_is_recorded(run):
    run_script(run, ONE_ROW, SLURM_JOB_ID="9", SLURM_RESTART_COUNT="1")
    assert loaded(run).slurm == {"job_id": "9", "restart_count": 1}


def test_the_file_that_it_prints_to_is_named_with_the_place_of_a_step(run, tmp_path):
    code = """
        import time
        with tuimon.Writer(RUN) as writer:
            writer.log({"loss": 1})
            print("step 1", flush=True)
            while '"output"' not in open(RUN + "/log-001/run.jsonl").read():
                time.sleep(0.05)
    """
    with open(tmp_path / "job.out", "w") as out, open(tmp_path / "job.err", "w") as err:
        subprocess.run(script(run, code), stdout=out, stderr=err, check=True, timeout=120)
    errors, output = loaded(run).outputs
    assert (errors.file, output.file) == (err.name, out.name)
    assert (output.step.tolist(), output.offset.tolist()) == ([1], [7])


def test_a_python_built_without_the_boot_clock_records_its_start(run):
    done = run_script(run, "    import time; vars(time).pop('CLOCK_BOOTTIME', None)" + ONE_ROW)
    assert done.returncode == 0, done.stderr
    [start] = events(run, "start")
    assert -1 < start["timestamp"] - start["process_began"] < 120


def test_more_changed_files_than_fill_a_pipe_do_not_hold_git_up(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "git").write_text(f"#!/bin/sh\necho '# branch.oid {'a' * 40}'; seq 100000\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(git, "_LONGEST_SECONDS", 120)
    (lookup := git.look_up(str(tmp_path))).wait(20)
    assert lookup.state == {"commit": "a" * 40, "dirty": True}
