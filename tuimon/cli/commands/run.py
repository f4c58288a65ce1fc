"""`tuimon run`."""

import sys
import time
from argparse import REMAINDER, ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from tuimon.cli.reading import add_reading, options_of, reading_flags

_CARD_SECONDS = 3.0  # to read a failed run; a script's next command is waiting

SUMMARY = "start a command, record it and watch it"
DETAILS = "q leaves the screen for the plain output, and the job goes on.\nThe exit status is the command's."
EXAMPLES = ("run -- python train.py --lr 3e-4", "run --dir runs/a -- torchrun --nproc-per-node 8 train.py")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "tuimon run [-h] [--dir DIR] [OPTION ...] -- COMMAND ..."
    parser.add_argument("--dir", type=Path, help="the run's folder; by default a new one under runs/")
    add_reading(parser, paths=None, ssh=False)
    parser.add_argument("job", nargs=REMAINDER, metavar="COMMAND", help="the program and its arguments")


def run(args: Namespace) -> int:
    from tuimon.launcher.display import Viewer
    from tuimon.launcher.job import run_job

    command = args.job[1:] if args.job[:1] == ["--"] else args.job
    if not (command and command[0]):
        args.usage_error("give the command to run, as in: tuimon run -- python train.py")
    # `-m tuimon` would put the job's folder on the path, where a file may be named like a library.
    start = f"import sys; sys.path = {sys.path!r}; from tuimon.__main__ import main; sys.exit(main())"
    viewer = Viewer([sys.executable, "-c", start], reading_flags(args), partial(_card, args))
    return run_job(command, args.dir, args.environment, viewer)


def _card(args: Namespace, folder: Path) -> list[str]:
    """Why the newest run in the folder failed. Nothing if it takes too long to read."""
    from tuimon.analysis.health.monitor import Monitor
    from tuimon.report.status.table import card_text
    from tuimon.store.loader import Loader

    deadline = time.monotonic() + _CARD_SECONDS
    with Loader([str(folder.absolute())], options_of(args)) as loader:
        snapshot = loader.catch_up(deadline)
    if not (snapshot.scanned and snapshot.runs):
        return []
    newest = max(snapshot.runs, key=lambda run: run.vitals.last_activity_at or 0)
    return card_text(newest, Monitor().assess(newest))
