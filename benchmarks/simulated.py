"""Runs made of arrays, as the loader would publish them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tuimon.model.arrays import Floats
from tuimon.model.run import Attempt, Run, Vitals
from tuimon.model.series import Series

START = 1.7e9

Curves = Mapping[str, tuple[Floats, Floats]]  # steps and values by "split/name"


def series_of(curves: Curves) -> dict[str, Series]:
    found = {}
    for key, (step, value) in curves.items():
        split, _, name = key.partition("/")
        if len(step):
            found[key] = Series.of(split, name, np.asarray(step, float), np.asarray(value, float))
    return found


def live_run(clocks: list[tuple[Floats, Floats]], curves: Curves, **fields: Any) -> Run:
    """A living run that has just written a row. `clocks` holds the steps and times of each attempt."""
    step, time = clocks[-1]
    defaults = {
        "series": series_of(curves),
        "attempts": tuple(Attempt(number, *clock) for number, clock in enumerate(clocks, 1)),
        "step": int(step[-1]),
        "vitals": Vitals(process_alive=True, last_step_at=float(time[-1]), last_activity_at=float(time[-1])),
    }
    return Run("simulated", "simulated", **(defaults | fields))
