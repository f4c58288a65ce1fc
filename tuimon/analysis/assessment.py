"""Is a run fine, and when is it done?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tuimon.analysis.alerts import Alert
from tuimon.analysis.eta import Eta
from tuimon.analysis.state import judge
from tuimon.store.run import Run

__all__ = ["Alert", "Assessment", "Assessor", "Eta"]


@dataclass(frozen=True)
class Assessment:
    state: str
    reason: str
    settled: bool  # false while a few more seconds of watching will decide the state
    rate: float | None  # steps a second
    elapsed: float | None  # training time over the attempts, without the gaps between them
    eta: Eta | None
    alerts: tuple[Alert, ...]  # most serious first


class Assessor:
    def assess(self, run: Run, now: float) -> Assessment:
        state, reason, settled = judge(run.vitals, now)
        rate = elapsed = eta = None
        if run.attempts and (time := run.attempts[-1].time) is not None and len(time) > 1:
            step = run.attempts[-1].step
            if time[-1] > time[0] and step[-1] > step[0]:
                elapsed = float(time[-1] - time[0])
                rate = float(step[-1] - step[0]) / elapsed
        if rate and run.total_steps and run.step is not None and state == "running":
            left = max(run.total_steps - run.step, 0) / rate
            eta = Eta(left, left * 0.9, left * 1.1, True)
        alerts = []
        for key, series in run.series.items():
            if series.blocks.nonfinite.any() or not np.isfinite(series.value[-64:]).all():
                first = int(series.step[np.isfinite(series.value).argmin()])
                alerts.append(Alert("nonfinite", key, first, f"{key} is not finite at step {first:,}", key))
        return Assessment(state, reason, settled, rate, elapsed, eta, tuple(alerts))
