"""Runs every rule over one run."""

from importlib import import_module

from tuimon.analysis.alerts import rules
from tuimon.analysis.alerts.alert import Alert, RuleContext
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.watched_metrics import watched_metrics
from tuimon.analysis.eta.forecast import Eta
from tuimon.analysis.eta.pace import Pace
from tuimon.analysis.memo import Memo
from tuimon.model.run import Rank, Run
from tuimon.model.state import State

_RULES = [import_module(f"{rules.__name__}.{kind.name.lower()}") for kind in AlertKind]
_MAX_OF_A_KIND = 5  # one trouble shows in every part of a loss; rules give the main losses first
_OVER_AFTER = 600  # seconds for which a trouble must be gone before its return is a new one


class AlertEngine:
    """The alerts of one run as it grows. It numbers the episodes of a trouble that recurs."""

    def __init__(self) -> None:
        self._memo = Memo()
        self._episodes: dict[str, tuple[int, float]] = {}  # by id: its number, and when it was last seen
        self._present: set[str] = set()

    def alerts(
        self,
        run: Run,
        state: State,
        rank_states: dict[Rank, State],
        pace: Pace | None,
        now: float,
        eta: Eta | None,
    ) -> tuple[Alert, ...]:
        """The alerts that hold now, most serious first."""
        # A restart, another rank or the end of a preview replaces the points, so the rules start afresh.
        memo = self._memo.get("rules", Memo, inputs=(len(run.attempts), run.rank, run.preview))
        watched = memo.get("watched", lambda: watched_metrics(run), (list(run.series), len(run.config)))
        context = RuleContext(run, state, rank_states, pace, now, watched, memo, eta)
        found = [alert for rule in _RULES for alert in rule.check(context)[:_MAX_OF_A_KIND]]
        numbered = tuple(self._numbered(alert, now) if alert.recurs else alert for alert in found)
        self._present = {alert.id for alert in found}
        return numbered

    def _numbered(self, alert: Alert, now: float) -> Alert:
        number, seen = self._episodes.get(alert.id, (1, now))
        if alert.id not in self._present and now - seen > _OVER_AFTER:
            number += 1
        self._episodes[alert.id] = number, now
        return alert._replace(id=f"{alert.id}#{number}")
