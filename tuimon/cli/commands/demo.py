"""`tuimon demo`."""

from argparse import ArgumentParser, Namespace

from tuimon.cli.commands.watch import watch
from tuimon.cli.values import count

_RUN_SECONDS, _SWEEP_SECONDS = 30, 90

SUMMARY = "train a small numpy network in another process, and watch it"
DETAILS = ""
EXAMPLES = ("demo", "demo --sweep")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seconds", type=_seconds, metavar="N", help="about how long it trains")
    parser.add_argument(
        "--sweep", action="store_true", help="train four learning rates with three seeds each"
    )


def run(args: Namespace) -> int:
    from tuimon.cli.demo import training
    from tuimon.store.options import Options

    usual = _SWEEP_SECONDS if args.sweep else _RUN_SECONDS
    with training(usual if args.seconds is None else args.seconds, sweep=args.sweep) as run_dir:
        return watch([run_dir], Options())


def _seconds(text: str) -> int:
    return 0 if text == "0" else count(text)
