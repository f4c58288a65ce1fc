"""The lower median, as `torch.median` takes it: always one of the values, never a mean of two."""

from collections.abc import Sequence

import numpy as np

from tuimon.model.arrays import Floats


def lower_quantile(values: Floats | Sequence[float], share: float) -> float:
    """A quantile, at a tenth of the cost of numpy's on a short array."""
    return float(np.sort(values)[int((len(values) - 1) * share)])


def lower_median(values: Floats | Sequence[float]) -> float:
    return lower_quantile(values, 0.5)


def finite_median(values: Floats) -> float | None:
    finite = values[np.isfinite(values)]
    return lower_median(finite) if len(finite) else None


def roughness(values: Floats, order: int = 1) -> float:
    """The median difference between neighbours: a measure of noise that, at order 2, no slope raises."""
    with np.errstate(all="ignore"):
        return finite_median(np.abs(np.diff(values, order))) or 0.0


def sampled(values: Floats, most: int) -> Floats:
    """At most so many, evenly spaced from the first on."""
    return values[:: len(values) // most + 1]


def row_medians(rows: Floats) -> Floats:
    """The lower median of each row's finite values, or NaN."""
    finite = np.isfinite(rows)
    ordered = np.sort(np.where(finite, rows, np.nan), axis=1)
    medians: Floats = ordered[np.arange(len(rows)), np.maximum(finite.sum(1) - 1, 0) // 2]
    return medians
