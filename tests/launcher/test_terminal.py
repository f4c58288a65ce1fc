import os
import shlex
import signal

import pytest

from tests.launcher.jobs import LISTENER, descendants, until
from tests.terminal import Terminal

GOES_ON = "the job goes on"


@pytest.fixture
def terminal(job):
    terminal = Terminal(job.folder)
    yield terminal
    terminal.close()


def wait_for_screen(terminal):
    terminal.wait_for("q detach")


def leave_screen(terminal):
    terminal.press("q")
    until(lambda: GOES_ON in terminal.text("-S", "-"))


def test_ctrl_c_reaches_the_job_only_after_the_screen_was_left(job, terminal):
    terminal.start(*job.command(LISTENER))
    wait_for_screen(terminal)
    terminal.press("C-c", "C-z", "C-\\", "C-c")
    terminal.wait_for("q leaves the screen")
    leave_screen(terminal)
    job.goes_on()
    assert job.signals() == []
    terminal.press("C-c")
    until(job.signals)
    os.kill(job.records()[0]["recorder"]["pid"], signal.SIGUSR1)
    until(lambda: "SIGUSR1" in job.signals())
    job.stop()
    terminal.wait_for("terminal sane", "exit 0")
    assert job.signals() == ["SIGINT", "SIGUSR1"]


def test_the_screen_gives_way_to_the_output_when_the_job_ends(job, terminal):
    terminal.start(*job.command(LISTENER + "raise KeyError('the cause')"))
    wait_for_screen(terminal)
    job.stop()
    terminal.wait_for("KeyError: 'the cause'", "failed (exit status 1)", "terminal sane", "exit 1")
    assert terminal.ask("alternate_on") == "0"


def test_the_screen_takes_the_reading_flags_and_a_failure_leaves_its_card(job, terminal):
    command = job.command(LISTENER + "raise KeyError('the cause')")
    command.insert(command.index("--"), "--total-steps=90000")
    terminal.start(*command)
    terminal.wait_for("/90,000")
    job.stop()
    terminal.wait_for("tuimon: ! crashed in <module>", "last good step", "watch run --total-steps=90000")


def test_the_job_gets_what_is_typed_after_the_screen_and_no_key_of_the_screen(job, terminal):
    terminal.start(
        *job.command("import sys; print('ready', sys.stdin.isatty()); print('read', sys.stdin.read())")
    )
    wait_for_screen(terminal)
    terminal.press("x", "Enter")
    leave_screen(terminal)
    terminal.press("yes", "Enter", "C-d")
    terminal.wait_for("exit 0")
    assert job.output() == "ready True\nread yes\n\n"


def test_a_killed_screen_leaves_the_job_and_a_sane_terminal(job, terminal):
    terminal.start(*job.command(LISTENER))
    wait_for_screen(terminal)
    for pid in descendants(job.records()[0]["recorder"]["pid"]):
        if " watch " in job.complete(["ps", "-ww", "-o", "args=", "-p", str(pid)]).stdout:
            os.kill(pid, signal.SIGKILL)
    until(lambda: GOES_ON in terminal.text("-S", "-"))
    job.stop()
    terminal.wait_for("terminal sane", "exit 0")
    assert (terminal.ask("alternate_on"), terminal.ask("mouse_any_flag")) == ("0", "0")


def test_a_killed_tuimon_takes_its_screen_along_but_not_the_job(job, terminal):
    terminal.start(*job.command(LISTENER))
    wait_for_screen(terminal)
    os.kill(job.records()[0]["recorder"]["pid"], signal.SIGKILL)
    until(lambda: terminal.ask("alternate_on") == "0")
    assert job.goes_on()


def test_as_a_terminals_only_command_it_passes_on_ctrl_c_and_its_death_is_no_hang_up(job, terminal):
    terminal.start("true")
    terminal.tmux("new-window", "exec " + shlex.join(job.command(LISTENER)))
    wait_for_screen(terminal)
    leave_screen(terminal)
    terminal.press("C-c")
    until(job.signals)
    os.kill(job.records()[0]["recorder"]["pid"], signal.SIGKILL)
    until(lambda: terminal.ask("session_windows") == "1")
    job.goes_on()
    assert job.signals() == ["SIGINT"]


def test_a_closed_terminal_hangs_up_on_the_job_once(job, terminal):
    terminal.start(*job.command(LISTENER))
    wait_for_screen(terminal)
    terminal.close()
    until(job.signals)
    job.goes_on()
    job.stop()
    until(lambda: job.records()[-1]["event"] == "end")
    assert job.signals() == ["SIGHUP"]


def test_a_job_that_is_put_in_the_background_goes_on_while_the_shell_is_used(job, terminal):
    terminal.start("bash", "--norc", "-i")
    terminal.press(shlex.join(job.command(LISTENER)), "Enter")
    wait_for_screen(terminal)
    leave_screen(terminal)
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    terminal.press("stty tostop; bg", "Enter")
    job.goes_on()
    terminal.press("touch stop; wait; echo done $((6 * 7))", "Enter")
    terminal.wait_for("done 42")
    assert job.records()[-1]["state"] == "finished"
