"""How long it takes to open a tracker's own file, beside that tracker's viewer."""

import statistics

from benchmarks.peers import terminal
from benchmarks.peers.row import Row

_STEPS = 100_000
_ROUNDS = 3


def _seconds(opened, condition):
    with opened:
        return opened.seconds_until(condition)


def _shows_all(text):
    return terminal.is_loaded(text) and f"{_STEPS:,}" in text


def wandb_file(logs):
    """They take turns, so that a busy moment hits them alike."""
    file = logs.wandb(_STEPS)
    ours, leet = [], []
    for _ in range(_ROUNDS):
        ours.append(_seconds(terminal.tuimon(file), _shows_all))
        leet.append(_seconds(terminal.leet(file), lambda text: terminal.step_in_leet(text) == _STEPS))
    work = "The same `.wandb` file of 100k steps on screen"
    yield Row(work, statistics.median(ours), "W&B LEET", statistics.median(leet), "s", 1 / 10)
