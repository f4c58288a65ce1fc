"""Turns what a script passes for a number into a Python number."""

import math
import sys
from typing import Any

from tuimon.host.signals import pass_on, tolerate

Values = tuple[float, ...]

_PLAIN_TYPES = frozenset((float, int))
_LAST_EXACT_STEP = 2**53


def are_plain(values: tuple[Any, ...]) -> bool:
    """Whether all are finite Python numbers, which need no conversion."""
    try:
        return _PLAIN_TYPES.issuperset(map(type, values)) and math.isfinite(sum(values, 0.0))
    except OverflowError:
        return False


def to_number(value: Any, key: str) -> Any:
    """A Python number, or None for what is no number. A CUDA tensor stays one, since reading it waits."""
    if type(value) is float:
        return value
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple) and math.prod(shape) != 1:
        raise ValueError(
            f"{key!r} has shape {tuple(shape)} but must be a single number: "
            "reduce it first, or use log_histogram"
        )
    if is_on_gpu(value) and not value.is_complex():
        return part if (part := local_part(value)).numel() else None
    return _read(value)


def is_on_gpu(value: object) -> bool:
    return getattr(value, "is_cuda", False) is True


def local_part(tensor: Any) -> Any:
    """Of a distributed tensor, what this rank holds. Reading more would need the other ranks to join in."""
    return tensor.to_local() if hasattr(tensor, "to_local") else tensor


def is_shard(value: Any) -> bool:
    """Whether it is a distributed tensor of which other ranks hold other parts."""
    return hasattr(value, "to_local") and any(
        not placement.is_replicate() and value.device_mesh.size(axis) > 1
        for axis, placement in enumerate(value.placements)
    )


def _read(value: Any) -> float | None:
    try:
        if hasattr(value, "item"):
            value = local_part(value).item()
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            return math.inf if value > 0 else -math.inf
        if isinstance(value, int):
            return int(value)
        return float(value) if hasattr(value, "__float__") else None
    except Exception as error:  # any object may come here, and fail in its own way
        pass_on(error)
        return None


def to_finite(value: Any, name: str) -> float:
    number = _read(value)
    if number is None or not math.isfinite(number):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return number


def to_whole(value: Any, name: str, least: int = 0) -> int:
    if type(value) is int and least <= value <= _LAST_EXACT_STEP:
        return value
    number = to_finite(value, name)
    if number % 1 or not least <= number <= _LAST_EXACT_STEP:
        raise ValueError(f"{name} must be a whole number from {least} to 2**53, not {value!r}")
    return int(number)


def to_optional_whole(value: Any, name: str, least: int = 0) -> int | None:
    return None if value is None else to_whole(value, name, least)


def to_amount(value: Any, name: str) -> Any:
    """A weight or a count: a finite number that is not negative, or a CUDA tensor."""
    number = to_number(value, name)
    if number is None or not (is_on_gpu(number) or 0 <= number < math.inf):
        raise ValueError(f"{name} must be a finite number that is not negative, not {value!r}")
    return number


def length_of(iterable: Any) -> int | None:
    # A DataLoader has `__len__` even where its data set has none.
    with tolerate(TypeError, NotImplementedError, OverflowError):
        return len(iterable)
    return None
