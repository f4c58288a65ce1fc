"""Numbers and constants in settings that were saved as text, as themselves, so that runs sort by them."""

from contextlib import suppress
from typing import Any

import msgspec

from tuimon.formats.parsing import values

_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_YAML_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_decode_number = msgspec.json.Decoder(int | float).decode


def param_value(text: str) -> object:
    """From Python's `str` of it, which is what MLflow keeps."""
    try:
        return _PYTHON_WORDS[text] if text in _PYTHON_WORDS else _decode_number(text)
    except ValueError:
        return text


def typed(value: Any) -> Any:
    """From the strings of YAML or a table."""
    if isinstance(value, dict):
        return {key: typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [typed(inner) for inner in value]
    number = values.number(value)
    if number is None:
        return _YAML_WORDS.get(value.lower(), value)
    with suppress(ValueError):
        return int(value)
    return number
