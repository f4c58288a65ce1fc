"""Which key is the step of rows that a tracker numbers itself. Its own `_step` may only count the calls."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.dialects.naming import canonical
from tuimon.formats.parsing.rows import Rows, without_nan

TRACKER_STEP = "_step"
TRACKER_TIME = "_timestamp"
ROWS_TO_CHOOSE = 100
_GLOBAL_STEPS = ("trainer/global_step", "train/global_step", "global_step")
_COUNTERS = (*_GLOBAL_STEPS, *Dialect.step, "train/step", "train/iter", "train/iteration")
_LEAST_SHARE = 1 / 4  # of the rows; a loop may log several times in a step


def choose_step(rows: Rows, declared: Collection[str] = ()) -> str:
    """From a run's first rows. `declared` are the keys that the script has given as x axes."""
    spelt = {canonical(key): key for key in rows.keys}
    known = [spelt[key] for key in _COUNTERS if key in spelt and key != TRACKER_STEP]
    scores = {key: _rows_counted(rows, key) for key in (*declared, *known)}
    best = max(scores, key=scores.__getitem__, default=TRACKER_STEP)
    return best if scores.get(best, 0) > _LEAST_SHARE * len(rows) else TRACKER_STEP


def _rows_counted(rows: Rows, key: str) -> int:
    """A framework's step counts each row that has it. Any other may not fall, and counts its values."""
    counts = without_nan(rows.column(key))
    if canonical(key) in _GLOBAL_STEPS:
        return len(counts)
    return 0 if (np.diff(counts) < 0).any() else len(np.unique(counts))


def with_step(dialect: Dialect, key: str, declared: Collection[str] = ()) -> Dialect:
    """The dialect with this key for its step, and the other counters hidden."""
    step = canonical(key)
    return replace(
        dialect,
        step=(step,),
        time=(TRACKER_TIME,),
        hidden=(*dialect.hidden, TRACKER_STEP, *_GLOBAL_STEPS, *map(canonical, declared)),
        step_may_reset=step not in (TRACKER_STEP, *_GLOBAL_STEPS),
    )
