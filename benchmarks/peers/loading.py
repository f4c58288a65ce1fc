"""How long it takes to open a log, and how much memory."""

import statistics
import subprocess
import sys
import time
from functools import partial

from benchmarks.peers import terminal
from benchmarks.peers.row import Row
from benchmarks.peers.terminal import BIN, Terminal

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""
# A small process starts the command, since a child's peak memory counts that of its parent.
_TIMER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""
_JSON_LOOP = "import json, sys\nfor name in sys.argv[1:]:\n    for line in open(name): json.loads(line)"


def _medians(measures, rounds):
    """They take turns, so that a busy moment hits them alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [tuple(map(statistics.median, zip(*of_one, strict=True))) for of_one in zip(*results, strict=True)]


def _on_screen(opened, condition):
    with opened:
        return opened.seconds_until(condition), opened.mebibytes()


def _to_exit(*command):
    return tuple(map(float, subprocess.check_output([sys.executable, "-S", "-c", _TIMER, *command]).split()))


def _status(path):
    return _to_exit(BIN / "tuimon", "status", path)


def first_screen(logs):
    size = {"size": (80, 24)}

    def empty():
        return _on_screen(Terminal(sys.executable, "-c", _EMPTY_APP, **size), lambda text: "ready" in text)

    def ours(steps):
        parts = (f"{steps:,}/", "ETA", "median", "▁")
        return lambda: _on_screen(
            terminal.tuimon(logs.run(steps), **size), lambda text: all(part in text for part in parts)
        )

    floor, million, ten_million = _medians([empty, ours(10**6), ours(10**7)], 7)
    yield Row("First screen of 1M steps", million[0], "an empty Textual app", floor[0], "s", 2)
    yield Row("First screen of 10M steps", ten_million[0], "an empty Textual app", floor[0], "s", 2)


def on_screen(logs):
    steps, work = 100_000, "All points of 100k steps on screen"
    wandb_file, event_folder = logs.wandb(steps), logs.events(steps)
    [ours] = _medians([lambda: _on_screen(terminal.tuimon(logs.run(steps)), terminal.is_loaded)], 5)
    leet = _on_screen(terminal.leet(wandb_file), lambda text: terminal.step_in_leet(text) == steps)
    board = _on_screen(Terminal(BIN / "terminalboard", event_folder), lambda text: "train/" in text)
    yield Row(work, ours[0], "W&B LEET", leet[0], "s", 1 / 20)
    yield Row(work, ours[0], "terminalboard", board[0], "s")
    yield Row("The same, memory", ours[1], "W&B LEET", leet[1], "MiB")
    yield Row("The same, memory", ours[1], "terminalboard", board[1], "MiB")


def status(logs):
    file = logs.run(10**6) / "log-001/train.jsonl"
    ours, loop = _medians(
        [lambda: _status(logs.run(10**6)), lambda: _to_exit(sys.executable, "-c", _JSON_LOOP, file)], 5
    )
    yield Row("`tuimon status` on 1M steps", ours[0], "a `json.loads` loop", loop[0], "s", 0.3)
    yield Row("The same, peak memory", ours[1], "the limit", 250, "MiB", 1)


def many_runs(logs):
    folder = logs.sweep(2000, 200)
    loop = sys.executable, "-c", _JSON_LOOP, *folder.glob("*/*/*.jsonl")
    ours, theirs = _medians([lambda: _status(folder), lambda: _to_exit(*loop)], 5)
    yield Row("`tuimon status` on 2,000 runs of 200 steps", ours[0], "a `json.loads` loop", theirs[0], "s", 1)


def _rustboard(folder):
    from tensorboard_data_server import server_binary

    options = "--host", "127.0.0.1", "--port", "0", "--reload", "once", "-v"
    command = server_binary(), "--logdir", folder, *options
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        next(line for line in server.stderr if "Finished load" in line)
        server.kill()
        return (time.perf_counter() - began,)


def events(logs):
    folder = logs.events(10**6)
    ours, theirs = _medians([lambda: _status(folder), lambda: _rustboard(folder)], 5)
    yield Row("10M TensorBoard scalars, all kept", ours[0], "RustBoard, which samples", theirs[0], "s", 0.6)


def real_events(logs):
    """Each side's start-up, which is its time on a file of ten steps, is taken off."""
    tiny = logs.events(10)
    cases = {
        "50 event files of 3 MB, as CleanRL writes them": (logs.rl_sweep(50), 1),
        "100,000 events of one to five changing tags": (logs.mixed_events(), 3),
    }
    for work, (folder, target) in cases.items():
        measures = [partial(load, path) for load in (_status, _rustboard) for path in (folder, tiny)]
        ours, our_start, theirs, their_start = (seconds for seconds, *_ in _medians(measures, 7))
        yield Row(work, ours - our_start, "RustBoard", theirs - their_start, "s", target)


def scale(logs):
    """Ten times the data should cost at most ten times as much; a tenth more is allowed for noise."""
    pairs = {
        "10M steps": ("1M", lambda: logs.run(10**7), lambda: logs.run(10**6)),
        "2,000 metrics": ("200", lambda: logs.run(5000, 2000), lambda: logs.run(5000, 200)),
        "500 runs": ("50", lambda: logs.sweep(500), lambda: logs.sweep(50)),
    }
    for size, (tenth, *paths) in pairs.items():
        large, small = _medians([lambda path=path: _status(path()) for path in paths], 3)
        yield Row(f"`tuimon status` on {size}", large[0], f"itself on {tenth}", small[0], "s", 11)
        yield Row("The same, peak memory", large[1], f"itself on {tenth}", small[1], "MiB", 11)
