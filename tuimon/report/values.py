"""Values as the commands write them in JSON and CSV."""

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


def spreadsheet_cell(text: str) -> str:
    """The text, with an apostrophe first where a spreadsheet would run it as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if is_formula else text
