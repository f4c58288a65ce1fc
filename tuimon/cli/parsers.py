"""What the commands' parsers share: the form of their help, and the kinds of value."""

import re
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from typing import Any

HELP_STYLE: dict[str, Any] = {"formatter_class": RawDescriptionHelpFormatter, "allow_abbrev": False}


def command_parser(commands: Any, name: str, job: str, more: str, *examples: str) -> ArgumentParser:
    epilog = "\n  tuimon ".join(["examples:", *examples])
    description = f"{job[0].upper()}{job[1:]}.\n{more}"
    parser: ArgumentParser = commands.add_parser(
        name, help=job, description=description, epilog=epilog, **HELP_STYLE
    )
    return parser


def count(text: str) -> int:
    try:
        number = float(text)
    except ValueError:
        number = 0
    if not (1 <= number <= 1e18 and number.is_integer()):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0, such as 50000 or 5e4")
    return int(number)


def line_pattern(text: str) -> str:
    try:
        names = re.compile(text).groupindex
    except (re.error, OverflowError) as error:
        raise ArgumentTypeError(f"this is no regular expression: {error}") from None
    if not names:
        raise ArgumentTypeError(r"each value needs a named group, as in 'loss (?P<loss>\S+)'")
    return text
