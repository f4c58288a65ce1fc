"""A run's settings as plain JSON data."""

import math
from collections.abc import Mapping, Sequence, Set
from enum import Enum
from typing import Any

from tuimon.host.signals import pass_on
from tuimon.schema import json_number

_DEEPEST = 16
_LONGEST_TEXT = 10_000
_ROOM = 500_000  # characters, roughly; keeps the start record far below the longest line that is read
_ROOM_OF_A_VALUE = 8
_CUT = "…"


def plain_config(config: object) -> dict[str, Any]:
    if config is None:
        return {}
    fields = _fields(config)
    if fields is None and hasattr(config, "__dict__"):
        fields = {key: value for key, value in vars(config).items() if not key.startswith("_")}
    if fields is None:
        raise TypeError(
            f"config must be a mapping, a Namespace or a dataclass, not a {type(config).__name__}"
        )
    return dict(_Copier().copy(fields, ()))


def _fields(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of what is meant to hold settings; None for any other object."""
    if isinstance(value, Mapping):
        return value
    if hasattr(type(value), "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: getattr(value, field.name, None) for field in fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    return vars(value) if type(value).__name__.endswith("Namespace") else None


class _Copier:
    """Copies settings until a budget of characters is spent."""

    def __init__(self) -> None:
        self._room = _ROOM

    def copy(self, value: Any, parents: tuple[int, ...]) -> Any:
        self._room -= _ROOM_OF_A_VALUE
        if isinstance(value, Enum):
            return self._text(value.name)
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float):
            return json_number(float(value))
        if id(value) in parents or len(parents) > _DEEPEST:
            return _CUT
        inner = (*parents, id(value))
        if (fields := _fields(value)) is not None:
            return {self._text(key): self._field(fields, key, inner) for key in fields if self._room > 0}
        if isinstance(value, (Sequence, Set)) and not isinstance(value, (str, bytes)):
            if len(value) > _LONGEST_TEXT:
                return f"{len(value)} items"
            return [self.copy(item, inner) for item in value if self._room > 0]
        shape = getattr(value, "shape", None)
        if isinstance(shape, tuple) and hasattr(value, "tolist") and math.prod(shape) <= _LONGEST_TEXT:
            return self.copy(value.tolist(), inner)
        return self._text(value)

    def _field(self, fields: Mapping[Any, Any], key: object, parents: tuple[int, ...]) -> Any:
        try:
            return self.copy(fields[key], parents)
        except Exception as error:  # such as a value that Hydra cannot resolve yet
            pass_on(error)
            return f"<{type(error).__name__}>"

    def _text(self, value: object) -> str:
        text = str(value)
        text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + _CUT
        self._room -= len(text)
        return text
