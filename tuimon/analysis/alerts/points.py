"""Finds a place in a long series from its block summaries."""

from __future__ import annotations

import numpy as np

from tuimon.model.series import BLOCK, Series


def finite_end(series: Series) -> int:
    """The row after the last finite value; 0 if there is none."""
    whole = len(series.blocks.nonfinite)
    start = whole * BLOCK
    if not np.isfinite(series.value[start:]).any():
        blocks = np.flatnonzero(series.blocks.nonfinite < BLOCK)
        start = int(blocks[-1]) * BLOCK if len(blocks) else 0
    finite = np.flatnonzero(np.isfinite(series.value[start : start + BLOCK]))
    return start + int(finite[-1]) + 1 if len(finite) else 0
