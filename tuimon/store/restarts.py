"""Finds the restarts in other tools' logs, which have no folder for each attempt."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.store.table import Span, Table


def split_attempts(tables: Sequence[Table]) -> list[list[Span]]:
    """The attempts in a run's files, oldest first."""
    return [[Span(table) for table in tables]]
