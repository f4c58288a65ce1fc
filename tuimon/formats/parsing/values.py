"""Checks for single values from a file, so that nothing odd reaches the store. None means "no use"."""

import math
from typing import Any

from tuimon.formats.parsing.limits import MAX_NESTING, MAX_STEP, MAX_TIME


def number(value: object) -> float | None:
    """A number, also one that was written as a string. It need not be finite."""
    # Python would read the date in "20240131_120000" as one number.
    if not isinstance(value, (int, float, str)) or (isinstance(value, str) and "_" in value):
        return None
    try:
        return float(value)
    except OverflowError:
        return -math.inf if isinstance(value, int) and value < 0 else math.inf
    except ValueError:
        return None


def bounded(value: object, limit: float = MAX_STEP) -> float | None:
    found = None if isinstance(value, bool) else number(value)
    return found if found is not None and abs(found) <= limit else None


def whole(value: object, least: int = 0) -> int | None:
    found = bounded(value)
    return int(found) if found is not None and found >= least and found.is_integer() else None


def instant(value: object) -> float | None:
    return bounded(value, MAX_TIME)


def text(value: object) -> str | None:
    return without_surrogates(value) if isinstance(value, str) else None


def without_surrogates(value: str) -> str:
    """JSON can spell a lone surrogate, and no terminal or file can take one."""
    return value if value.isascii() else value.encode(errors="replace").decode()


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: object) -> list[dict[str, Any]]:
    return [item for item in listed(value) if isinstance(item, dict)]


def settings(value: object) -> dict[str, Any] | None:
    """A config as plain data of bounded depth and size."""
    room = 100_000  # YAML aliases can make a small file unfold into billions of values

    def plain(item: object, depth: int) -> Any:
        nonlocal room
        room -= 1
        if isinstance(item, (dict, list, tuple)) and (depth >= MAX_NESTING or room < 0):
            return "…"
        if isinstance(item, dict):
            return {without_surrogates(str(key)): plain(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, (list, tuple)):
            return [plain(inner, depth + 1) for inner in item]
        if isinstance(item, int) and abs(item) >= 2**64:
            return number(item)
        return item if item is None or isinstance(item, (int, float)) else without_surrogates(str(item))

    return plain(value, 0) if isinstance(value, dict) else None
