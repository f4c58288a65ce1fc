"""Names and times as text, where the writer and the viewer must agree."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import lru_cache

# Control characters, line separators, direction overrides, and what no encoding or XML can hold.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    r"""One line that a terminal shows and does not obey: an escape character becomes `\x1b`."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda match: ascii(match[0])[1:-1], text)


@lru_cache(32_768)
def matches(split: str, name: str, globs: tuple[str, ...]) -> bool:
    """With or without its split. Brackets may be meant as they stand, as in `acc[top1]`."""
    return any(
        text == glob or fnmatchcase(text, glob) for text in (name, f"{split}/{name}") for glob in globs
    )


def two_units(seconds: int) -> str:
    """The two largest units: 42s, 3m 05s, 1h 12m, 2d 3h."""
    minutes, second = divmod(seconds, 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    if days:
        return f"{days}d {hour}h"
    if hours:
        return f"{hour}h {minute:02d}m"
    return f"{minute}m {second:02d}s" if minute else f"{second}s"


def in_natural_order(text: str) -> list[float | str]:
    """Numbers count by their value, so that lr1e-4 comes before lr0.01."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?)", text.lower())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
