"""tuimon beside its peers: `make bench`, or `python -m benchmarks [PART...]` for some of it."""

import argparse
import compileall
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import console, trackers
from benchmarks.peers import loading, logging_cost, model_cost, responding
from benchmarks.peers.logs import Logs

PARTS = {
    "log": logging_cost.one_call,
    "import": logging_cost.importing,
    "model": model_cost.log_model,
    "first-screen": loading.first_screen,
    "load": loading.on_screen,
    "wandb": trackers.wandb_file,
    "status": loading.status,
    "runs": loading.many_runs,
    "console": console.speed,
    "events": loading.events,
    "real-events": loading.real_events,
    "latency": responding.latency,
    "keys": responding.keys,
    "cpu": responding.cpu,
    "scale": loading.scale,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--keep", metavar="FOLDER", help="keep the logs (5 GB) here, and use them again")
args = parser.parse_args()

# As pip does when it installs a package; the peers have had it done.
compileall.compile_dir(Path(__file__).parent.parent / "tuimon", quiet=1)
with tempfile.TemporaryDirectory(prefix="tuimon-bench-") as scratch:
    os.environ.update(
        WANDB_MODE="offline",
        WANDB_ERROR_REPORTING="false",
        WANDB_SILENT="true",
        **dict.fromkeys(
            ["WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME"], scratch
        ),
    )
    logs = Logs(Path(args.keep or scratch).absolute(), Path(scratch))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | tuimon | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|")
    for part in args.parts or PARTS:
        for row in PARTS[part](logs):
            print(row, flush=True)
