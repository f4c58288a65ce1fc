"""The order statistic that the ETA and the alerts lean on."""

from __future__ import annotations

import numpy as np

from tuimon.model.arrays import Floats


def middle(values: Floats, share: float = 0.5) -> float:
    """The lower median, or another quantile, at a tenth of the cost of numpy's on a short array."""
    return float(np.sort(values)[int((len(values) - 1) * share)])
