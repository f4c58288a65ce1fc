"""`tuimon run`."""

import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from tuimon.cli.parsers import command_parser


def add_parser(commands: Any) -> ArgumentParser:
    parser = command_parser(
        commands,
        "run",
        "start a command, record it and watch it",
        "q leaves the screen for the plain output, and the job goes on.\nThe exit status is the command's.",
        "run -- python train.py --lr 3e-4",
        "run --dir runs/a -- torchrun --nproc-per-node 8 train.py",
    )
    parser.usage = "tuimon run [-h] [--dir DIR] -- COMMAND ..."
    parser.add_argument("--dir", type=Path, help="the run's folder; by default a new one under runs/")
    parser.add_argument("job", nargs=REMAINDER, metavar="COMMAND", help="the program and its arguments")
    return parser


def run(args: Namespace) -> int:
    from tuimon.launcher.job import run_job

    command = args.job[1:] if args.job[:1] == ["--"] else args.job
    if not (command and command[0]):
        args.usage_error("give the command to run, as in: tuimon run -- python train.py")
    # `-m tuimon` would put the job's folder on the path, where a file may be named like a library.
    start = f"import sys; sys.path = {sys.path!r}; from tuimon.__main__ import main; sys.exit(main())"
    return run_job(command, args.dir, args.environment, [sys.executable, "-c", start, "watch", "--"])
