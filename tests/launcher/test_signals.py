import os
import shutil
import signal
import subprocess
import time

import pytest

from tests.launcher.jobs import LISTENER, descendants, until

SENDERS = {
    "to tuimon alone": lambda pid, number: os.kill(pid, number),
    "to the group": lambda pid, number: os.killpg(pid, number),
    "to every process": lambda pid, number: [os.kill(each, number) for each in (pid, *descendants(pid))],
    "to tuimon and then the group": lambda pid, number: [os.kill(pid, number), os.killpg(pid, number)],
}


def all_signals(job, launcher):
    """Signals are passed on in order, so none can follow a last one that tuimon alone was sent."""
    until(job.signals)
    launcher.send_signal(signal.SIGHUP)
    until(lambda: "SIGHUP" in job.signals())
    return job.signals()[:-1]


@pytest.mark.parametrize("sender", SENDERS)
@pytest.mark.parametrize("first", ["", "import os; os.setpgrp()"], ids=["in our group", "in its own"])
def test_a_signal_reaches_the_job_once(job, sender, first):
    launcher = job.start(job.command(first + LISTENER))
    job.wait_until_ready()
    SENDERS[sender](launcher.pid, signal.SIGTERM)
    assert all_signals(job, launcher) == ["SIGTERM"]


def test_a_signal_comes_once_though_tuimon_is_held_up_after_a_witness_has_told_of_it(job):
    launcher = job.start(job.command(LISTENER))
    pid = job.wait_until_ready()["pid"]
    witnesses = [other for other in descendants(launcher.pid) if other != pid]
    inside, outside = sorted(witnesses, key=lambda witness: os.getpgid(witness) != launcher.pid)
    for witness in witnesses:
        os.kill(witness, signal.SIGSTOP)
    time.sleep(1)  # tuimon now waits for the first one's answer
    os.killpg(launcher.pid, signal.SIGTERM)
    for witness in (inside, outside):
        os.kill(witness, signal.SIGCONT)
        time.sleep(1)
    assert all_signals(job, launcher) == ["SIGTERM"]


def test_one_signal_sent_in_two_ways_in_turn_comes_twice(job):
    launcher = job.start(job.command(LISTENER))
    job.wait_until_ready()
    launcher.send_signal(signal.SIGUSR1)
    until(job.signals)
    os.killpg(launcher.pid, signal.SIGUSR1)
    until(lambda: len(job.signals()) == 2)
    assert all_signals(job, launcher) == ["SIGUSR1"] * 2


@pytest.mark.skipif(not shutil.which("timeout"), reason="needs timeout")
@pytest.mark.parametrize("options", [[], ["--foreground"]])
def test_timeout_signals_the_job_once(job, options):
    timeout = job.start(["timeout", *options, "-s", "USR1", "600", *job.command(LISTENER)])
    launcher = job.wait_until_ready()["recorder"]["pid"]
    timeout.send_signal(signal.SIGALRM)
    until(job.signals)
    os.kill(launcher, signal.SIGHUP)
    until(lambda: "SIGHUP" in job.signals())
    assert job.signals() == ["SIGUSR1", "SIGHUP"]


def test_a_job_that_saves_and_exits_when_asked_to_stop_has_not_finished(job):
    script = "import signal, sys; signal.signal(15, lambda *_: sys.exit()); print('ready'); signal.pause()"
    launcher = job.start(job.command(script))
    job.wait_until_ready()
    launcher.terminate()
    assert launcher.wait() == 0
    assert (job.records()[-1]["state"], job.records()[-1]["reason"]) == (
        "stopped",
        "exit status 0 after SIGTERM",
    )


def test_under_nohup_a_hang_up_ends_nothing(job):
    script = (
        "import os, time\nprint('ready')\nwhile not os.path.exists('stop'): print('.' * 50); time.sleep(0.05)"
    )
    launcher = job.start(["nohup", *job.command(script)])
    job.wait_until_ready()
    os.killpg(launcher.pid, signal.SIGHUP)
    job.goes_on()
    job.stop()
    assert launcher.wait() == 0
    assert job.records()[-1]["state"] == "finished"


def test_the_job_outlives_a_killed_tuimon_and_nothing_else_does(job):
    launcher = job.start(job.command(LISTENER), stdout=subprocess.PIPE)
    pid = job.wait_until_ready()["pid"]
    others = [str(other) for other in descendants(launcher.pid) if other != pid]
    launcher.kill()
    launcher.communicate()
    assert job.goes_on()
    assert job.signals() == []
    states = ["ps", "-o", "stat=", "-p", ",".join(others)]
    until(lambda: all(state[0] == "Z" for state in job.complete(states).stdout.split()))


def test_a_blocked_output_holds_up_neither_the_job_nor_its_signals_nor_its_end(job):
    launcher = job.start(job.command("print(('x' * 99 + '\\n') * 20_000)" + LISTENER), stdout=subprocess.PIPE)
    job.wait_until_ready()
    launcher.send_signal(signal.SIGUSR1)
    assert until(job.signals) == ["SIGUSR1"]
    job.stop()
    until(lambda: job.records()[-1]["event"] == "end")
    assert launcher.communicate()[0].decode() == job.output()
    assert launcher.returncode == 0


def test_a_reader_who_leaves_ends_nothing(job):
    launcher = job.start(job.command(LISTENER), stdout=subprocess.PIPE)
    assert launcher.stdout.readline() == b"ready\n"
    launcher.stdout.close()
    job.goes_on()
    job.stop()
    assert launcher.wait() == 0


def test_a_reader_who_never_reads_does_not_keep_tuimon(job):
    launcher = job.start(job.command("print('x' * 2_000_000); raise SystemExit(3)"), stdout=subprocess.PIPE)
    until(lambda: len(job.records()) > 1 and job.records()[-1]["event"] == "end")
    until(lambda: launcher.terminate() or launcher.poll() is not None)
    assert launcher.returncode == 3


@pytest.mark.parametrize("words", ["train.py", "tuimon run"])
def test_a_signal_to_the_processes_whose_command_matches_comes_once(job, words):
    launcher = job.start(job.command(LISTENER))
    job.wait_until_ready()
    pids = ",".join(map(str, (launcher.pid, *descendants(launcher.pid))))
    for line in job.complete(["ps", "-ww", "-o", "pid=", "-o", "args=", "-p", pids]).stdout.splitlines():
        if words in line:
            os.kill(int(line.split()[0]), signal.SIGTERM)
    assert all_signals(job, launcher) == ["SIGTERM"]
