"""Round positions along an axis, with labels that all differ."""

import math
from collections.abc import Sequence
from itertools import pairwise

from tuimon.analysis import humanize
from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.curves.value_range import Range

Ticks = list[tuple[float, str]]

_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_DAY = 86_400
_LOG_SECONDS = (1, 10, 60, 600, 3600, 21_600, _DAY, 7 * _DAY, 30 * _DAY)
_DOT_REACH = 3 / 8  # of a row, from its middle to its outermost dots


def value_axis(scale: Range, rows: int, *, log: bool) -> tuple[Range, Ticks]:
    """The scale to draw, from the lowest dot to the highest. On a log axis, all is in powers of ten."""
    if log:
        return scale, _log_ticks(scale, max(rows // 3, 2))
    scale, values = _aligned(scale, rows) or (scale, _round_values(scale, 2))
    return scale, list(zip(values, _distinct(values), strict=True))


def _aligned(scale: Range, rows: int) -> tuple[Range, list[float]] | None:
    """The tightest wider scale that has its round values in the very middle of evenly spaced rows."""
    low, high = scale
    fits = []
    for apart in range(2 if rows < 14 else 3, min(max((rows + 1) // 3, min(rows // 2, 3)), 7) + 1):
        power = 10.0 ** math.floor(math.log10((high - low) / rows * apart))
        for stride in (power * digit for digit in (1, 2, 2.5, 5, 10, 20)):
            per_row = stride / apart
            first, last = math.floor(low / per_row + _DOT_REACH), math.ceil(high / per_row - _DOT_REACH)
            if last - first < rows:
                fits.append((per_row, stride, first, last))
    if not fits:
        return None
    per_row, stride, first, last = min(fits)
    first -= (rows - (last - first)) // 2
    first = max(first, 0) if low >= 0 else first
    ends = first * per_row, (first + rows - 1) * per_row
    return (ends[0] - _DOT_REACH * per_row, ends[1] + _DOT_REACH * per_row), _multiples(ends, stride)


def _log_ticks(scale: Range, most: int) -> Ticks:
    low, high = (min(max(end, -307), 308) for end in scale)
    if high - low < 1:
        values = [value for value in _round_values((10**low, 10**high), most) if value > 0]
    elif high - low >= most / 3:
        values = [10.0**power for power in _multiples((low, high), math.ceil((high - low) / most))]
    else:
        decades = range(math.floor(low), math.floor(high) + 1)
        values = [digit * 10.0**power for power in decades for digit in (1, 2, 5)]
        values = [value for value in values if low <= math.log10(value) <= high]
    return list(zip(map(math.log10, values), _distinct(values), strict=True))


def x_ticks(window: Range, width: int, axis: XAxis) -> Ticks:
    """As many as leave room between their labels."""
    for most in range(max(width // 9, min(width // 6, 5), 1), 0, -1):
        ticks = _time_ticks(window, most) if axis == "time" else _count_ticks(window, most, axis)
        if sum(len(label) + 3 for _, label in ticks) <= width:
            break
    return ticks


def log_x_ticks(window: Range, width: int, axis: XAxis) -> Ticks:
    """The window and the ticks' places are in powers of ten."""
    low, high = window
    if high - low < 1:
        return [(math.log10(x), label) for x, label in x_ticks((10**low, 10**high), width, axis) if x > 0]
    if axis == "time":
        rounds = [seconds for seconds in _LOG_SECONDS if low <= math.log10(seconds) <= high]
        return [(math.log10(seconds), _clock(seconds)) for seconds in rounds]
    ticks = _log_ticks(window, max(width // 6, 2))
    return [(x, humanize.in_units(10**x) or label) for x, label in ticks if axis != "step" or x >= 0]


def _count_ticks(window: Range, most: int, axis: XAxis) -> Ticks:
    stride = _round_stride(window, most)
    values = _multiples(window, max(stride, 1) if axis == "step" else stride) or [window[0]]
    if any(value % 1 for value in values) or abs(window[1]) >= (1e18 if axis == "step" else 1e15):
        return list(zip(values, _distinct(values), strict=True))
    is_round = any(
        stride >= unit / 10 and unit * 2 <= abs(window[1]) < unit * 2000 for unit, _ in humanize.UNITS
    )
    return [
        (value, (humanize.in_units(value) if is_round else "") or humanize.step(value)) for value in values
    ]


def _time_ticks(window: Range, most: int) -> Ticks:
    least = (window[1] - window[0]) / most
    if least < 0.5:
        values = _round_values(window, most)
        return [(value, f"{label}s") for value, label in zip(values, _distinct(values), strict=True)]
    in_days = _DAY * max(_round_stride((0, least / _DAY), 1), 1)
    stride = next((seconds for seconds in _ROUND_SECONDS if seconds >= least), in_days)
    return [(value, _clock(round(value))) for value in _multiples(window, stride)]


def _clock(seconds: int) -> str:
    parts = zip(
        (seconds // _DAY, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60), "dhms", strict=True
    )
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0"


def _round_values(scale: Range, most: int) -> list[float]:
    for allowed in (most, most + 1, most + 2, most + 4):
        if len(values := _multiples(scale, _round_stride(scale, allowed))) > 1:
            return values
    return sorted(set(scale))


def _round_stride(scale: Range, most: int) -> float:
    least = (scale[1] - scale[0]) / most
    if least < 1e-300:
        return 1
    power = 10.0 ** math.floor(math.log10(least))
    return next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= least)


def _multiples(scale: Range, stride: float) -> list[float]:
    first, last = math.ceil(scale[0] / stride - 1e-9), math.floor(scale[1] / stride + 1e-9)
    return sorted({float(f"{times * stride:.15g}") for times in range(first, last + 1)})


def _distinct(values: Sequence[float]) -> list[str]:
    """The fewest digits that spell each value truly, or at least tell it from the others."""
    labels: list[str] = []
    closest = min((abs(b - a) for a, b in pairwise(values)), default=math.inf)
    for digits in range(5, 18):
        labels = [f"{value:.{digits}g}" for value in values]
        if all(
            abs(float(label) - value) <= closest / 100 for label, value in zip(labels, values, strict=True)
        ):
            break
    return [label.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-") for label in labels]
