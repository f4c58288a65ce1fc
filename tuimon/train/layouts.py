"""The shape of a row. All that depends only on its keys is worked out once, which makes `log` cheap."""

from __future__ import annotations

import json
from functools import lru_cache
from math import isfinite

from tuimon import schema
from tuimon.train.values import Values

_LONGEST_FILE_NAME = 255


class Layout:
    def __init__(self, split: str, names: tuple[str, ...]) -> None:
        self.split = split
        self.names = names
        self.file = schema.split_file_name(split)
        fields = "".join(f",{json.dumps(name).replace('%', '%%')}:%a" for name in names)
        self._template = f'{{"step":%d,"timestamp":%.3f{fields}}}\n'.encode()
        self._epoch_template = f'{{"step":%d,"epoch":%a,"timestamp":%.3f{fields}}}\n'.encode()

    def line(self, values: Values, step: int, epoch: float | None, timestamp: float) -> bytes:
        cells = values if isfinite(sum(values, 0.0)) else map(_Spelled, values)
        if epoch is None:
            return self._template % (step, timestamp, *cells)
        return self._epoch_template % (step, epoch, timestamp, *cells)


class _Spelled:
    """Prints a number that may not be finite as strict JSON."""

    def __init__(self, value: float) -> None:
        self._value = value

    def __repr__(self) -> str:
        return json.dumps(schema.json_number(self._value))


layout_of = lru_cache(maxsize=256)(Layout)


@lru_cache(maxsize=256)
def checked_split(split: str) -> str:
    if not isinstance(split, str) or not split:
        raise ValueError(f"split must be a name such as 'val', not {split!r}")
    if len(schema.split_file_name(split)) > _LONGEST_FILE_NAME:
        raise ValueError(f"the split {split[:40]!r}... is too long to name a file")
    return str.__str__(split)  # the text of a member of an enum of strings
