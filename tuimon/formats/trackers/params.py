"""MLflow keeps each param as Python's `str` of it."""

import msgspec

_WORDS = {"True": True, "False": False, "None": None}
_decode_number = msgspec.json.Decoder(int | float).decode


def param_value(text: str) -> object:
    """A number or a constant as itself, so that runs sort by it. The rest stays text."""
    try:
        return _WORDS[text] if text in _WORDS else _decode_number(text)
    except ValueError:
        return text
