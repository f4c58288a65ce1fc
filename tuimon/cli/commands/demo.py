"""`tuimon demo`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from tuimon.cli.commands.watch import watch
from tuimon.cli.parsers import command_parser, count


def add_parser(commands: Any) -> ArgumentParser:
    parser = command_parser(
        commands, "demo", "train a small numpy network in another process, and watch it", "", "demo"
    )
    parser.add_argument("--seconds", type=_seconds, default=30, metavar="N", help="about how long it trains")
    return parser


def run(args: Namespace) -> int:
    from tuimon.cli.demo import training
    from tuimon.store.options import Options

    with training(args.seconds) as run_dir:
        return watch([run_dir], Options())


def _seconds(text: str) -> int:
    return 0 if text == "0" else count(text)
