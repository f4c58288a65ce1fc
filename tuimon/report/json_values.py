"""Values as the commands print them in JSON."""

from collections.abc import Mapping
from typing import Any

from tuimon.schema import json_number


def whole(number: float | None) -> int | float | None:
    """A step or an epoch as an int where it is one; they are kept as floats."""
    return int(number) if number is not None and float(number).is_integer() else number


def strict(value: Any) -> Any:
    """A config as strict JSON can hold it: NaN and whatever JSON has no type for become text."""
    if isinstance(value, Mapping):
        return {str(key): strict(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [strict(inner) for inner in value]
    if isinstance(value, float):
        return json_number(value)
    return value if value is None or isinstance(value, str | int) else str(value)
