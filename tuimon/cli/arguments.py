"""What can be typed, and its help."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any

from tuimon import __version__
from tuimon.analysis.alerts.kinds import KINDS

_EXAMPLES = """examples:
  tuimon demo                       train a small network and watch it
  tuimon watch runs/a               one run, live
  tuimon watch gpu3:runs            a folder of runs on another machine
  tuimon status runs/a --json       one look, for a script
  tuimon export runs/a --to csv     every point
  tuimon wait runs/a && ./eval.sh   go on once it has finished"""
_PATH = "a run, a folder of runs, a log file, or [user@]host:path"
_STYLE: dict[str, Any] = {"formatter_class": RawDescriptionHelpFormatter, "allow_abbrev": False}


def parse(words: Sequence[str]) -> Namespace:
    """Exits after help, and with status 2 after wrong usage."""
    about = "A live monitor for machine-learning training, in the terminal."
    top = ArgumentParser("tuimon", description=about, epilog=_EXAMPLES, **_STYLE)
    top.add_argument("--version", action="version", version=f"tuimon {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    for add in (_add_watch, _add_status, _add_export, _add_wait, _add_demo):
        add(commands)
    if not words or words[0] not in commands.choices:
        top.parse_args(words)
        top.exit(2, top.format_help())
    parser = commands.choices[words[0]]
    # Paths may come after options too.
    read = parser.parse_args if "--" in words else parser.parse_intermixed_args
    args = read(words[1:], Namespace(command=words[0], metrics=[]))
    if args.command == "export" and args.to == "tensorboard" and not args.output:
        parser.error("--to tensorboard needs a folder to write to: add -o FOLDER")
    if args.command == "export" and args.all_attempts and args.to not in ("csv", "jsonl"):
        parser.error("--all-attempts goes with --to csv and --to jsonl")
    return args


def _command(commands: Any, name: str, job: str, more: str, *examples: str) -> ArgumentParser:
    epilog = "\n  tuimon ".join(["examples:", *examples])
    description = f"{job[0].upper()}{job[1:]}.\n{more}"
    parser: ArgumentParser = commands.add_parser(
        name, help=job, description=description, epilog=epilog, **_STYLE
    )
    return parser


def _add_reading(parser: ArgumentParser, *, paths: str = "+", metrics: bool = True) -> None:
    parser.add_argument("paths", nargs=paths, metavar="PATH", help=_PATH)
    if metrics:
        parser.add_argument("--metrics", action="append", metavar="GLOB", help="only these; may be repeated")
    parser.add_argument("--total-steps", type=_count, metavar="N", help="the total, for a log that has none")
    parser.add_argument("--step-key", metavar="KEY", help="the key that holds the step in another tool's log")
    ssh = os.environ.get("TUIMON_SSH") or None
    parser.add_argument("--ssh", default=ssh, metavar="CMD", help="use this in place of ssh; also TUIMON_SSH")


def _add_watch(commands: Any) -> None:
    parser = _command(
        commands,
        "watch",
        "watch runs live",
        "With no PATH, those in this folder. With no terminal, print lines until they end.",
        "watch runs/a",
        "watch runs/a gpu3:runs/b --metrics '*loss*'",
        """watch runs/a --on-alert 'notify-send -- "$TUIMON_RUN" "$TUIMON_MESSAGE"'""",
    )
    _add_reading(parser, paths="*")
    when = "run this on each alert and at the end, with TUIMON_MESSAGE and more set"
    parser.add_argument("--on-alert", metavar="CMD", help=when)


def _add_status(commands: Any) -> None:
    examples = "status runs", "status gpu3:runs/a --json | jq '.runs[0].eta_seconds'"
    parser = _command(commands, "status", "take one look at runs", "", *examples)
    _add_reading(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def _add_export(commands: Any) -> None:
    parser = _command(
        commands,
        "export",
        "write every point, or a picture of the screen",
        "Without -o, to standard output.",
        "export runs/a --to csv > a.csv",
        "export runs/a --to tensorboard -o boards/a",
        "export runs/a --to svg -o a.svg",
    )
    parser.add_argument(
        "--to", required=True, choices=["csv", "jsonl", "tensorboard", "svg"], help="the format"
    )
    parser.add_argument("-o", "--output", metavar="OUT", help="a file; for tensorboard, a folder")
    parser.add_argument(
        "--all-attempts", action="store_true", help="add superseded points and an attempt column"
    )
    _add_reading(parser)


def _add_wait(commands: Any) -> None:
    parser = _command(
        commands,
        "wait",
        "block until runs end",
        "Exit status 0: finished; 1: stopped, failed or dead; 3: one of the alerts.",
        "wait runs/a && python evaluate.py",
        "wait gpu3:runs/a --alert nonfinite --alert stalled",
    )
    kinds = f"return on this kind of alert; may be repeated: {', '.join(KINDS)}"
    parser.add_argument("--alert", action="append", default=[], choices=KINDS, metavar="KIND", help=kinds)
    _add_reading(parser, metrics=False)


def _add_demo(commands: Any) -> None:
    parser = _command(
        commands, "demo", "train a small numpy network in another process, and watch it", "", "demo"
    )
    parser.add_argument("--seconds", type=_seconds, default=30, metavar="N", help="about how long it trains")
    parser.set_defaults(total_steps=None, step_key=None, ssh=None, on_alert=None)


def _count(text: str) -> int:
    try:
        number = float(text)
    except ValueError:
        number = 0
    if not (1 <= number <= 1e18 and number.is_integer()):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0, such as 50000 or 5e4")
    return int(number)


def _seconds(text: str) -> int:
    return 0 if text == "0" else _count(text)
