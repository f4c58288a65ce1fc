"""The comparisons in a filter, such as `lr>1e-3` or `val/loss < 2`."""

import operator
import re
from typing import NamedTuple

_TESTS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_SIGN = "|".join(_TESTS)
_CONDITION = re.compile(rf"(.+?)({_SIGN})(.*)")
_SPACED_SIGN = re.compile(rf"\s*({_SIGN})\s*")
_UNFINISHED_NUMBER = re.compile(r"[-+]?\.?|[-+]?[\d.]+e[-+]?", re.IGNORECASE)
_MULTIPLES = {"k": "e3", "m": "e6", "b": "e9"}


class Condition(NamedTuple):
    """A key, a sign and what the user has typed after it."""

    key: str
    sign: str
    text: str

    def __str__(self) -> str:
        return "".join(self)

    @property
    def is_unfinished(self) -> bool:
        """As `lr>` and `lr>1e-` are on the way to `lr>1e-3`."""
        return not self.text or (self.sign[0] in "<>" and bool(_UNFINISHED_NUMBER.fullmatch(self.text)))

    def holds(self, value: float | str | None) -> bool:
        """Numbers compare as numbers, also where a config has them as text. Other text is equal or not."""
        if value is None:
            return False
        found, wanted = _number(value) if isinstance(value, str) else value, _number(self.text)
        if found is not None and wanted is not None:
            return bool(_TESTS[self.sign](found, wanted))
        return self.sign[0] not in "<>" and bool(_TESTS[self.sign](str(value).lower(), self.text.lower()))


def parse(text: str) -> tuple[list[str], list[Condition]]:
    """The plain words, and the conditions. A word with `*` is a pattern, and so plain."""
    words, conditions = [], []
    for word in _SPACED_SIGN.sub(r"\1", text).split():
        if "*" not in word and (match := _CONDITION.fullmatch(word)):
            conditions.append(Condition(*match.groups()))
        else:
            words.append(word)
    return words, conditions


def _number(text: str) -> float | None:
    """Also `5,000`, as the screen writes steps, and `5k`."""
    plain = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text.lower())
    try:
        return float(re.sub(r"(?<=\d)[kmb]$", lambda match: _MULTIPLES[match[0]], plain))
    except ValueError:
        return None
