"""What logging costs the training process."""

import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks.peers.feed import open_logger
from benchmarks.peers.logs import values
from benchmarks.peers.row import Row

_PEERS = {"wandb": "wandb offline", "torch": "torch's TensorBoard writer", "tensorboardX": "tensorboardX"}
_WORK = "CPU time of one `log`"


def _printed(*arguments):
    return float(subprocess.check_output([sys.executable, *map(str, arguments)]))


def one_call(logs):
    rounds = [[_printed("-m", __name__, tool, 100_000) for tool in ("tuimon", "json")] for _ in range(5)]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    yield Row(_WORK, ours, "`json.dumps`, write, flush", bare, "µs", 1)
    for tool, name in _PEERS.items():
        yield Row(_WORK, ours, name, _printed("-m", __name__, tool, 5000), "µs")


def importing(logs):
    script = "import time; began = time.perf_counter(); {}; print(1000 * (time.perf_counter() - began))"
    lines = "import tuimon", "from tuimon import Writer", "import wandb"
    rounds = [[_printed("-c", script.format(line)) for line in lines] for _ in range(7)]
    package, writer, wandb = map(statistics.median, zip(*rounds, strict=True))
    yield Row("`import tuimon`", package, "wandb", wandb, "ms", 1 / 15)
    yield Row("The same, and loading the writer on first use", writer, "wandb", wandb, "ms")


def _cpu_seconds():
    """Of all threads, and of helper processes such as wandb's."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(True))


if __name__ == "__main__":
    rows = [values(step) for step in range(int(sys.argv[2]))]
    with tempfile.TemporaryDirectory() as folder:
        log, close = open_logger(sys.argv[1], folder)
        before = _cpu_seconds()
        for step, row in enumerate(rows, 1):
            log(row, step)
        close()
        print((_cpu_seconds() - before) / len(rows) * 1e6)
