"""A script's view of one metric."""

from __future__ import annotations

from collections.abc import Callable

from tuimon.train.meters.tallies import Tally, finite_mean, lower_median


class Meter:
    """Always up to date. All but `last` leave out non-finite values, and are NaN if no other is left."""

    def __init__(self, read: Callable[[], Tally]) -> None:
        self._read = read

    @property
    def last(self) -> float:
        return self._read().recent[-1]

    @property
    def median(self) -> float:
        """Over the window; the lower of the two middle values, as `torch.median` gives it."""
        return lower_median(self._read().recent)

    @property
    def mean(self) -> float:
        """Over the window."""
        return finite_mean(self._read().recent)

    @property
    def global_mean(self) -> float:
        """Over the whole run, by weight."""
        return self._read().mean
