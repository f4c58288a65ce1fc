"""The logs that are measured: ten float metrics a step, in each tool's own format."""

import json
import math
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.peers import event_files
from tuimon.host.processes import identity
from tuimon.train.sinks.event_file import EventFile

NAMES = ["loss", "accuracy", "grad_norm", "lr", *(f"part_{letter}" for letter in "abcdef")]
STEP_SECONDS = 0.1


def values(step, names=NAMES):
    return {name: 0.2 + math.exp(-step / 30_000) + random.random() / 10 for name in names}


class Logs:
    def __init__(self, folder, scratch):
        self._folder = folder
        self.scratch = scratch
        random.seed(0)

    def run(self, steps, metrics=10):
        """Halfway, and alive as far as a viewer can tell: it has this process's id and a fresh heartbeat."""
        folder = self._made(f"run-{steps}x{metrics}", lambda path: _write_run(path, steps, metrics))
        [log] = folder.iterdir()
        start = {"event": "start", "format": 1, "total_steps": 2 * steps, **identity()}
        (log / "run.jsonl").write_text(json.dumps(start) + "\n")
        (log / "live.json").write_text(json.dumps({"timestamp": 1.7e9 + steps * STEP_SECONDS}))
        return folder

    def sweep(self, runs, steps=1000):
        def write(path):
            for number in range(runs):
                _write_run(path / f"run{number}", steps, 10)
                records = [
                    {"event": "start", "format": 1, "config": {"seed": number}},
                    {"event": "end", "state": "finished"},
                ]
                (path / f"run{number}/log-001/run.jsonl").write_text(
                    "".join(json.dumps(record) + "\n" for record in records)
                )

        return self._made(f"sweep-{runs}x{steps}", write)

    def events(self, steps):
        def write(path):
            file = EventFile(path)
            for step in range(1, steps + 1):
                for name, value in values(step).items():  # an event each, as SummaryWriter writes them
                    file.scalars("train", step, time.time(), {name: value})
            file.close()

        return self._made(f"events-{steps}", write)

    def rl_sweep(self, runs):
        def write(path):
            for number in range(runs):
                event_files.write_like_cleanrl(path / f"seed{number}")

        return self._made(f"rl-sweep-{runs}", write)

    def mixed_events(self):
        return self._made("mixed-events", event_files.write_mixed)

    def wandb(self, steps):
        def write(path):
            subprocess.run(
                [sys.executable, "-m", "benchmarks.peers.feed", "wandb", path, str(steps), "0"], check=True
            )

        return wandb_file(self._made(f"wandb-{steps}", write))

    def _made(self, name, write):
        path = self._folder / name
        if not path.exists():
            partial = self._folder / f"{name}-partial"
            partial.mkdir(parents=True)
            write(partial)
            partial.rename(path)
        return path


def wandb_file(folder):
    return next(Path(folder).glob("wandb/offline-run-*/*.wandb"), None)


def _write_run(path, steps, metrics):
    names = NAMES + [f"layer{number}" for number in range(metrics - len(NAMES))]
    (path / "log-001").mkdir(parents=True)
    with (path / "log-001/train.jsonl").open("w") as file:
        for step in range(1, steps + 1):
            row = {"step": step, "timestamp": round(1.7e9 + step * STEP_SECONDS, 3), **values(step, names)}
            file.write(json.dumps(row, separators=(",", ":")) + "\n")
