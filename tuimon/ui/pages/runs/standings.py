"""The rows of the table of runs and their values, worked out once for each change of the runs or the view."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.sweep.comparison import Comparison, compare, over_seeds
from tuimon.analysis.sweep.conditions import Condition
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.ranking import Standing, standing
from tuimon.analysis.sweep.values import ReadAt, curve_of
from tuimon.model.run import Run
from tuimon.report.wording.comparison import verdict
from tuimon.ui.pages.runs.settings import SweepSettings

_BETTER_SHARE = 0.75


def better_rows(rows: Sequence[RunGroup]) -> Sequence[RunGroup]:
    """Those of ranked rows that a scale should fit. With the worst, the best would have no height at all."""
    return rows[: math.ceil(len(rows) * _BETTER_SHARE)]


class View(NamedTuple):
    """The user's choices that bear on the values."""

    metric: str | None  # which ranks the rows; None for runs of unlike kinds
    x: XAxis
    reading: ReadAt | None  # None for the furthest point that all have reached
    group_by: tuple[str, ...]
    by_seed: bool
    conditions: tuple[Condition, ...]  # on metrics, by their keys


class Standings:
    """The table's rows. `ranked` holds those with a value at the point, best first, and `apart` the rest."""

    def __init__(self, runs: Sequence[Run], settings: SweepSettings, view: View) -> None:
        runs = sorted(runs, key=lambda run: settings.places[run.id])
        self._settings, self._view = settings, view
        group = settings.grouper(view.group_by, seeds=view.by_seed)
        self.comparison: Comparison | None = None
        self.ranked: list[RunGroup] = []
        self.apart: list[RunGroup] = []
        self.x = view.x
        if metric := view.metric:
            self.x = view.x if any(curve_of(run, metric, view.x) for run in runs) else "step"
            curves = {run: curve_of(run, metric, self.x) for run in runs}
            found = compare(curves, metric, self.x, group, view.reading)
            self.comparison = found if found.rows else None
        if self.comparison:
            self._keep_matching(self.comparison)
        else:
            self.ranked = list(filter(self._matches, group(runs)))

    def standing(self, row: RunGroup, metric: str) -> Standing | None:
        """At the table's point; a row that stands apart gives its last value. None if it has none."""
        comparison, reading = self.comparison, self._view.reading or "last"
        if comparison and comparison.at is not None and row.runs[0] in comparison.values:
            reading = comparison.at
        curves = {run: curve for run in row.runs if (curve := curve_of(run, metric, self.x))}
        values = {run: value for run, curve in curves.items() if (value := curve.read(reading)) is not None}
        return standing(row, values) if values else None

    @cached_property
    def judged(self) -> Comparison | None:
        """On which the verdict rests: that of the seeds' means, where the rows are single runs."""
        comparison = self.comparison
        return comparison and over_seeds(comparison, self._settings.grouper(seeds=True))

    @cached_property
    def leader(self) -> RunGroup | None:
        """None unless there is a fair ranking of two or more."""
        comparison = self.comparison
        return (
            comparison.rows[0].group
            if comparison and len(comparison.rows) > 1 and verdict(comparison)
            else None
        )

    def _keep_matching(self, whole: Comparison) -> None:
        """A group matches by its mean. The point stays, or the values would move under the filter."""
        rows = [row for row in whole.rows if self._matches(row.group)]
        self.ranked = [row.group for row in rows]
        self.apart = list(filter(self._matches, self._settings.grouper()(whole.apart)))
        if self._view.conditions:
            values = {run: whole.values[run] for row in self.ranked for run in row.runs}
            self.comparison = whole._replace(
                rows=rows, apart=[row.runs[0] for row in self.apart], values=values
            )

    def _matches(self, row: RunGroup) -> bool:
        return all(
            (found := self.standing(row, condition.key)) and condition.holds(found.mean)
            for condition in self._view.conditions
        )
