"""How the live screen keeps up with keys and with a running job."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, islice

from benchmarks.peers import terminal
from benchmarks.peers.logs import wandb_file
from benchmarks.peers.row import Row

_SECONDS = 20


@contextmanager
def _watching(logs, tool, steps, rate):
    """A feed, the tool's viewer on it, and a function that reads the step from that screen."""
    folder = tempfile.mkdtemp(dir=logs.scratch)
    command = [sys.executable, "-m", "benchmarks.peers.feed", tool, folder, str(steps), str(rate)]
    with (
        tempfile.TemporaryFile("a+") as stamps,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stamps),
    ):
        while tool == "wandb" and not ((file := wandb_file(folder)) and file.stat().st_size):
            time.sleep(0.1)
        screen = terminal.leet(file) if tool == "wandb" else terminal.tuimon(folder)
        step_in = terminal.step_in_leet if tool == "wandb" else terminal.step_in_tuimon
        with screen:
            screen.seconds_until(step_in)
            yield stamps, screen, step_in


def _longest_delay(logs, tool):
    seen = []
    with _watching(logs, tool, 10 * (_SECONDS + 25), 10) as (stamps, screen, step_in):
        deadline = time.time() + _SECONDS
        while time.time() < deadline:
            screen.listen(0.5)
            seen.append((step_in(screen.text), screen.heard_at))
        stamps.seek(0)
        logged = [float(line.split()[1]) for line in stamps]
    steps = range(seen[0][0] + 1, seen[-1][0] + 1)
    return max(next(at for shown, at in seen if shown >= step) - logged[step - 1] for step in steps)


def latency(logs):
    ours, leet = (_longest_delay(logs, tool) for tool in ("tuimon", "wandb"))
    yield Row("From `log` to the screen, at worst", ours, "W&B LEET", leet, "s", 0.1)


def _usage(screen):
    cpu, sent = screen.cpu_seconds(), screen.received
    screen.idle(_SECONDS)
    return (screen.cpu_seconds() - cpu) / _SECONDS * 100, (screen.received - sent) / _SECONDS


def cpu(logs):
    busy, idle = {}, {}
    for tool in ("tuimon", "wandb"):
        with _watching(logs, tool, 100 * (_SECONDS + 10), 100) as (_, screen, _):
            screen.idle(3)
            busy[tool] = _usage(screen)
            screen.idle(15)
            idle[tool] = _usage(screen)
    for work, usage, limit in (
        ("Viewer CPU, run silent", idle, 1),
        ("Viewer CPU, 100 steps a second", busy, 10),
    ):
        yield Row(work, usage["tuimon"][0], "the limit", limit, "%", 1)
        yield Row(work, usage["tuimon"][0], "W&B LEET", max(usage["wandb"][0], 0.05), "%", 1)
    yield Row(
        "Sent to the terminal, run silent",
        idle["tuimon"][1],
        "itself while following",
        busy["tuimon"][1],
        "B/s",
    )


def _key_seconds(path, *, loading):
    """The median wait for a chart to answer zoom, smoothing and resizing."""
    waits = []
    with terminal.tuimon(path, size=(120, 36)) as screen:
        screen.seconds_until(lambda text: "median" in text if loading else terminal.is_loaded(text))
        screen.type("\r")
        screen.seconds_until(lambda text: "cursor" in text)
        for action in islice(cycle(["+", "s", (110, 33), "s", "-", "s", "s", (120, 36)]), 32):
            screen.idle(0.05)
            began = time.time()
            (screen.type if isinstance(action, str) else screen.resize)(action)
            screen.listen(5)
            waits.append(screen.heard_at - began)
        assert ("loading" in screen.text) == loading
    return 1000 * statistics.median(waits)


def keys(logs):
    small = _key_seconds(logs.run(1000), loading=False)
    yield Row(
        "A key press at 1M steps",
        _key_seconds(logs.run(10**6), loading=False),
        "itself at 1,000",
        small,
        "ms",
        2,
    )
    yield Row(
        "A key press while 10M steps load",
        _key_seconds(logs.run(10**7), loading=True),
        "itself at 1,000",
        small,
        "ms",
        2,
    )
