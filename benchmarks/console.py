"""Scores the reader of printed logs against labelled logs, and times it against a plain Python loop.

python benchmarks/console.py score FOLDER   # FOLDER/expected.json, and each log in a folder of its own
python benchmarks/console.py speed
"""

import json
import math
import random
import re
import sys
import time
from pathlib import Path

from tuimon.formats.console.parser import ConsoleParser
from tuimon.formats.items import Batch, Retraction, Section
from tuimon.model.ending import Ending
from tuimon.sources.messages import CHUNK_BYTES

LINES = 500_000


def read(data):
    """The curves of each run, as its last start left them, and the last ending."""
    parser, runs, key, ending = ConsoleParser(), {}, "", None
    pieces = (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))
    for item in [item for piece in pieces for item in parser.feed(piece)] + parser.finish():
        if isinstance(item, Retraction):
            runs, key, ending = {}, "", None
        elif isinstance(item, Section):
            key, ending = item.key, None
        elif isinstance(item, Ending):
            ending = item
        elif isinstance(item, Batch):
            for name, values in item.values.items():
                curve = runs.setdefault(key, {}).setdefault((item.split, name), [])
                for step, value in zip(item.step.tolist(), values.tolist(), strict=True):
                    if curve and step < curve[-1][0]:
                        curve[:] = [point for point in curve if point[0] < step]
                    curve.append((step, value))
    return list(runs.values()), ending and ending.state and ending


def is_right(wanted, runs):
    """Some curve of that split has the count, the first and last value, and the steps where one is given."""
    splits = ("val",) if wanted["split"] == "val" else ("train", "train_avg")
    for curve in (curve for run in runs for (split, _), curve in run.items() if split in splits):
        ends = {"first": curve[0], "last": curve[-1]}
        values_fit = all(math.isclose(value, wanted[end], rel_tol=1e-6) for end, (_, value) in ends.items())
        steps = [(step, wanted.get(f"{end}_at", [])) for end, (step, _) in ends.items()]
        steps_fit = wanted["split"] != "train" or all(at[0] == step for step, at in steps if len(at) == 1)
        if len(curve) == wanted["count"] and values_fit and steps_fit:
            return True
    return False


def ending_fits(wanted, ending):
    """A log that ends with no closing line gives no ending: its total, if any, makes it finished."""
    state = ending.state.value if ending else None
    if wanted.startswith("finished"):
        return state in ("finished", None)
    return state is None if wanted.startswith("cut") else state in ("failed", "stopped")


def score(folder):
    tally = {"train": [], "val": [], "ending": []}
    for log in json.loads((folder / "expected.json").read_text()):
        runs, ending = read((folder / log["dir"] / log["file"]).read_bytes())
        results = {"ending": ending_fits(log["ending"], ending)}
        for wanted in log["series"]:
            results.setdefault("val" if wanted["split"] == "val" else "train", is_right(wanted, runs))
        for kind, right in results.items():
            tally[kind].append(right)
        wrong = [kind for kind, right in results.items() if not right]
        print(f"{log['dir']:20} {'wrong: ' + ', '.join(wrong) if wrong else 'right'}")
    print(", ".join(f"{kind} {sum(rights)} of {len(rights)}" for kind, rights in tally.items()))


def speed():
    noise = random.Random(0)
    data = "".join(
        f"step {step} | loss {2 + 9 / step**0.5 + noise.random():.4f} | lr {noise.random() / 1e3:.2e}"
        f" | grad_norm {20 * noise.random():.3f}\n"
        for step in range(1, LINES + 1)
    ).encode()

    def loop():
        form, rows = re.compile(r"step (\d+) \| loss (\S+) \| lr (\S+) \| grad_norm (\S+)"), []
        for line in data.decode().splitlines():
            if match := form.search(line):
                rows.append((int(match[1]), float(match[2]), float(match[3]), float(match[4])))

    def ours():
        parser = ConsoleParser()
        for start in range(0, len(data), CHUNK_BYTES):
            parser.feed(data[start : start + CHUNK_BYTES])
        parser.finish()

    def cpu_seconds(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    plain, reader = (min(cpu_seconds(work) for _ in range(3)) for work in (loop, ours))
    print(f"{LINES:,} lines: {reader:.2f} s, {reader / plain:.2f}x a loop with one regex ({plain:.2f} s)")


if __name__ == "__main__":
    score(Path(sys.argv[2])) if sys.argv[1:2] == ["score"] else speed()
