"""The commands on remote paths, through a real sshd."""

import json
import os
import select
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

import tuimon
from tests.runs import eventually
from tests.sources.sshd import Host
from tuimon.host.processes import is_alive
from tuimon.sources.ssh.source import SILENT_SECONDS

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
TUIMON = [sys.executable, "-m", "tuimon"]


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path / "host")
    monkeypatch.setenv("TUIMON_SSH", host.ssh)
    return host


@pytest.fixture
def start():
    processes = []

    def start(*arguments, before=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*before, *TUIMON, *map(str, arguments)]
        processes.append(subprocess.Popen(command, text=True, start_new_session=True, **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.terminate()


@pytest.fixture
def run(start):
    def run(*arguments):
        process = start(*arguments)
        return *process.communicate(), process.returncode

    return run


class Terminal:
    def __init__(self):
        self.ours, self.theirs = os.openpty()
        self.shown = ""
        self.take_over = ("/bin/sh", "-c", 'true <>"$0"; exec "$@"', os.ttyname(self.theirs))

    def count(self, words):
        while select.select([self.ours], [], [], 0)[0]:
            self.shown += os.read(self.ours, 4096).decode(errors="replace")
        return self.shown.count(words)

    def answer(self, words, keys, turn=1):
        eventually(lambda: self.count(words) >= turn)
        assert self.count(words) == turn, "two questions came at once"
        os.write(self.ours, keys)


@pytest.fixture
def terminal():
    terminal = Terminal()
    modes = termios.tcgetattr(terminal.theirs)
    yield terminal
    assert termios.tcgetattr(terminal.theirs) == modes
    os.close(terminal.ours)
    os.close(terminal.theirs)


def finished_run(folder, steps=50):
    with tuimon.Writer(folder, total_steps=steps) as writer:
        for step in range(steps):
            writer.log({"loss": 1 / (step + 1), "odd": float("nan") if step == 7 else step})
        writer.log({"loss": 0.5}, split="val")
    return folder


def states(output):
    return {run["path"]: run["state"] for run in json.loads(output)["runs"]}


def test_remote_and_local_give_the_same_figures(host, run):
    folder = finished_run(host.home / "runs" / "a", 20_000)
    local, remote = (json.loads(run("status", path, "--json")[0])["runs"] for path in (folder, "gpu3:runs/a"))
    assert remote == [{**local[0], "path": "gpu3:runs/a"}]
    assert run("export", "gpu3:runs/a", "--to", "csv") == run("export", folder, "--to", "csv")


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are not here")
def test_remote_and_local_agree_on_real_logs_of_every_format(host, run):
    local, remote = (
        run("export", path, "--to", "csv", "--all-attempts")[0].splitlines()
        for path in (SAMPLES, f"gpu4:{SAMPLES}")
    )
    assert len({line.partition(",")[0] for line in local}) > 30
    assert local == remote


def test_hosts_mix_with_local_paths_and_one_that_is_down_spares_the_others(host, run):
    folder = finished_run(host.home / "a")
    finished_run(host.home / "b")
    output, errors, status = run("status", "down:a", "gpu3:a", "gpu3:b", "gpu4:a", "gpu4:c", folder, "--json")
    assert states(output) == dict.fromkeys(["gpu3:a", "gpu3:b", "gpu4:a", str(folder)], "finished")
    down, missing = errors.splitlines()
    assert down.startswith("tuimon: down:a: cannot connect")
    assert (missing, status) == ("tuimon: gpu4:c: no such file or folder", 1)


def test_a_host_that_starts_with_a_dash_is_wrong_usage(host, run):
    assert run("status", "--", "-V:runs") == (
        "",
        "tuimon: -V:runs: a host or user cannot start with '-'\n",
        2,
    )


@pytest.mark.parametrize("command", ["watch", "wait"])
def test_a_refused_login_ends_a_command_that_would_otherwise_wait(host, run, command):
    (host.folder / "authorized_keys").write_text("")
    assert run(command, "gpu3:a")[1:] == ("tuimon: gpu3:a: login refused: Permission denied (publickey)\n", 1)


def test_a_dropped_link_is_never_a_dead_run(host, start):
    with tuimon.Writer(host.home / "a", total_steps=3) as writer:
        writer.log({"loss": 1.0})
        watching, waiting = start("watch", "gpu3:a"), start("wait", "gpu3:a")
        assert watching.stdout.readline().startswith("a: running")
        eventually(lambda: len(host.session_pids()) == 2)
        host.cut(down=True)
        assert watching.stdout.readline().startswith("a: disconnected")
        assert waiting.stderr.readline().startswith("tuimon: gpu3:a: ")
        writer.log({"loss": 0.5})
        writer.log({"loss": 0.25})
    host.set_cable(down=False)
    for process in (watching, waiting):
        output = process.stdout.read()
        assert "dead" not in output
        assert output.splitlines()[-1].startswith("a: finished  step 3/3")
        assert process.wait() == 0


def test_a_killed_remote_trainer_is_dead(host, start):
    script = "import sys, tuimon; tuimon.Writer('a').log({'loss': 1}); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=host.home, stdin=subprocess.PIPE) as trainer:
        watching = start("watch", "gpu3:a")
        while not watching.stdout.readline().startswith("a: running"):
            assert watching.poll() is None
        trainer.kill()
    assert watching.stdout.read().splitlines()[-1].startswith("a: dead")


def test_questions_are_put_on_the_terminal_one_host_at_a_time(host, start, terminal):
    finished_run(host.home / "a")
    host.lock_key("open sesame")
    process = start("status", "gpu3:a", "gpu4:a", "--json", before=terminal.take_over)
    for turn in (1, 2):
        terminal.answer("Enter passphrase", b"open sesame\r", turn)
    assert states(process.stdout.read()) == {"gpu3:a": "finished", "gpu4:a": "finished"}
    assert terminal.count("sesame") == 0


def test_an_unknown_host_key_can_be_accepted(host, start, terminal):
    finished_run(host.home / "a")
    (host.folder / "known_hosts").write_text("")
    process = start("wait", "gpu3:a", before=terminal.take_over)
    terminal.answer("continue connecting", b"yes\r")
    assert process.wait() == 0
    assert terminal.count("fingerprint is SHA256:") == terminal.count("? yes") == 1


def test_ctrl_c_at_a_question_ends_cleanly(host, start, terminal):
    host.lock_key("open sesame")
    process = start("status", "gpu3:a", before=terminal.take_over)
    terminal.answer("Enter passphrase", b"\x03")
    assert "Traceback" not in process.stderr.read()
    assert process.wait() == 128 + signal.SIGINT


def test_a_new_link_asks_nothing_on_the_terminal(host, start, terminal):
    host.lock_key("open sesame")
    process = start("wait", "gpu3:a", before=terminal.take_over)
    terminal.answer("Enter passphrase", b"open sesame\r")
    assert "no such file" in process.stderr.readline()
    host.cut()
    while "login refused without an answer" not in process.stderr.readline():
        assert process.poll() is None
    assert terminal.count("Enter passphrase") == 1


def test_a_slow_host_is_named_and_a_single_look_waits_for_its_question(host, start, terminal, tmp_path):
    folder = finished_run(host.home / "a")
    host.lock_key("open sesame")
    host.set_cable(frozen=True)
    process = start("status", "gpu3:a", folder, "--json", before=terminal.take_over, stderr=terminal.theirs)
    eventually(lambda: terminal.count("tuimon: waiting for gpu3"))
    time.sleep(SILENT_SECONDS - 1)  # by now a screen would have opened without it
    host.set_cable(frozen=False)
    terminal.answer("Enter passphrase", b"open sesame\r")
    assert states(process.stdout.read()) == {"gpu3:a": "finished", str(folder): "finished"}


def test_a_closed_terminal_leaves_nothing_running(host, start, monkeypatch):
    finished_run(host.home / "a")
    monkeypatch.setenv("TERM", "xterm")
    terminal = Terminal()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.theirs)
    process = start("watch", "gpu4:a", before=terminal.take_over, **streams)
    eventually(lambda: terminal.count("loss"))
    os.close(terminal.theirs)
    os.close(terminal.ours)
    (pid,) = host.session_pids()
    eventually(lambda: process.poll() is not None and not is_alive({"host": os.uname().nodename, "pid": pid}))


def test_a_hang_up_ends_the_command_though_a_thread_goes_on(start, tmp_path, monkeypatch):
    """As Textual's do now and then, when their terminal has gone."""
    script = "import threading; threading.Thread(target=threading.Event().wait).start()"
    (tmp_path / "sitecustomize.py").write_text(script)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    process = start("wait", tmp_path / "a")
    assert "waiting" in process.stderr.readline()
    process.send_signal(signal.SIGHUP)
    eventually(lambda: process.poll() is not None)
