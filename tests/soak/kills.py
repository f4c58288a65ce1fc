"""Kills a writing process at seeded moments, and checks that no row is lost: `python -m tests.soak.kills`."""

import argparse
import json
import mmap
import random
import signal
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.runs import eventually
from tests.train.runs import folders

KILLS_A_RUN = 10

# After each call it notes the step in shared memory, which outlives a kill.
TRAINER = """
import mmap, sys
from tuimon import Writer
file = open(sys.argv[2], "r+b")
returned = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
returned[1] = 1
writer = Writer(sys.argv[1], resume=True)
while True:
    step = writer.step + 1
    writer.log({"loss": 1 / step, **{f"wide{n}": n for n in range(step % 7 * 10)}})
    if step % 50 == 0:
        writer.log({"loss": 1 / step}, split="val")
    returned[0] = step
"""


def kill_once(run, memory_file, delay, is_steady):
    """The last step whose calls had returned, or 0. If `is_steady`, the delay begins with the first step."""
    memory_file.write_bytes(bytes(16))
    with open(memory_file, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        with subprocess.Popen([sys.executable, "-c", TRAINER, run, memory_file]) as trainer:
            try:
                eventually(lambda: any(memory[:8] if is_steady else memory[8:]))
                time.sleep(delay)
            finally:
                trainer.kill()
        assert trainer.returncode == -signal.SIGKILL
        return struct.unpack_from("q", memory)[0]


def logged(run, file_name):
    """A kill can cut a write that spans pages, so the line whose call never returned may be torn."""
    found = []
    for path in (run / folder / file_name for folder in folders(run)):
        if path.exists():
            found += [json.loads(line) for line in path.read_text().split("\n")[:-1]]
    assert all(row["loss"] == 1 / row["step"] for row in found)
    return [row["step"] for row in found]


def soak(kills, seed):
    """The number of rows that were checked."""
    chance, checked = random.Random(seed), 0
    for first in range(0, kills, KILLS_A_RUN):
        with tempfile.TemporaryDirectory() as folder:
            run, steps = Path(folder, "run"), []
            for kill in range(min(KILLS_A_RUN, kills - first)):
                before = len(steps)
                # From the claim of the folder to the steady state.
                delay = 10 ** chance.uniform(-3, -0.8)
                returned = kill_once(run, Path(folder, "returned"), delay, is_steady=kill % 3 == 2)
                steps = logged(run, "train.jsonl")
                assert steps == list(range(1, len(steps) + 1)), "a step is missing or doubled"
                assert len(steps) - max(returned, before) in (0, 1)
                assert set(range(before // 50 * 50 + 50, returned + 1, 50)) <= set(logged(run, "val.jsonl"))
            checked += len(steps)
    return checked


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(f"{args.kills} kills, {soak(args.kills, args.seed):,} rows, none lost")
