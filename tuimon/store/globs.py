"""Choosing metrics by --metrics."""

from __future__ import annotations

from collections.abc import Mapping

from tuimon.model.series import Series
from tuimon.text import matches


def chosen(series: Mapping[str, Series], globs: tuple[str, ...]) -> Mapping[str, Series]:
    if not globs:
        return series
    return {key: one for key, one in series.items() if matches(one.split, one.name, globs)}
