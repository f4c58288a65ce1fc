"""Tracebacks, folds and flat losses, on made-up runs."""

import numpy as np
import pytest

from tests.analysis.test_alerts import falling, messages
from tuimon.analysis.diagnosis.tracebacks import exception_line, innermost_frame
from tuimon.analysis.hang import find_hang
from tuimon.model.stacks import Collectives, RankStacks, StackFrame, ThreadStack

NOISE = np.random.default_rng(0).normal(0, 1, 2000)
CHANCE = 2.303 + 0.02 * NOISE


@pytest.mark.parametrize(
    ("error", "line"),
    [
        ("RuntimeError: CUDA error: assert\nFor debugging consider", "RuntimeError: CUDA error: assert"),
        ("RuntimeError: in loading:\n\tMissing key(s)", "RuntimeError: in loading: Missing key(s)"),
        ('KeyError: Caught.\nTraceback:\n  File "d.py", line 1, in f\n    x[1]\nKeyError: 1', "KeyError: 1"),
        ("", ""),
    ],
)
def test_the_exceptions_own_line(error, line):
    assert exception_line(error) == line


@pytest.mark.parametrize(
    "other",
    ["/env/lib/python3.11/site-packages/a.py", "/usr/lib/python3.12/os.py", r"C:\Py\Lib\os.py", "<string>"],
)
def test_a_frame_that_is_not_the_users_is_passed_over(other):
    text = f'  File "/home/me/train.py", line 7, in main\n  File "{other}", line 9, in inner\nOSError'
    assert str(innermost_frame(text)) == "main (train.py:7)"


def rank(number, file, *counts):
    threads = (ThreadStack("MainThread", (StackFrame(file, 1, "f"),)),)
    return RankStacks(number, "h", 1, threads, collectives=(Collectives("0", *counts),) if counts else ())


@pytest.mark.parametrize(
    ("stacks", "odd"),
    [
        ([rank(0, "a", 50, 50), rank(1, "a", 50, 50), rank(2, "b", 51, 50)], [0, 1]),
        ([rank(0, "/torch/distributed/c10d.py"), rank(1, "a")], [1]),
        ([rank(0, "a"), rank(1, "b"), rank(2, "a")], [1]),
        ([rank(0, "a"), rank(1, "b")], None),
        ([rank(0, "a", 51, 50), rank(1, "a", 51, 50)], None),
    ],
)
def test_the_odd_ranks_are_named_only_where_something_sets_them_apart(stacks, odd):
    hang = find_hang(stacks, 4)
    assert (hang.odd and hang.odd.ranks) == odd
    assert hang.unheard == tuple(range(len(stacks), 4))


@pytest.mark.parametrize(
    ("waiting", "absent", "missed"),
    [
        ([("0", 51, 50)], [("0", 50, 50)], 51),
        ([("0", 51, 50)], [("0", 50, 49)], 51),
        ([("0", 51, 49)], [("0", 50, 50)], 51),
        ([("0", 51, 49)], [("0", 50, 49)], None),
        ([("0", 51, 50), ("1", 9, 9)], [("0", 50, 50), ("1", 8, 7)], None),
    ],
    ids=[
        "exact",
        "short on the absent rank",
        "short on the other",
        "both may wait",
        "waits in another group",
    ],
)
def test_a_missed_collective_is_named_though_a_count_of_completed_ones_is_short(waiting, absent, missed):
    stacks = [
        rank(number, "a")._replace(collectives=tuple(Collectives(*counts) for counts in groups))
        for number, groups in enumerate([waiting, absent])
    ]
    assert find_hang(stacks, 2).missed_collective == missed


@pytest.mark.parametrize(
    ("beside", "end"),
    [
        ({}, "since step 1"),
        ({"train/lr": np.zeros(2000)}, "the learning rate is zero"),
        ({"train/grad_norm": np.zeros(2000)}, "the gradient norm is zero"),
    ],
)
def test_a_loss_at_chance_is_flat(beside, end):
    [message] = messages({"train/loss": CHANCE, **beside})
    assert message.startswith("train/loss has not moved from 2.3")
    assert message.endswith(end)


@pytest.mark.parametrize(
    "curves",
    [
        {"train/loss": np.append(falling(20), 0.5 + 0.005 * NOISE)},
        {"train/loss": np.linspace(1.1, 1.07, 2000) + 0.03 * NOISE},
        {"train/loss": 0.15 * np.exp(0.5 * NOISE)},
        {"train/loss": CHANCE, "val/loss": [1.0, 0.95, 0.94]},
        {"train/loss": CHANCE, "train/lr": np.linspace(0, 1e-4, 2000)},
        {"train/loss": np.zeros(2000), "train/reward": CHANCE},
        {"train/loss": CHANCE, "train/d_loss": CHANCE},
        {"train/loss": CHANCE[:100]},
    ],
    ids=["converged", "fine-tune", "diffusion", "better evaluations", "warm-up", "GRPO", "GAN", "young"],
)
def test_a_healthy_loss_is_not_flat(curves):
    assert not [message for message in messages(curves) if "not moved" in message]
