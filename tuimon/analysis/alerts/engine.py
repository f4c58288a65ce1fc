"""Runs every rule over one run, again only where it has new points."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tuimon.analysis import humanize
from tuimon.analysis.alerts import speed
from tuimon.analysis.alerts.alert import Alert, place
from tuimon.analysis.alerts.diverging import diverging
from tuimon.analysis.alerts.kinds import KINDS
from tuimon.analysis.alerts.nonfinite import NonFinite
from tuimon.analysis.alerts.overfit import overfit
from tuimon.analysis.alerts.spike import Spikes
from tuimon.analysis.alerts.watched_metrics import Cast, cast_of
from tuimon.analysis.eta.pace import Pace
from tuimon.model.run import Run
from tuimon.model.series import Series

_MOST_OF_A_KIND = 5
_OVER_AFTER = 600  # seconds for which a trouble must be gone before its return is a new one
_PASSING = ("diverging", "straggler", "slowdown", "input-bound")


class Watch:
    def __init__(self) -> None:
        self._history: object = None
        self._rules = _Rules()
        self._episodes: dict[str, tuple[int, float]] = {}  # by id: its number, and when it was last seen
        self._present: set[str] = set()

    def alerts(self, run: Run, state: str, pace: Pace | None, now: float) -> tuple[Alert, ...]:
        """Most serious first."""
        history = len(run.attempts), run.rank, run.preview
        if history != self._history:
            self._history, self._rules = history, _Rules()
        found = list(self._rules.alerts(run))
        if state == "stalled":
            found.append(_stalled(run, now))
        if pace and not run.preview and (alert := speed.slowdown(run, pace)):
            found.append(alert)
        if run.ranks and run.loaded == 1 and (alert := speed.silent_rank(run, now)):
            found = [alert, *(other for other in found if other.id != alert.id)]
        numbered = [self._numbered(alert, now) if alert.kind in _PASSING else alert for alert in found]
        self._present = {alert.id for alert in found}
        return tuple(sorted(numbered, key=lambda alert: KINDS.index(alert.kind)))

    def _numbered(self, alert: Alert, now: float) -> Alert:
        number, seen = self._episodes.get(alert.id, (1, now))
        number += alert.id not in self._present and now - seen > _OVER_AFTER
        self._episodes[alert.id] = number, now
        return replace(alert, id=f"{alert.id}#{number}")


class _Rules:
    """The rules that depend on the points alone, for as long as those are only added to."""

    def __init__(self) -> None:
        self._cast: tuple[object, Cast] | None = None
        self._nonfinite = NonFinite()
        self._spikes: defaultdict[str, Spikes] = defaultdict(Spikes)
        self._of_series: dict[str, tuple[Series, list[Alert]]] = {}
        self._latest: tuple[Run, list[Alert]] | None = None
        self._of_ranks: tuple[object, Alert | None] = (), None

    def alerts(self, run: Run) -> Iterator[Alert]:
        if self._latest is None or self._latest[0].series is not run.series:
            self._latest = run, self._of_points(run)
        yield from self._latest[1]
        reached = [rank.step for rank in run.ranks]
        if reached and run.loaded == 1 and reached != self._of_ranks[0]:
            self._of_ranks = reached, speed.slow_rank(run)
        if reached and (alert := self._of_ranks[1]):
            yield alert

    def _of_points(self, run: Run) -> list[Alert]:
        names = list(run.series), len(run.config)
        if self._cast is None or self._cast[0] != names:
            self._cast = names, cast_of(run)
        cast = self._cast[1]
        found = self._nonfinite.alerts(run, cast)
        if run.preview:  # the other rules compare neighbours, which samples are not
            return found
        for key in (*cast.train_losses, *cast.gradient_norms, *cast.other_losses):
            series = run.series[key]
            if key not in self._of_series or self._of_series[key][0] is not series:
                self._of_series[key] = series, self._of_curve(run, cast, series)
            found += self._of_series[key][1]
        return _few_of_each_kind([*found, *filter(None, [speed.input_bound(run)])])

    def _of_curve(self, run: Run, cast: Cast, series: Series) -> list[Alert]:
        spikes = self._spikes[series.key].alerts(run, cast, series)
        if series.key in cast.other_losses and cast.train_losses:
            leads = series.key in cast.leading or set(cast.leading).isdisjoint(cast.other_losses)
            lasting = overfit(run, cast, series) if leads else None
        else:
            lasting = diverging(run, cast, series)
        if lasting is None:
            return spikes
        return [lasting, *(spike for spike in spikes if (spike.step or 0) < (lasting.step or 0) - 1)]


def _few_of_each_kind(alerts: Iterable[Alert]) -> list[Alert]:
    """One trouble shows in every part of a loss. The main losses come first, so they are the ones kept."""
    by_kind: dict[str, list[Alert]] = {}
    for alert in alerts:
        by_kind.setdefault(alert.kind, []).append(alert)
    return [alert for of_kind in by_kind.values() for alert in of_kind[:_MOST_OF_A_KIND]]


def _stalled(run: Run, now: float) -> Alert:
    vitals = run.vitals
    silence = humanize.duration(now - (vitals.last_step_at or vitals.last_activity_at or now))
    where = "before its first step" if run.step is None else f"at {place(run, run.step)}"
    message = f"stalled {where}: the process is alive, but no step for {silence}"
    return Alert("stalled", None, run.step, message, f"stalled:{len(run.attempts)}:{run.step}")
