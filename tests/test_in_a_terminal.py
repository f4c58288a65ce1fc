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


def test_a_real_torch_run_is_watched_from_before_its_start_to_its_end(terminal, tmp_path):
    pytest.importorskip("torch")
    terminal.start(TUIMON, "watch", "runs/a")
    terminal.wait_for("waiting for runs/a")
    command = [sys.executable, EXAMPLE, tmp_path / "runs/a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as training:
        live = terminal.wait_for("running", "ETA", "epoch ", "it/s", "─ train ", "─ val ", "━", "▁")
        step = re.search(r"[\d,]+/2,000", live)[0]
        terminal.until(lambda text: "/2,000" in text and step not in text)
        median = float(training.stdout.read().split()[-1])
    done = terminal.wait_for("finished", "100%", "2,000/2,000")
    assert re.search(r"▌loss +(\S+)", done)[1] == humanize.number(median)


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
