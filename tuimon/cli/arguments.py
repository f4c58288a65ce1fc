"""The list of commands, and the reading of a command line."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from tuimon import __version__

_COMMANDS = ("watch", "run", "jobs", "status", "compare", "export", "wait", "demo")
_HELP_STYLE: dict[str, Any] = {"formatter_class": RawDescriptionHelpFormatter, "allow_abbrev": False}
_EXAMPLES = """examples:
  tuimon demo                       train a small network and watch it
  tuimon watch runs/a               one run, live
  tuimon watch slurm-123.out        the same, from what a job prints
  tuimon watch gpu3:runs            a folder of runs on another machine
  tuimon run -- python train.py     start a script, record it and watch it
  tuimon jobs login1                all that you are training there
  tuimon status runs/a --json       one look, for a script
  tuimon compare runs --seeds       which settings won, and is the lead real
  tuimon export runs/a --to csv     every point
  tuimon wait runs/a && ./eval.sh   go on once it has finished"""


def parse(words: Sequence[str]) -> Namespace:
    """Exits after help, and with status 2 after wrong usage.

    The result has the command's function as `run`, and as `usage_error` one that exits likewise.
    """
    about = "A live monitor for machine-learning training, in the terminal."
    top = ArgumentParser("tuimon", description=about, epilog=_EXAMPLES, **_HELP_STYLE)
    top.add_argument("--version", action="version", version=f"tuimon {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    typed = [word for word in words[:1] if word in _COMMANDS]
    for name in typed or _COMMANDS:
        command = import_module(f"tuimon.cli.commands.{name}")
        about = f"{command.SUMMARY[0].upper()}{command.SUMMARY[1:]}.\n{command.DETAILS}"
        epilog = "\n  tuimon ".join(["examples:", *command.EXAMPLES])
        parser = commands.add_parser(
            name, help=command.SUMMARY, description=about, epilog=epilog, **_HELP_STYLE
        )
        parser.set_defaults(run=command.run, usage_error=parser.error)
        command.add_arguments(parser)
    if not typed:
        top.parse_args(words)
        top.exit(2, top.format_help())
    # Paths may come after options too, but the options after a job's command are its own.
    read = parser.parse_args if "--" in words or words[0] == "run" else parser.parse_intermixed_args
    return read(words[1:])
