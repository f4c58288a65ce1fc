"""The losses that a run's alerts are about."""

from collections.abc import Sequence

import numpy as np

from tuimon.analysis.alerts.alert import Alert
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.metrics import metric_names
from tuimon.analysis.metrics.figures import LASTING_ROWS, is_sparse
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import TRAIN, TRAIN_AVG


def alerted_losses(run: Run, alerts: Sequence[Alert], kind: AlertKind) -> list[Series]:
    """The losses with such an alert: training's before evaluation's, and a total before its parts."""
    alerted = [run.series.get(alert.metric or "") for alert in alerts if alert.kind is kind]
    return sorted(
        (series for series in alerted if series and metric_names.is_loss(series.name)),
        key=lambda loss: (loss.split not in (TRAIN, TRAIN_AVG), not metric_names.is_main_loss(loss.name)),
    )


def lost_loss(run: Run, alerts: Sequence[Alert], *, has_ended: bool) -> Series | None:
    """The foremost loss that has become NaN or infinite and stayed so."""
    for loss in alerted_losses(run, alerts, AlertKind.NONFINITE):
        rows = 1 if has_ended or is_sparse(loss, run) else LASTING_ROWS
        if not np.isfinite(loss.value[-rows:]).any():
            return loss
    return None
