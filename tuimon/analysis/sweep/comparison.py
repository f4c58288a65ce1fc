"""A whole sweep compared by one metric: what the table of runs and `tuimon compare` show."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from tuimon.analysis.curves.axes import XAxis, positions
from tuimon.analysis.metrics.importance import headline, main_metric
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.ranking import Standing, better_end, common_point, ranked
from tuimon.analysis.sweep.values import ReadAt, RunCurve, curve_of
from tuimon.model.run import Run
from tuimon.model.series import Direction
from tuimon.model.state import State

Grouper = Callable[[Sequence[Run]], list[RunGroup]]

_VOTING_RUNS = 20
_FAR_BACK = 0.75  # of the median length


class Comparison(NamedTuple):
    """The runs at one point of the x axis, or each at its last or its best."""

    metric: str
    x: XAxis
    at: ReadAt | None  # None if no run has the metric on this axis
    better: Direction | None
    rows: list[Standing]  # best first
    apart: list[Run]  # those that have not reached the point, or lack the metric
    values: Mapping[Run, float]  # of the others
    is_fair: bool  # all the values are of equally long stretches

    @property
    def is_grouped(self) -> bool:
        return any(len(row.group.runs) > 1 for row in self.rows)


class Laggard(NamedTuple):
    """The run whose end is the point of a comparison, though others have got further."""

    run: Run
    state: State
    furthest: float  # of the others


def compare(
    curves: Mapping[Run, RunCurve | None], metric: str, x: XAxis, group: Grouper, at: ReadAt | None = None
) -> Comparison:
    """Rank the runs at the furthest point that all but the short ones have reached, or else `at`."""
    known = {run: curve for run, curve in curves.items() if curve}
    point = common_point(known.values()) if at is None else at
    values = {} if point is None else values_at(known, x, point)
    better = better_end(known.values())
    rows = ranked(group(list(values)), values, better)
    is_fair = not isinstance(at, str) or len({curve.end for curve in known.values()}) < 2
    return Comparison(
        metric, x, point, better, rows, [run for run in curves if run not in values], values, is_fair
    )


def over_seeds(comparison: Comparison, by_seed: Grouper) -> Comparison:
    """What the verdict on single runs should rest on: their seeds' means, if any have several."""
    if comparison.is_grouped:
        return comparison
    rows = ranked(by_seed(list(comparison.values)), comparison.values, comparison.better)
    return comparison._replace(rows=rows) if len(rows) < len(comparison.rows) else comparison


def laggard(comparison: Comparison, state_of: Callable[[Run], State]) -> Laggard | None:
    """The run that sets the point, if it is worth naming: it has broken off, or lies far back."""
    curves = {run: curve_of(run, comparison.metric, comparison.x) for run in comparison.values}
    ends = {run: curve.end for run, curve in curves.items() if curve}
    at, furthest = comparison.at, max(ends.values(), default=0)
    if at is None or isinstance(at, str) or at >= furthest:
        return None
    there = [Laggard(run, state_of(run), furthest) for run, end in ends.items() if end == at]
    broken = [found for found in there if found.state in (State.FAILED, State.DEAD, State.STOPPED)]
    is_far_back = at < _FAR_BACK * median(ends.values())
    return next(iter(broken or (there if is_far_back else ())), None)


def values_at(curves: Mapping[Run, RunCurve], x: XAxis, at: ReadAt) -> dict[Run, float]:
    """The value of each run that has reached the point, even if its last evaluation has not."""
    reached = (
        run
        for run, curve in curves.items()
        if isinstance(at, str) or curve.end >= at or _progress(run, x) >= at
    )
    return {run: value for run in reached if (value := curves[run].read(at)) is not None}


def shared_metric(runs: Sequence[Run]) -> str | None:
    """The metric by which at least half of the runs are judged. None for runs of unlike kinds."""
    sample = _voters(runs)
    for metric, votes in _main_metrics(sample):
        if 2 * votes >= len(sample) and 2 * sum(metric in run.shown for run in sample) > len(sample):
            return metric
    return None


def usual_metrics(runs: Sequence[Run], most: int) -> list[str]:
    """The main metric of most runs, and then others that most runs quote, evaluations first."""
    sample = _voters(runs)
    quoted = Counter(series.key for run in sample for series in headline(run, 4))
    others = sorted(dict(quoted.most_common(4)), key=lambda metric: metric.startswith("train"))
    return list(dict.fromkeys([*dict(_main_metrics(sample)[:1]), *others]))[:most]


def _voters(runs: Sequence[Run]) -> list[Run]:
    started = [run for run in runs if run.shown]
    return started[:: max(len(started) // _VOTING_RUNS, 1)]


def _main_metrics(runs: Sequence[Run]) -> list[tuple[str, int]]:
    return Counter(series.key for run in runs if (series := main_metric(run))).most_common()


def _progress(run: Run, x: XAxis) -> float:
    counted = [series.by_step for series in run.series.values() if not series.own_steps]
    furthest = max(counted, key=lambda series: series.step[-1], default=None)
    places = None if furthest is None else positions(furthest, run, x)
    return float("-inf") if places is None else float(places[-1])
