"""Numbers and lengths of time as scripts print them."""

import math
import re

from tuimon.formats.console.shapes import PRINTED_NAN, Amount, Term

WHOLE = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
_MANTISSA = rf"(?:{WHOLE}(?:\.[0-9]+|\.(?=[\s,)\]eE]))?|\.[0-9]+)"
NUMBER = rf"[-+]?(?:{_MANTISSA}(?:[eE][-+]?[0-9]+)?|(?i:nan|inf(?:inity)?)\b)"
SECONDS_IN = {
    **dict.fromkeys(("days", "day", "d"), 86400.0),
    **dict.fromkeys(("hours", "hour", "hrs", "hr", "h"), 3600.0),
    **dict.fromkeys(("minutes", "minute", "mins", "min", "m"), 60.0),
    **dict.fromkeys(("seconds", "second", "secs", "sec", "s"), 1.0),
    "ms": 1e-3,
    "us": 1e-6,
}
_DECIMAL = r"[0-9]+(?:\.[0-9]+)?"
_SPAN = rf"{_DECIMAL}[ ]?(?:{'|'.join(sorted(SECONDS_IN, key=len, reverse=True))})(?![A-Za-z_])"
_DIAL = r"(?:[0-9]+[ ]days?,[ ])?[0-9]+(?::[0-9]+){1,3}(?:\.[0-9]+)?"
DURATION = rf"(?:{_DIAL}|{_SPAN}(?:[ :]?{_SPAN})*)"
_PART = re.compile(rf"({_DECIMAL}) ?([a-z]*)")
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}


def number(text: str, at: int) -> Amount:
    """From "-1.5e-3", "22,972", "10k" or "nan", which stands at this place in its line."""
    digits = text.lstrip("+-")
    weight = -1.0 if text.startswith("-") else 1.0
    if digits[0].isalpha():
        return (Term(at, "", PRINTED_NAN if digits[0] in "nN" else weight * math.inf),)
    at += len(text) - len(digits)
    if digits[-1] in _MULTIPLES:
        digits, weight = digits[:-1], weight * _MULTIPLES[digits[-1]]
    groups = digits.split(",")
    terms = []
    for place, group in enumerate(groups, 1):
        terms.append(Term(at, group, weight * 1000.0 ** min(len(groups) - place, 9)))
        at += len(group) + 1
    return tuple(terms)


def duration(text: str, at: int) -> Amount:
    """The seconds in "2 days, 3:04:05", "01:05" or "1m 5s"."""
    parts = list(_PART.finditer(text))
    dial = [86400.0, 3600.0, 60.0, 1.0]
    return tuple(
        Term(at + part.start(), part[1], SECONDS_IN.get(part[2]) or dial.pop()) for part in reversed(parts)
    )


def of_group(match: re.Match[str], group: str | int) -> Amount:
    return number(match[group], match.start(group))
