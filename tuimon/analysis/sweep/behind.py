"""Which live runs are clearly behind the others at an equal point."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from statistics import median

import numpy as np

from tuimon.analysis.quantiles import row_medians
from tuimon.analysis.sweep.ranking import better_end
from tuimon.analysis.sweep.values import RunCurve, curve_of
from tuimon.model.arrays import Floats
from tuimon.model.run import Run

_MOST_PEERS = 25
_FEWEST_POINTS = 3
_LEAST_SHARE_DONE = 0.1  # before it, a longer warm-up would count as being behind
_LEAST_GAP = 0.03  # of the others' value, so that runs on one plateau are level
_RECENT = np.linspace(0.75, 1, 6)  # of a run's length


def behind(runs: Iterable[Run], live: Collection[Run], metric: str) -> set[Run]:
    """The live runs whose recent best is worse than the median run is there, and than it was halfway there.

    A run is set only against those that log the same metrics and settings, and so are of the same script.
    """
    kinds: dict[Hashable, dict[Run, RunCurve]] = {}
    for run in runs:
        if curve := curve_of(run, metric):
            kinds.setdefault((frozenset(run.series), frozenset(run.config)), {})[run] = curve
    return {run for curves in kinds.values() for run in _behind(curves, live)}


def _behind(curves: Mapping[Run, RunCurve], live: Collection[Run]) -> set[Run]:
    judged = [run for run, curve in curves.items() if run in live and _is_under_way(run, curve)]
    better = better_end(curves.values())
    if better is None or len(curves) < 2 or not judged:
        return set()
    sign = 1 if better == "min" else -1
    peers = list(curves.values())[:: len(curves) // _MOST_PEERS + 1]
    points = np.minimum([curves[run].end for run in judged], median(peer.end for peer in peers))
    there, halfway = (sign * _median_run(peers, x) for x in (points, points / 2))
    own = np.array([_recent_best(curves[run], sign) for run in judged])
    is_behind = (own > halfway) & (own > there + _LEAST_GAP * np.abs(there))
    return {run for run, flagged in zip(judged, is_behind, strict=True) if flagged}


def _is_under_way(run: Run, curve: RunCurve) -> bool:
    return len(curve.x) >= _FEWEST_POINTS and (run.step or 0) >= _LEAST_SHARE_DONE * (run.total_steps or 0)


def _median_run(peers: list[RunCurve], points: Floats) -> Floats:
    """At each point, the median of the runs that have reached it. Of two in the middle, it is their mean."""
    x, places = np.unique(points, return_inverse=True)
    values = np.column_stack([np.where(x <= peer.end, peer.along(x), np.nan) for peer in peers])
    return ((row_medians(values) - row_medians(-values)) / 2)[places]


def _recent_best(curve: RunCurve, sign: int) -> float:
    """The best value of the last quarter, times `sign`. NaN if there is none, which is for the alerts."""
    return curve.memo.get(
        "recent", lambda: float(np.fmin.reduce(sign * curve.along(curve.end * _RECENT))), sign
    )
