"""Is a run fine, and when is it done?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tuimon.analysis.alerts.alert import Alert
from tuimon.analysis.alerts.engine import Watch
from tuimon.analysis.eta.forecast import Eta, Forecast, Paces, elapsed, forecast
from tuimon.analysis.eta.pace import Pace
from tuimon.analysis.health.liveness import StateTracker
from tuimon.analysis.health.silence import is_silent
from tuimon.model.run import Run
from tuimon.model.state import State

__all__ = ["Alert", "Assessment", "Assessor", "Eta"]

_LEAST_SILENCE = 20.0  # an ETA is withdrawn well before a silence is called a stall


@dataclass(frozen=True)
class Assessment:
    state: State
    reason: str
    settled: bool  # false while a few more seconds of watching will decide the state
    rate: float | None  # steps a second, without the pauses for validation and checkpoints
    elapsed: float | None  # training time over the attempts, without the gaps between them
    eta: Eta | None
    alerts: tuple[Alert, ...]  # most serious first


class Assessor:
    """Follows one run, and works out again only what its new rows change."""

    def __init__(self) -> None:
        self._tracker = StateTracker()
        self._paces = Paces()
        self._watch = Watch()
        self._forecast: tuple[object, Forecast | None] | None = None

    def assess(self, run: Run, now: float) -> Assessment:
        with np.errstate(all="ignore"):  # a diverged run's numbers overflow
            verdict = self._tracker.judge(run, now)
            pace = self._paces.of(run, -1) if run.attempts else None
            last_step_at = run.vitals.last_step_at
            if verdict.state == "running" and last_step_at is None:
                pace = None  # a new attempt has begun, and its first step is yet to come
            eta = None
            if (
                verdict.state == "running"
                and last_step_at is not None
                and not is_silent(run, run.vitals, now, _LEAST_SILENCE)
            ):
                ahead = (pace and self._look_ahead(run, pace)) or _as_stated(run, pace)
                eta = ahead.after(now - last_step_at) if ahead else None
            alerts = self._watch.alerts(run, verdict.state, pace, now)
            return Assessment(*verdict[:3], 1 / pace.seconds if pace else None, elapsed(run), eta, alerts)

    def _look_ahead(self, run: Run, pace: Pace) -> Forecast | None:
        basis = pace, run.step, run.total_steps
        if self._forecast is None or self._forecast[0] != basis:
            self._forecast = basis, forecast(run, pace, self._paces.earlier(run))
        return self._forecast[1]


def _as_stated(run: Run, pace: Pace | None) -> Forecast | None:
    """The trainer's own estimate, for a log that lacks the total or the clock to work one out."""
    if run.remaining_seconds is None:
        return None
    return Forecast(run.remaining_seconds, 0, 0, pace.timeline.steps_in_row * pace.seconds if pace else 0)
