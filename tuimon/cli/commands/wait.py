"""`tuimon wait`."""

from argparse import ArgumentParser, Namespace

from tuimon.analysis.alerts.kinds import KINDS
from tuimon.cli.reading import add_reading, open_loader

SUMMARY = "block until runs end"
DETAILS = "Exit status 0: finished; 1: stopped, failed or dead; 3: one of the alerts."
EXAMPLES = ("wait runs/a && python evaluate.py", "wait gpu3:runs/a --alert nonfinite --alert stalled")


def add_arguments(parser: ArgumentParser) -> None:
    kinds = f"return on this kind of alert; may be repeated: {', '.join(KINDS)}"
    parser.add_argument("--alert", action="append", default=[], choices=KINDS, metavar="KIND", help=kinds)
    add_reading(parser, metrics=False)


def run(args: Namespace) -> int:
    from tuimon.report.follow import wait

    with open_loader(args, live=True) as loader:
        return wait(loader, args.alert)
