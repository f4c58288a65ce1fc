"""What the commands that read runs share: their flags, their loader and the telling of problems."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tuimon.cli.values import count, line_pattern
from tuimon.report.streams import complain

if TYPE_CHECKING:
    from tuimon.model.snapshot import Snapshot
    from tuimon.store.loader import Loader
    from tuimon.store.options import Options

_PATH = "a run, a folder of runs, a log file, or [user@]host:path"


def add_reading(
    parser: ArgumentParser, *, paths: str | None = "+", metrics: bool = True, ssh: bool = True
) -> None:
    """`paths` is how many there may be, as argparse writes it."""
    add = parser.add_argument
    if paths:
        add("paths", nargs=paths, metavar="PATH", help=_PATH)
    if metrics:
        add("--metrics", action="append", metavar="GLOB", help="only these; may be repeated")
    parser.set_defaults(metrics=None)
    for way in ("lower", "higher"):
        add(f"--{way}", action="append", metavar="GLOB", help=f"{way} is better for these; may be repeated")
    add(
        "--total-steps",
        type=count,
        metavar="N",
        help="the total in the log's own unit: epochs, if it counts those",
    )
    add("--step-key", metavar="KEY", help="the key that holds the step in another tool's log")
    add("--pattern", type=line_pattern, metavar="REGEX", help="read printed lines by its named groups")
    if ssh:
        add("--ssh", metavar="CMD", help="use this in place of ssh; also TUIMON_SSH")
    parser.set_defaults(ssh=os.environ.get("TUIMON_SSH") or None)


def reading_flags(args: Namespace) -> list[str]:
    """The words that make another command read a local run in the same way."""
    repeated = [(flag, glob) for flag in ("metrics", "lower", "higher") for glob in vars(args)[flag] or ()]
    single = {"total-steps": args.total_steps, "step-key": args.step_key, "pattern": args.pattern}
    return [f"--{flag}={value}" for flag, value in (*repeated, *single.items()) if value is not None]


def options_of(args: Namespace) -> Options:
    from tuimon.store.options import Options

    return Options(
        step_key=args.step_key,
        total_steps=args.total_steps,
        ssh=args.ssh,
        metrics=tuple(args.metrics or ()),
        pattern=args.pattern,
        lower=tuple(args.lower or ()),
        higher=tuple(args.higher or ()),
    )


def open_loader(args: Namespace, *, live: bool = False) -> Loader:
    from tuimon.store.loader import Loader

    return Loader(args.paths, options_of(args)._replace(live=live))


def tell_problems(snapshot: Snapshot) -> int:
    """Print the sources' problems, and give the exit status."""
    sys.stdout.flush()
    for problem in snapshot.problems:
        complain(problem.text)
    return int(any(problem.kind != "limit" for problem in snapshot.problems))
