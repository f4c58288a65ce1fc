"""Choosing metrics by --metrics."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from tuimon.store.series import Series


@lru_cache(32_768)
def matches(split: str, name: str, globs: tuple[str, ...]) -> bool:
    """With or without its split. Brackets may be meant as they stand, as in `acc[top1]`."""
    return any(
        text == glob or fnmatchcase(text, glob) for text in (name, f"{split}/{name}") for glob in globs
    )


def chosen(series: Mapping[str, Series], globs: tuple[str, ...]) -> Mapping[str, Series]:
    if not globs:
        return series
    return {key: one for key, one in series.items() if matches(one.split, one.name, globs)}
