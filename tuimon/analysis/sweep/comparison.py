"""A whole sweep compared by one metric: what the table of runs and `tuimon compare` show."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tuimon.analysis.curves.axes import XAxis, positions
from tuimon.analysis.metrics.importance import headline, main_metric
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.ranking import Standing, better_end, common_point, ranked, standing
from tuimon.analysis.sweep.values import RunCurve
from tuimon.model.run import Run
from tuimon.model.series import Direction

Grouper = Callable[[Sequence[Run]], list[RunGroup]]

_VOTING_RUNS = 20


class Comparison(NamedTuple):
    """The runs at one point of the x axis."""

    metric: str
    x: XAxis
    at: float | None  # None if no run has the metric on this axis
    better: Direction | None
    rows: list[Standing]  # best first
    apart: list[Run]  # those that have not reached the point, or lack the metric
    values: Mapping[Run, float]  # of the others


def compare(
    curves: Mapping[Run, RunCurve | None], metric: str, x: XAxis, group: Grouper, at: float | None = None
) -> Comparison:
    """At the furthest point that all but the short runs have reached, unless `at` names another."""
    known = {run: curve for run, curve in curves.items() if curve}
    point = common_point(known.values()) if at is None else at
    values = {} if point is None else values_at(known, x, point)
    better = better_end(known.values())
    rows = ranked((standing(members, values) for members in group(list(values))), better)
    return Comparison(metric, x, point, better, rows, [run for run in curves if run not in values], values)


def values_at(curves: Mapping[Run, RunCurve], x: XAxis, point: float) -> dict[Run, float]:
    """Of the runs that have got there. A run may be past the point while its last evaluation is not."""
    reached = (run for run, curve in curves.items() if curve.end >= point or _progress(run, x) >= point)
    return {run: value for run in reached if (value := curves[run].at(point)) is not None}


def usual_metrics(runs: Sequence[Run], most: int) -> list[str]:
    """The main metric of most runs, and then others that most runs quote, evaluations first."""
    started = [run for run in runs if run.shown]
    sample = started[:: max(len(started) // _VOTING_RUNS, 1)]
    main = Counter(series.key for run in sample if (series := main_metric(run)))
    quoted = Counter(series.key for run in sample for series in headline(run, 4))
    others = sorted(dict(quoted.most_common(4)), key=lambda metric: metric.startswith("train"))
    return list(dict.fromkeys([*dict(main.most_common(1)), *others]))[:most]


def _progress(run: Run, x: XAxis) -> float:
    counted = [series.by_step for series in run.series.values() if not series.own_steps]
    furthest = max(counted, key=lambda series: series.step[-1], default=None)
    places = None if furthest is None else positions(furthest, run, x)
    return float("-inf") if places is None else float(places[-1])
