"""The key that asks py-spy."""

import os
import shutil
import sys
from dataclasses import replace
from functools import partial

import pytest

from tests.runs import eventually
from tests.sources.sshd import Host
from tuimon.sources.agent.prober import PENDING
from tuimon.sources.agent.probes import py_spy
from tuimon.store.loader import Loader
from tuimon.store.on_demand.py_spy import dump_stacks
from tuimon.store.options import Options

NO_WRITER = """
import time
def load_shard():
    time.sleep(600)
for step in range(1, 41):
    print(f"step {step}/100 loss {1 / step:.4f}", flush=True)
load_shard()
"""


@pytest.fixture
def real_py_spy(start):
    if not shutil.which(
        "py-spy", path=os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    ):
        pytest.skip("py-spy is not installed")
    idler = start(sys.executable, "-c", "import time; time.sleep(60)")
    problems = ask(idler.pid)["problems"]
    idler.kill()
    idler.wait()
    if any("not permitted" in problem for problem in problems):
        pytest.skip("py-spy has no ptrace rights here")


def ask(pid):
    probe = py_spy.PROBE()
    question = {"pids": [pid], "asked_at": 0}
    return eventually(lambda: (answer := probe.answer(question)) is not PENDING and answer)


@pytest.mark.usefixtures("real_py_spy")
@pytest.mark.parametrize(
    "command", ['exec "$0" train.py', '"$0" train.py | tee train.out > /dev/null', '"$0" launch.py']
)
def test_it_finds_a_script_that_has_no_writer(command, start, watch_hang, tmp_path):
    (tmp_path / "train.py").write_text(NO_WRITER)
    (tmp_path / "launch.py").write_text(
        "import subprocess, sys; subprocess.run([sys.executable, 'train.py'])"
    )
    start("sh", "-c", command, sys.executable)
    log = "train.out" if "tee" in command else "train.log"
    viewer = watch_hang(lambda run: run.step == 40 and run.vitals.process_alive, log)
    assert "W p ask py-spy" in viewer.text
    assert "py-spy looked at" in viewer.press("W", "p")
    assert "stalled in load_shard (train.py:4)" in viewer.press("escape")


@pytest.mark.usefixtures("real_py_spy")
def test_it_sees_into_the_worker_that_a_run_waits_for(train, watch_hang):
    train("worker-hang")
    viewer = watch_hang(lambda run: run.stacks and run.stacks[0].step == 120)
    assert "it waits for a batch from a DataLoader worker" in viewer.text
    viewer.press("W", "p")
    assert "stalled in load_shard" in viewer.press("escape")
    assert "that is in DataLoader worker" in viewer.text


@pytest.mark.usefixtures("real_py_spy")
def test_it_is_found_beside_the_script_and_answers_through_ssh(start, tmp_path):
    host = Host(tmp_path / "host")  # with no py-spy on the PATH that ssh gives
    (tmp_path / "train.py").write_text(NO_WRITER)
    script = start(sys.executable, "train.py")
    with Loader([f"gpu4:{tmp_path}/train.log"], Options(ssh=host.ssh, live=True)) as loader:

        def stack_in_the_hang():
            """None while the script is still on its way there."""
            for run in loader.catch_up().runs:
                for rank in dump_stacks(run, partial(loader.ask, run.id, "py_spy")).stacks:
                    if str(rank.threads[0].user_frame) == "load_shard (train.py:4)":
                        return rank
            return None

        rank = eventually(stack_in_the_hang, 200)
    assert (rank.pid, rank.host) == (script.pid, os.uname().nodename)
    assert [frame.function for frame in rank.threads[0].frames] == ["<module>", "load_shard"]


def test_it_is_not_asked_about_a_process_on_another_host(start, watch_hang, tmp_path):
    (tmp_path / "train.py").write_text(NO_WRITER)
    start(sys.executable, "train.py")
    viewer = watch_hang(lambda run: run.step == 40 and run.vitals.process_alive, "train.log")
    run = viewer.session.run
    viewer.resize(200, 24)
    viewer.replace_run(replace(run, host="node7", vitals=replace(run.vitals, process_alive=None, pid=41)))
    assert "on node7, run: py-spy dump --nonblocking --pid 41" in viewer.press("W", "p")


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (None, "py-spy is not installed on"),
        (
            "echo 'Permission Denied: Try running again with elevated permissions' >&2; exit 1",
            "not permitted",
        ),
        ("echo 'Error: Unsupported version of Python: 3.99' >&2; exit 1", "Unsupported version"),
        ("echo 'Error: Failed to find python version from target process' >&2; exit 1", "finds no Python"),
        ("exec sleep 60", "py-spy was not done after"),
    ],
)
def test_what_goes_wrong_is_said_plainly(script, problem, tmp_path, monkeypatch):
    program = tmp_path / "py-spy"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setattr(py_spy, "_find_py_spy", lambda pids: script and str(program))
    if "sleep" in (script or ""):
        monkeypatch.setattr(py_spy, "_SECONDS", 0.2)
    [said] = ask(os.getpid())["problems"]
    assert problem in said
