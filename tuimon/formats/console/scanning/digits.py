"""Reads the numbers of a whole block of lines at once, by the places of its runs of digits."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.formats.console.shapes import Amount, Term
from tuimon.model.arrays import Floats, Ints

_MARK = 1  # the byte that stands for a run of digits in a skeleton
_WORD_BYTES = 8
_MOST_DIGITS = 24  # of one run; the rest of a fraction is lost in rounding anyway
_EXACT_POWER, _EXACT_WHOLE = 22, 2.0**53  # float64 holds these exactly
_MOST_POWER = 300
_POWERS = 10.0 ** np.arange(_MOST_POWER + 1)
_LONG_POWERS = np.longdouble(10) ** np.arange(_MOST_POWER + 1)
_ALL_BITS = 2**64 - 1
_LOW_NIBBLES = np.array(
    [0x0F0F0F0F0F0F0F0F & _ALL_BITS << 8 * (_WORD_BYTES - count) for count in range(_WORD_BYTES + 1)],
    np.uint64,
)
_DECIMAL = re.compile(r"(\d*)\.?(\d*)(?:[eE]([-+]?)(\d+))?")
# A value's sign is no part of a skeleton, or a line of many signed values would seldom share one.
_SIGN = re.compile(r"(?:(?<=[:=])|(?<=[:=] ))-(?=[0-9])")
_RETURN_ENDS_LINE = bytes.maketrans(b"\r", b"\n")


class Decimal(NamedTuple):
    """A term of a value, by the places of its digits among its line's runs of digits."""

    weight: float
    whole: int | None = None
    fraction: int | None = None
    exponent: int | None = None
    exponent_sign: int = 1


Recipe = tuple[Decimal, ...]


def recipe(amount: Amount, run_at: Callable[[int], int]) -> Recipe:
    """How to read the same value in every line of the same skeleton. `run_at` numbers the runs by offset."""

    def decimal(term: Term) -> Decimal:
        match = _DECIMAL.match(term.text)
        assert match
        whole, fraction, exponent = (
            run_at(term.at + match.start(n)) if match[n] else None for n in (1, 2, 4)
        )
        return Decimal(term.weight, whole, fraction, exponent, -1 if match[3] == "-" else 1)

    return tuple(map(decimal, amount))


class Block:
    """Whole lines. A line's skeleton is what is left with each run of digits cut down to one mark."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        padded = bytearray(_WORD_BYTES) + data
        codes = np.frombuffer(padded, np.uint8)[_WORD_BYTES - 1 :]
        is_digit = codes - np.uint8(ord("0")) < 10
        edges = np.flatnonzero(is_digit[1:] != is_digit[:-1])
        self._starts, self._ends = edges[::2], edges[1::2]
        self._lengths = self._ends - self._starts
        codes = codes[1:]
        is_end = codes == ord("\n")
        if b"\r" in data:
            is_end |= codes == ord("\r")
        self._line_ends = np.flatnonzero(is_end)
        self.offsets: Ints = np.append(0, self._line_ends[:-1] + 1)
        self._first_runs = self._starts.searchsorted(self.offsets)
        # The eight bytes that end at each offset, as one number.
        self._words = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
        marked = codes.copy()
        if _MARK in data:
            marked[marked == _MARK] = 0
        marked[self._starts] = _MARK
        self._signs = self._find_signs(codes)
        if self._signs is not None:
            marked[self._starts[self._signs < 0] - 1] = ord("0")
        self.skeletons = marked.tobytes().translate(_RETURN_ENDS_LINE, b"0123456789\b").split(b"\n")[:-1]

    def _find_signs(self, codes: NDArray[np.uint8]) -> Floats | None:
        """For each run of digits, -1 if `_SIGN` stands before it, and else 1. None if there is no such."""
        dashed = np.flatnonzero(codes[self._starts - 1] == ord("-"))
        near, far = (codes.take(self._starts[dashed] - back, mode="clip") for back in (2, 3))
        before = np.where(near == ord(" "), far, near)
        negative = dashed[(before == ord(":")) | (before == ord("="))]
        if not len(negative):
            return None
        signs = np.ones(len(self._starts))
        signs[negative] = -1
        return signs

    def unsigned_line(self, row: int) -> str:
        """What the grammar reads. `values` puts the signs back."""
        return _SIGN.sub("", self.line(row))

    def line(self, row: int) -> str:
        return self._data[self.offsets[row] : self._line_ends[row]].decode(errors="replace")

    def values(self, rows: Ints, recipes: tuple[Recipe, ...]) -> list[Floats]:
        """A column for each recipe, from lines that have one skeleton."""
        first = self._first_runs[rows]
        columns = []
        with np.errstate(over="ignore", invalid="ignore"):
            for terms in recipes:
                parts = [self._decimal(first, term) for term in terms]
                column = sum(parts[1:], parts[0])
                if self._signs is not None and terms[0].whole is not None:
                    column = column * self._signs[first + terms[0].whole]
                columns.append(column)
        return columns

    def whole_numbers(self, rows: Ints, runs: tuple[int, ...]) -> NDArray[np.int64]:
        """A row for each line, with the last eight digits of each of these runs."""
        return self._last_eight[np.add.outer(self._first_runs[rows], runs)]

    def _decimal(self, first: Ints, term: Decimal) -> Floats:
        if term.whole is None and term.fraction is None:
            return np.full(len(first), term.weight)
        whole = np.zeros(len(first)) if term.whole is None else self._run(first + term.whole)[0]
        if term.fraction is None and term.exponent is None:
            value: Floats = whole.astype(np.float64)
        else:
            value = self._scaled(first, whole, term)
        return value if term.weight == 1 else value * term.weight

    def _scaled(self, first: Ints, whole: NDArray[Any], term: Decimal) -> Floats:
        """All digits as one whole number, then one division: so it rounds as `float` does."""
        fraction, places = 0 * whole, 0 * first
        if term.fraction is not None:
            fraction, places = self._run(first + term.fraction)
        digits = np.asarray(whole * _POWERS[places] + fraction, np.float64)
        if term.exponent is None:
            down, value = places, digits / _POWERS[places]
        else:
            exponent = self._run(first + term.exponent)[0].clip(max=2 * _MOST_POWER).astype(np.intp)
            down = (places - term.exponent_sign * exponent).clip(-_MOST_POWER, _MOST_POWER)
            value = np.where(down < 0, digits * _POWERS[abs(down)], digits / _POWERS[abs(down)])
        if digits.max() >= _EXACT_WHOLE or down.max() > _EXACT_POWER:
            long = ((digits >= _EXACT_WHOLE) | (down > _EXACT_POWER)) & (down >= 0)
            all_digits = whole[long] * _LONG_POWERS[places[long]] + fraction[long]
            value[long] = all_digits / _LONG_POWERS[down[long]]
        return value

    def _run(self, runs: Ints) -> tuple[NDArray[Any], Ints]:
        """The values and lengths of runs of digits."""
        lengths = self._lengths[runs]
        longest = lengths.max()
        if longest <= _WORD_BYTES:
            return self._last_eight[runs], lengths
        ends, lengths = self._ends[runs] - (lengths - _MOST_DIGITS).clip(0), lengths.clip(max=_MOST_DIGITS)
        value = np.zeros(len(runs), np.longdouble)
        for done in range(0, min(longest, _MOST_DIGITS), _WORD_BYTES):
            eight = self._eight((ends - done).clip(0), (lengths - done).clip(0, _WORD_BYTES))
            value += eight * _LONG_POWERS[done]
        return value, lengths

    @cached_property
    def _last_eight(self) -> NDArray[np.int64]:
        """Of all runs at once, since a block may have hundreds of skeletons with a few lines each."""
        return self._eight(self._ends, np.minimum(self._lengths, _WORD_BYTES))

    def _eight(self, ends: Ints, lengths: Ints) -> NDArray[np.int64]:
        """Up to eight digits from one load: neighbours are joined in pairs, then in fours, then in eights."""
        word = self._words[ends] & _LOW_NIBBLES[lengths]
        for width, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
            word *= np.uint64((10**width << 8 * width) + 1)
            word >>= np.uint64(8 * width)
            word &= np.uint64(mask)
        value: NDArray[np.int64] = word.view(np.int64)
        return value
