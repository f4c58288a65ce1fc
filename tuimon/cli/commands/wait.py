"""`tuimon wait`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from tuimon.analysis.alerts.kinds import KINDS
from tuimon.cli.parsers import command_parser
from tuimon.cli.reading import add_reading, open_loader


def add_parser(commands: Any) -> ArgumentParser:
    parser = command_parser(
        commands,
        "wait",
        "block until runs end",
        "Exit status 0: finished; 1: stopped, failed or dead; 3: one of the alerts.",
        "wait runs/a && python evaluate.py",
        "wait gpu3:runs/a --alert nonfinite --alert stalled",
    )
    kinds = f"return on this kind of alert; may be repeated: {', '.join(KINDS)}"
    parser.add_argument("--alert", action="append", default=[], choices=KINDS, metavar="KIND", help=kinds)
    add_reading(parser, metrics=False)
    return parser


def run(args: Namespace) -> int:
    from tuimon.report.follow import wait

    with open_loader(args, live=True) as loader:
        return wait(loader, args.alert)
