"""Numbers that a script has dressed up for printing: `93.5%`, `12.3s`, `1m 5s`, `2.1 GB`, `tensor(0.5)`."""

import re
from typing import NamedTuple

from tuimon.formats.parsing import values

_LONGEST = 120  # characters
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_TENSOR = re.compile(r"(?:tensor|tf\.Tensor|np\.(?:float|int)\d+|array)\(([^,()]+)(?:,.*)?\)")
_PERCENT = re.compile(rf"({_NUMBER}) ?%")
_WITH_UNIT = re.compile(rf"({_NUMBER}) ?([KMGT]i?B|G|dB|W|°C|fps|[a-z]+/s(?:ec)?|s/[a-z]+)")
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3}
_SPAN = re.compile(
    rf"(?:(?P<h>{_NUMBER}) ?h(?:rs?|ours?)? ?)?"
    rf"(?:(?P<m>{_NUMBER}) ?m(?:in(?:ute)?s?)? ?)?"
    rf"(?:(?P<s>{_NUMBER}) ?s(?:ec(?:ond)?s?)?|(?P<ms>{_NUMBER}) ?ms)?"
)
_MAYBE_MILLIONS = re.compile(rf"{_NUMBER}m")
_MEASURED = re.compile(r"[-+]?\d*\.\d+ ?([^\W\d_]{1,10}|(±|\+/?-) ?[\d.]+%?)")
_LABEL_KEY = re.compile(r"model|name|version|size|tag|id$", re.IGNORECASE)


class Quantity(NamedTuple):
    """A number, and its unit where that must stay in the metric's name. Times are in seconds."""

    number: float
    unit: str = ""


def quantity(text: object) -> Quantity | None:
    if not isinstance(text, str) or len(text) > _LONGEST or (text := text.strip())[-1:].isdigit():
        return None
    if match := _TENSOR.fullmatch(text):
        number = values.number(match[1])
        return None if number is None else Quantity(number)
    if match := _PERCENT.fullmatch(text):
        # Through the exponent, so that 12.3% is the very float that 0.123 is.
        return Quantity(float(f"{match[1]}e-2"))
    if match := _WITH_UNIT.fullmatch(text):
        return Quantity(float(match[1]), match[2])
    if text and (match := _SPAN.fullmatch(text)) and not _MAYBE_MILLIONS.fullmatch(text):
        return Quantity(sum(float(match[unit] or 0) * seconds for unit, seconds in _SECONDS.items()))
    return None


def looks_measured(key: str, text: str) -> bool:
    """Whether a text was meant for a number, as `1.7 nats` was, and a model's `1.5B` was not."""
    return len(text) <= _LONGEST and bool(_MEASURED.fullmatch(text)) and not _LABEL_KEY.search(key)
