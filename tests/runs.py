"""Runs written without the Writer, so that every step and time is chosen, and ways to look at a run."""

import json
import math
import random
import subprocess
import sys
import time
from pathlib import Path

from tuimon import schema

START = 1_766_657_825.0
TUIMON = str(Path(sys.executable).with_name("tuimon"))


def tuimon(*arguments, **options):
    command = [TUIMON, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def status(run):
    """What the viewer makes of the run."""
    [found] = json.loads(tuimon("status", run, "--json", check=True).stdout)["runs"]
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def rows(steps, *, start=START, **metrics):
    """Each metric is a function of the step."""
    return [
        {"step": step, "timestamp": start + step * 0.5}
        | {name: schema.json_number(value(step)) for name, value in metrics.items()}
        for step in steps
    ]


def write_attempt(run, splits, *, folder="log-001", end="finished", records=(), **start):
    for split, logged in splits.items():
        append(run / folder / schema.split_file_name(split), logged)
    first = {"event": "start", "format": 1, "timestamp": START, **start}
    last = [{"event": "end", "state": end}] if end else []
    append(run / folder / "run.jsonl", [first, *records, *last])
    return run


def learning(steps, *, speed=1.0, seed=0, start=START):
    """Train and val splits of a run that goes well, with 100 steps to an epoch."""
    noise = random.Random(seed)

    def loss(step):
        return 0.3 + 2 * math.exp(-step * speed / 300)

    def accuracy(step):
        return round(1 - loss(step) / 2.5, 4)

    train = rows(
        steps,
        start=start,
        epoch=lambda step: (step - 1) // 100,
        loss=lambda step: round(loss(step) * noise.uniform(0.85, 1.15), 4),
        acc=accuracy,
        lr=lambda step: round(1e-3 * min(step / 100, 1 - step / 2500), 7),
    )
    val = rows(
        [step for step in steps if step % 100 == 0],
        start=start,
        epoch=lambda step: (step - 1) // 100,
        loss=lambda step: round(loss(step) + 0.1, 4),
        acc=accuracy,
    )
    return {"train": train, "val": val}
