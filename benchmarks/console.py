"""Printed logs: how fast a long one opens, as part of `python -m benchmarks`, and how many are read rightly.

python -m benchmarks.console FOLDER   # FOLDER/expected.json, and each log in a folder of its own
"""

import json
import math
import random
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.peers import terminal
from benchmarks.peers.row import Row
from tuimon.formats.console.parser import ConsoleParser
from tuimon.formats.items import Batch, Retraction, Section
from tuimon.model.ending import Ending
from tuimon.sources.messages import CHUNK_BYTES

_LINES, _FEW_LINES = 500_000, 500
_ROUNDS = 5
_REGEX_LOOP = r"""
import re, sys
form, rows = re.compile(r"step (\d+)/\d+ \| loss (\S+) \| lr (\S+) \| grad_norm (\S+)"), []
for line in open(sys.argv[1]):
    if match := form.search(line):
        rows.append((int(match[1]), float(match[2]), float(match[3]), float(match[4])))
"""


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


def _written(folder, lines):
    noise, file = random.Random(0), folder / f"lines-{lines}" / "slurm-1.out"
    file.parent.mkdir(exist_ok=True)
    file.write_text(
        "".join(
            f"step {step}/{2 * lines} | loss {2 + 9 / step**0.5 + noise.random():.4f}"
            f" | lr {noise.random() / 1e3:.2e} | grad_norm {20 * noise.random():.3f}\n"
            for step in range(1, lines + 1)
        )
    )
    return file


def _cpu_seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _first_screen(file, lines):
    """The CPU time until the screen has a chart and the last step."""
    with terminal.tuimon(file, size=(80, 24)) as opened:
        opened.seconds_until(lambda text: f"{lines:,}/" in text and "median" in text)
        return opened.cpu_seconds()


def speed(logs):
    """They take turns, so that a busy moment hits them alike."""
    long, short = (_written(logs.scratch, lines) for lines in (_LINES, _FEW_LINES))
    rounds = [
        (
            _cpu_seconds(terminal.BIN / "tuimon", "status", long),
            _cpu_seconds(sys.executable, "-c", _REGEX_LOOP, long),
            _first_screen(long, _LINES),
            _first_screen(short, _FEW_LINES),
        )
        for _ in range(_ROUNDS)
    ]
    status, loop, screen, short_screen = map(statistics.median, zip(*rounds, strict=True))
    yield Row(
        f"`tuimon status` on {_LINES:,} printed lines, CPU", status, "a loop with one regex", loop, "s", 1
    )
    yield Row("Its first screen, CPU", screen, f"that of {_FEW_LINES} lines", short_screen, "s", 1.1)


if __name__ == "__main__":
    score(Path(sys.argv[1]))
