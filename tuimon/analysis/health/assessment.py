"""Is a run fine, and when is it done?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tuimon.analysis.alerts.alert import Alert
from tuimon.analysis.alerts.engine import AlertEngine
from tuimon.analysis.alerts.losses import lost_loss
from tuimon.analysis.eta.elapsed import elapsed
from tuimon.analysis.eta.forecast import Eta, Forecaster
from tuimon.analysis.eta.pace import Pace
from tuimon.analysis.health.liveness import StateTracker, rank_state
from tuimon.analysis.health.silence import is_silent, unusual_silence
from tuimon.model.run import Run
from tuimon.model.state import State

__all__ = ["Alert", "Assessment", "Assessor", "Eta"]

_ETA_PATIENCE = 20.0  # seconds; an ETA is withdrawn well before a silence is called a stall
_SHORT_RUN = 600.0  # seconds


@dataclass(frozen=True)
class Assessment:
    """All that is concluded about a run at one moment."""

    state: State
    reason: str
    settled: bool  # false while a few more seconds of watching will decide the state
    find_pace: Callable[[], Pace | None] = field(compare=False)
    elapsed: float | None  # training time over the attempts, without the gaps between them
    eta: Eta | None
    alerts: tuple[Alert, ...]  # most serious first
    has_exited: bool = False  # its process is gone, even if its state is not known
    ends_on_nan: bool = False  # it is over, and its loss was last NaN or infinite
    silence: float | None = None  # seconds since a live run's last sign of progress, if that is unusual

    @cached_property
    def rate(self) -> float | None:
        """Steps a second, without the pauses for validation and checkpoints."""
        pace = self.find_pace()
        return 1 / pace.seconds if pace else None

    @property
    def is_over(self) -> bool:
        return self.state.has_ended or self.has_exited


class Assessor:
    """Follows one run's state, ETA and alerts, and works out again only what its new rows change."""

    def __init__(self) -> None:
        self._tracker, self._forecaster, self._engine = StateTracker(), Forecaster(), AlertEngine()

    def assess(self, run: Run, now: float) -> Assessment:
        with np.errstate(all="ignore"):  # a diverged run's numbers overflow
            state, reason, settled, _, has_exited = self._tracker.judge(run, now)
            # A sweep holds thousands of short finished runs, and seldom is one's pace asked for.
            seconds = elapsed(run)
            is_brief = state is State.FINISHED and (seconds or 0) < _SHORT_RUN
            pace = None if is_brief else self._forecaster.pace(run)
            eta = None
            if state is State.RUNNING:
                if run.vitals.last_step_at is None:
                    pace = None  # a new attempt has begun, and its first step is yet to come
                elif not is_silent(run, run.vitals, now, _ETA_PATIENCE):
                    eta = self._forecaster.eta(run, pace, waited=now - run.vitals.last_step_at)
            rank_states = {rank: rank_state(run, rank, now) for rank in run.ranks}
            alerts = self._engine.alerts(run, state, rank_states, pace, now, eta)
            find_pace = (lambda: Forecaster().pace(run)) if is_brief else (lambda: pace)
            ends_on_nan = (state.has_ended or has_exited) and bool(lost_loss(run, alerts, has_ended=True))
            silence = unusual_silence(run, now) if state.is_alive else None
            return Assessment(
                state, reason, settled, find_pace, seconds, eta, alerts, has_exited, ends_on_nan, silence
            )
