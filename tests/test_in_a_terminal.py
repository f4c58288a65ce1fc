"""The installed command, in tmux."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.runs import TUIMON, append, learning, tuimon, write_attempt
from tuimon.analysis import humanize
from tuimon.host.processes import identity

EXAMPLE = Path(__file__).parent.parent / "examples/train_torch.py"
# Runs a script, which crawls after its first epoch until the file `seen` appears.
HELD_BACK = """
import itertools, os, runpy, sys, time
from torch.optim.optimizer import register_optimizer_step_post_hook
steps = itertools.count(1)
def hold_back(*_):
    if next(steps) > 300 and not os.path.exists("seen"):
        time.sleep(0.1)
register_optimizer_step_post_hook(hold_back)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_a_real_torch_run_is_watched_from_before_its_start_to_its_end(terminal, tmp_path):
    pytest.importorskip("torch")
    terminal.start(TUIMON, "watch", "runs/a")
    terminal.wait_for("waiting for runs/a")
    command = [sys.executable, "-c", HELD_BACK, EXAMPLE, "runs/a", "--width=32"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as training:
        live = terminal.wait_for("running", "ETA", "epoch ", "it/s", "─ train · val ", "━", "▁")
        step = re.search(r"[\d,]+/2,000", live)[0]
        terminal.until(lambda text: "/2,000" in text and step not in text)
        (tmp_path / "seen").touch()
        median = float(training.stdout.read().split()[-1])
    done = terminal.wait_for("finished", "100%", "2,000/2,000")
    assert re.search(r"▌loss .*\n│ +train (\S+)", done)[1] == humanize.number(median)


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_leaving_restores_the_terminal_and_remembers_the_view(key, terminal, tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 200)))
    for smoothing in ("median 20", "mean 20"):
        terminal.start(TUIMON, "watch", "a")
        terminal.wait_for(smoothing)
        terminal.press("s", key)
        assert terminal.wait_for("exit").split() == ["terminal", "sane", "exit", "0"]
        assert (
            terminal.ask("alternate_on") + terminal.ask("mouse_any_flag") + terminal.ask("cursor_flag")
            == "001"
        )
        terminal.close()


def test_the_title_shows_progress_and_the_bell_rings_at_the_end(terminal, tmp_path):
    run = write_attempt(
        tmp_path / "a\x07b",
        learning(range(1, 101), start=time.time() - 50),
        total_steps=400,
        end=None,
        **identity(),
    )
    terminal.start(TUIMON, "watch", run)
    terminal.until(lambda _: terminal.ask("pane_title").startswith("25% "))
    assert terminal.ask("pane_title").endswith(r"a\x07b")
    terminal.tmux("pipe-pane", "cat > sent")
    append(run / "log-001/run.jsonl", [{"event": "end", "state": "stopped"}])
    terminal.until(lambda _: "stopped" in terminal.ask("pane_title"))
    sent = tmp_path / "sent"
    terminal.until(lambda _: sent.exists() and b"\x07" in re.sub(rb"\x1b\]2;.*?\x07", b"", sent.read_bytes()))


def test_the_terminal_keeps_its_own_background_and_no_color_is_obeyed(terminal, tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 200)))
    for variable, coloured in (("COLORTERM=truecolor", True), ("TERM=screen", True), ("NO_COLOR=1", False)):
        terminal.start("env", "-u", "NO_COLOR", "-u", "COLORTERM", variable, TUIMON, "watch", "a")
        terminal.wait_for("▌loss")
        styled = terminal.text("-e")
        assert ("38;" in styled, "[48;" in styled) == (coloured, False)
        terminal.close()


def test_a_finished_run_is_drawn_anew_for_each_size(terminal, tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 200)))
    terminal.start(TUIMON, "watch", "a")
    terminal.wait_for("▌loss")
    for width, height in ((130, 40), (60, 18)):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        corner = re.compile(f"^╭.{{{width - 2}}}╮$", re.MULTILINE)
        assert (
            "quit"
            in terminal.until(
                lambda text, corner=corner: corner.search(text) and "quit" in text
            ).splitlines()[-1]
        )


def test_keys_typed_at_once_keep_their_order(terminal, tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 200)))
    terminal.start(TUIMON, "watch", "a")
    terminal.wait_for("▌loss")
    terminal.press("/val/acc", "Enter", "Enter")
    assert "╭─ val/acc " in terminal.wait_for("cursor")


def test_images_open_and_the_screen_goes_on(terminal, tmp_path):
    terminal.start(TUIMON, "demo", "--seconds", "0")
    terminal.wait_for("finished")
    terminal.press("i")
    terminal.wait_for("val/regions", "▀▀▀", "24/24")
    terminal.until(lambda text: terminal.press("Left") or "24/24" not in text)


def test_the_demo_leaves_no_process_and_no_folder(terminal, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    terminal.start("env", f"TMPDIR={scratch}", TUIMON, "demo", "--seconds", "500")
    terminal.wait_for("running", "accuracy")
    pid = int(re.search(r'"pid": ?(\d+)', next(scratch.rglob("run.jsonl")).read_text())[1])
    terminal.press("q")
    terminal.wait_for("exit 0")
    assert not list(scratch.iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_the_demo_really_learns():
    last = tuimon("demo", "--seconds", 0).stdout.splitlines()[-1]
    assert "finished" in last
    assert float(re.search(r"val/accuracy (\S+)", last)[1]) > 0.9


def with_fault(patch):
    """The command, after a line of Python that breaks something in it."""
    return sys.executable, "-c", f"import sys; {patch}; from tuimon.__main__ import main; sys.exit(main())"


def fault_log():
    return Path(os.environ["XDG_STATE_HOME"], "tuimon/faults.log")


def test_a_dead_reader_ends_the_viewer_and_names_its_traceback(terminal, tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 200)))
    broken = with_fault("from tuimon.store.loader import Loader; Loader.pump = lambda self: 1 / 0")
    terminal.start(*broken, "watch", "a", size=(300, 24))
    text = terminal.wait_for("the reader has stopped", "terminal sane", "exit 1")
    assert str(fault_log()) in text
    assert "ZeroDivisionError" in fault_log().read_text()


def test_a_fault_that_recurs_is_logged_once_and_never_printed_over_the_screen(terminal, tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 200)))
    broken = with_fault("from tuimon.ui.pages.config import Config; Config.draw = lambda self: 1 / 0")
    terminal.start(*broken, "watch", "a", size=(300, 24))
    terminal.wait_for("▌loss")
    terminal.press("c", "Down", "Down")
    assert "Traceback" not in terminal.wait_for("could not draw this", str(fault_log()))
    terminal.press("q")
    terminal.wait_for("exit 0")
    assert fault_log().read_text().count("Traceback") == 1


def test_status_names_the_traceback_of_a_fault_that_the_store_contains(tmp_path):
    run = write_attempt(tmp_path / "a", learning(range(1, 9)))
    broken = with_fault("from tuimon.store.tables.log_file import LogFile; LogFile.take_chunk = None")
    done = subprocess.run([*broken, "status", run], capture_output=True, text=True)
    assert str(fault_log()) in done.stderr
    assert "TypeError" in fault_log().read_text()


def test_windows_is_told_to_use_wsl():
    broken = with_fault("import tuimon; sys.platform = 'win32'")
    done = subprocess.run([*broken, "watch"], capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(r"tuimon: .*WSL\n", done.stderr)


def test_a_terminal_without_utf8_gets_one_line(terminal):
    terminal.start("env", "PYTHONIOENCODING=latin-1", TUIMON, "watch")
    assert terminal.wait_for("exit 2").startswith("tuimon: the screen needs UTF-8")


def test_the_screen_is_drawn_with_standard_error_redirected(terminal, tmp_path):
    write_attempt(tmp_path / "a", learning(range(1, 200)))
    terminal.start("sh", "-c", 'exec "$0" watch a 2> errors', TUIMON)
    terminal.wait_for("▌loss")
    assert not (tmp_path / "errors").read_bytes()


def test_the_viewer_exits_when_its_terminal_is_gone_and_no_signal_says_so(tmp_path):
    run, (ours, theirs) = write_attempt(tmp_path / "a", learning(range(1, 200))), os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    viewer = subprocess.Popen(
        [TUIMON, "watch", run],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=environment,
        start_new_session=True,
    )
    try:
        os.close(theirs)
        seen = b""
        while b"loss" not in seen:
            seen += os.read(ours, 1 << 16)
        os.close(ours)
        assert viewer.wait(60) != 0
    finally:
        viewer.kill()
