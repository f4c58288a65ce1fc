"""`tuimon export`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tuimon.cli.parsers import command_parser
from tuimon.cli.reading import add_reading, open_loader, tell_problems

if TYPE_CHECKING:
    from tuimon.store.loader import Loader


def add_parser(commands: Any) -> ArgumentParser:
    parser = command_parser(
        commands,
        "export",
        "write every point, or a picture of the screen",
        "Without -o, to standard output.",
        "export runs/a --to csv > a.csv",
        "export runs/a --to tensorboard -o boards/a",
        "export runs/a --to svg -o a.svg",
    )
    add = parser.add_argument
    add("--to", required=True, choices=["csv", "jsonl", "tensorboard", "svg"], help="the format")
    add("-o", "--output", metavar="OUT", help="a file; for tensorboard, a folder")
    add("--all-attempts", action="store_true", help="add superseded points and an attempt column")
    add_reading(parser)
    return parser


def run(args: Namespace) -> int:
    if args.to == "tensorboard" and not args.output:
        args.usage_error("--to tensorboard needs a folder to write to: add -o FOLDER")
    if args.all_attempts and args.to not in ("csv", "jsonl"):
        args.usage_error("--all-attempts goes with --to csv and --to jsonl")
    from tuimon.report.export.points import warn_of_gaps

    with open_loader(args) as loader:
        snapshot = loader.catch_up()
        if args.output and loader.reads(Path(args.output)):
            raise FileExistsError(f"{args.output} is one of the logs; choose another file to write to")
        if snapshot.runs:
            _write(loader, args)
    warn_of_gaps(snapshot.runs)
    return tell_problems(snapshot)


def _write(loader: Loader, args: Namespace) -> None:
    from tuimon.report.export.points import write_csv, write_jsonl

    runs = loader.snapshot.runs
    if args.to == "tensorboard":
        from tuimon.report.export.tensorboard import write_events

        write_events(loader, runs, Path(args.output))
        return
    with (
        open(args.output, "w", encoding="utf-8", newline="")
        if args.output
        else nullcontext(sys.stdout) as out
    ):
        if args.to == "svg":
            from tuimon.ui.launch import picture

            out.write(picture(loader, args.paths))
        else:
            (write_csv if args.to == "csv" else write_jsonl)(runs, out, all_attempts=args.all_attempts)
