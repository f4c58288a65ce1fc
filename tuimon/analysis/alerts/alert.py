"""An alert, and what a rule is given to find one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tuimon.analysis import humanize
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.watched_metrics import WatchedMetrics
from tuimon.analysis.eta.forecast import Eta
from tuimon.analysis.eta.pace import Pace
from tuimon.analysis.memo import Memo
from tuimon.model.run import Rank, Run
from tuimon.model.series import Series
from tuimon.model.state import State


class Alert(NamedTuple):
    """One trouble, as the screen, `status` and hooks get it."""

    kind: AlertKind
    metric: str | None
    step: int | None
    message: str
    id: str  # steady for one trouble as the run grows, so that a hook fires once for it
    recurs: bool = False  # if it ends and comes back much later, that is a new trouble


class RuleContext(NamedTuple):
    """A run at one moment, and what has been worked out about it."""

    run: Run
    state: State
    rank_states: dict[Rank, State]
    pace: Pace | None
    now: float
    watched: WatchedMetrics
    memo: Memo  # lasts for as long as the run's points are only added to
    eta: Eta | None

    def each_curve(self, examine: Callable[[Run, WatchedMetrics, Series], Alert | None]) -> list[Alert]:
        """The alerts about the watched curves. A curve is examined again only when it has changed."""
        found = (
            self.memo.get((examine, series.key), partial(examine, self.run, self.watched, series), series)
            for series in self.watched.curves(self.run)
        )
        return [alert for alert in found if alert]

    def step_after(self, seconds: float) -> int | None:
        """The step that the run will have reached by then, if its ETA tells."""
        run = self.run
        if self.eta is None or not run.total_steps or run.step is None:
            return None
        return run.step + int((run.total_steps - run.step) * seconds / self.eta.seconds)


def place(run: Run, step: float) -> str:
    """`step 21,407`, or `epoch 12` in a log that counts epochs."""
    return f"{'epoch' if run.steps_are_epochs else 'step'} {humanize.step(step)}"
