"""`tuimon export`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tuimon.cli.comparing import add_comparing, grouper_of, x_axis_of
from tuimon.cli.reading import add_reading, open_loader, tell_problems
from tuimon.report.streams import complain

if TYPE_CHECKING:
    from tuimon.model.run import Run
    from tuimon.store.loader import Loader

_FIGURES = ("png", "pdf")
_FORMATS = ("csv", "jsonl", "tensorboard", "svg", *_FIGURES)

SUMMARY = "write every point, a figure, or a picture of the screen"
DETAILS = "Without -o, to standard output."
EXAMPLES = (
    "export runs/a --to csv > a.csv",
    "export runs/a --to tensorboard -o boards/a",
    "export runs --to pdf -o loss.pdf --metrics val/loss --group-by lr",
    "export runs/a --to svg -o a.svg",
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--to", choices=_FORMATS, help="the format; by default that of the suffix of -o")
    add("-o", "--output", metavar="OUT", help="a file; for tensorboard, a folder")
    add("--all-attempts", action="store_true", help="add superseded points and an attempt column")
    add_comparing(parser)
    add_reading(parser)


def run(args: Namespace) -> int:
    args.to = _format(args)
    if args.to == "tensorboard" and not args.output:
        args.usage_error("--to tensorboard needs a folder to write to: add -o FOLDER")
    if args.all_attempts and args.to not in ("csv", "jsonl"):
        args.usage_error("--all-attempts goes with --to csv and --to jsonl")
    if args.to not in _FIGURES and (args.x or args.group_by or args.seeds):
        args.usage_error("--x, --group-by and --seeds go with --to png and --to pdf")
    if args.to in _FIGURES and not args.output and sys.stdout.isatty():
        args.usage_error(f"--to {args.to} needs a file to write to: add -o figure.{args.to}")
    from tuimon.report.export.points import warn_of_gaps

    with open_loader(args) as loader:
        snapshot = loader.catch_up()
        if args.output and loader.reads(Path(args.output)):
            raise FileExistsError(f"{args.output} is one of the logs; choose another file to write to")
        if snapshot.runs:
            _write(loader, args)
    warn_of_gaps(snapshot.runs)
    return tell_problems(snapshot)


def _format(args: Namespace) -> str:
    suffix = Path(args.output or "").suffix[1:].lower()
    if not args.to and suffix not in _FORMATS:
        args.usage_error(f"say which format with --to: {', '.join(_FORMATS)}")
    if args.to and suffix in _FORMATS and suffix != args.to:
        complain(f"{args.output} is named like {suffix}, but gets {args.to}, as --to says")
    return args.to or suffix


def _write(loader: Loader, args: Namespace) -> None:
    from tuimon.report.export.points import write_csv, write_jsonl

    runs = loader.snapshot.runs
    if args.to == "tensorboard":
        from tuimon.report.export.tensorboard import write_events

        write_events(loader, runs, Path(args.output))
        return
    if args.to in _FIGURES:
        figure = _figure(runs, args)  # before the file is opened, so that a failure leaves it as it was
        (Path(args.output).write_bytes if args.output else sys.stdout.buffer.write)(figure)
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


def _figure(runs: Sequence[Run], args: Namespace) -> bytes:
    from tuimon.report.figure.panels import FigureLook
    from tuimon.report.figure.render import FigureError, best_first, figure_metrics, render_figure

    x, group = x_axis_of(args, runs), grouper_of(args, runs)
    try:
        metrics = figure_metrics(runs)
        return render_figure(best_first(group(runs), metrics[0], x), metrics, FigureLook(x), args.to)
    except FigureError as error:
        raise OSError(str(error)) from None
