"""The kinds of value that flags take. Each is an argparse `type`."""

import math
import re
from argparse import ArgumentTypeError


def point(text: str) -> float:
    if not math.isfinite(number := _number(text)):
        raise ArgumentTypeError(f"{text!r} is not a number, such as 5000 or 1e9")
    return number


def count(text: str) -> int:
    number = _number(text)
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


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
