"""Notices a table that holds several trainings, with a column that says whose each row is."""

from collections.abc import Iterator

from tuimon.formats.dialects.roles import KeyRoles
from tuimon.formats.parsing.rows import Rows
from tuimon.model.arrays import Floats

_OWNER_KEYS = (
    *("model", "model_name", "arch", "architecture", "method", "algo", "algorithm", "optimizer"),
    *("variant", "experiment", "run", "run_name", "trial", "fold", "seed", "client", "client_id"),
)


class MixedRuns:
    """Watches for a row with another model, fold or seed than the row before, and no higher step."""

    def __init__(self, roles: KeyRoles) -> None:
        self._roles = roles
        self._last: dict[str, tuple[object, float]] = {}  # by key: its cell and the step, in the latest row
        self._is_found = False

    def remark(self, rows: Rows, count: Floats) -> str | None:
        """What to tell the user, the first time that these rows show it."""
        keys = () if self._is_found else filter(None, (self._roles.key((name,)) for name in _OWNER_KEYS))
        for key in keys:
            for cell, step in _cells_and_steps(rows, key, count):
                before, step_before = self._last.get(key, (cell, step))
                self._last[key] = cell, step
                if cell != before and step <= step_before:
                    self._is_found = True
                    return f"it has rows of more than one {key}, which are read as one run; give each a file"
        return None


def _cells_and_steps(rows: Rows, key: str, count: Floats) -> Iterator[tuple[object, float]]:
    if key in rows.texts:
        at, texts = rows.texts[key]
        return zip(texts, count[at].tolist(), strict=True)
    column = rows.column(key)
    is_whole = column % 1 == 0  # a fraction is a metric, such as the time that the optimizer took
    return zip(column[is_whole].tolist(), count[is_whole].tolist(), strict=True)
