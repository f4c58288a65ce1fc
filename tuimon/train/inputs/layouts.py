"""The shape of a row. All that depends only on its keys is worked out once, which makes `log` cheap."""

import json
from collections.abc import Iterable
from functools import lru_cache
from math import isfinite

from tuimon import schema
from tuimon.splits import IN_FRAMEWORK, split_of_key
from tuimon.train.inputs.values import Values

_LONGEST_FILE_NAME = 255
_SHORTEST, _ALL_DIGITS = "%a", "%.17g"
_FEW_DIGITS = 15
_ROWS_BETWEEN_CHOICES = 500
STEP_NAMES = frozenset(("iter", "iteration", "iter_num", "global_step"))


class RowLayout:
    """The file and the line template for one split and one tuple of names."""

    def __init__(self, split: str, names: tuple[str, ...]) -> None:
        self.split = split
        self.names = names
        self.file = schema.split_file_name(split)
        # Names that other trackers take for a step or a split, and the writer for train metrics.
        self.misleading = [name for name in names if split == schema.TRAIN and _names_a_place(name)]
        self._keys = [json.dumps(name).replace("%", "%%") for name in names]
        self._templates = self._make_templates([_SHORTEST] * len(names))
        self._spelled = self._make_templates(["%b"] * len(names))  # for a row that is not all finite
        self._rows = 0

    def line(self, values: Values, step: int, epoch: float | None, timestamp: float) -> bytes:
        self._rows += 1
        if not self._rows % _ROWS_BETWEEN_CHOICES:
            self._templates = self._make_templates(map(_cheapest_format, values))
        axes = (step, timestamp) if epoch is None else (step, epoch, timestamp)
        if isfinite(sum(values, 0.0)):
            return self._templates[epoch is not None] % (axes + values)
        spelled = (json.dumps(schema.json_number(value)).encode() for value in values)
        return self._spelled[epoch is not None] % (*axes, *spelled)

    def _make_templates(self, formats: Iterable[str]) -> tuple[bytes, bytes]:
        """For a row without an epoch, and for one with."""
        fields = "".join(f",{key}:{spec}" for key, spec in zip(self._keys, formats, strict=True))
        rest = f'"timestamp":%.3f{fields}}}\n'.encode()
        return b'{"step":%d,' + rest, b'{"step":%d,"epoch":%a,' + rest


def _names_a_place(name: str) -> bool:
    return name in STEP_NAMES or split_of_key(name, IN_FRAMEWORK)[0] not in (None, schema.TRAIN)


def _cheapest_format(value: float) -> str:
    """Both read back exactly. Searching for the shortest digits doubles the cost where there are many."""
    return _ALL_DIGITS if type(value) is float and len(repr(value)) > _FEW_DIGITS else _SHORTEST


layout_of = lru_cache(maxsize=256)(RowLayout)


@lru_cache(maxsize=256)
def checked_split(split: str) -> str:
    if not isinstance(split, str) or not split:
        raise ValueError(f"split must be a name such as 'val', not {split!r}")
    if len(schema.split_file_name(split)) > _LONGEST_FILE_NAME:
        raise ValueError(f"the split {split[:40]!r}... is too long to name a file")
    return str.__str__(split)  # the text of a member of an enum of strings
