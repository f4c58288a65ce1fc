"""A loss that has diverged or stays NaN, with the alerts that led up to it as one story."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuimon.analysis.alerts.alert import Alert
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.losses import alerted_losses, lost_loss
from tuimon.analysis.metrics import metric_names
from tuimon.analysis.metrics.figures import finite_end
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import WINDOW

_LEAD_ROWS = 100  # of the loss; what happened this shortly before the blow-up is part of it
# A loss has left its level once it is above the median by that median's size, and by this many deviations.
_RISE_DEVIATIONS = 8
_STEEP = 4  # times that margin, which a rise must reach
_SYMPTOMS = (AlertKind.NONFINITE, AlertKind.DIVERGING, AlertKind.SPIKE, AlertKind.OVERFIT)


class Symptom(NamedTuple):
    """One thing that went wrong in a blow-up."""

    step: float
    metric: str
    kind: AlertKind
    is_gradient: bool = False
    value: float = math.nan  # which a loss took that became non-finite


class BlowUp(NamedTuple):
    """The story of one loss and of the gradients."""

    loss: Series
    events: tuple[Symptom, ...]  # in order of time
    alerts: tuple[Alert, ...]  # all that it stands for, in order of time

    @property
    def began(self) -> float:
        return self.events[0].step

    @property
    def last_good_step(self) -> float | None:
        steps = self.loss.by_step.step
        row = int(np.searchsorted(steps, self.began))
        return float(steps[row - 1]) if row else None


def find_blow_up(run: Run, alerts: Sequence[Alert], *, has_ended: bool) -> BlowUp | None:
    diverging = alerted_losses(run, alerts, AlertKind.DIVERGING)
    loss = lost_loss(run, alerts, has_ended=has_ended) or next(iter(diverging), None)
    if loss is None:
        return None
    symptoms = [alert for alert in alerts if alert.kind in _SYMPTOMS and alert.step is not None]
    symptoms.sort(key=lambda alert: alert.step or 0)
    own = [_event(alert) for alert in symptoms if alert.metric == loss.key]
    events = sorted([*(event for event in own if event.kind is AlertKind.DIVERGING), *_last_rise(loss)])[:1]
    overflow = _overflow(loss)
    events += overflow
    onset, steps = min(events).step, loss.by_step.step
    since = steps[max(int(np.searchsorted(steps, onset)) - _LEAD_ROWS, 0)]
    told = [
        alert for alert in symptoms if (alert.step or 0) >= int(since) or alert.kind is AlertKind.DIVERGING
    ]
    events += [event for event in own if event.kind is AlertKind.SPIKE and since <= event.step < onset][:1]
    # NaN reaches the gradients with the loss, which is no news.
    nan_from = overflow[0].step if overflow else -math.inf
    gradients = [_event(alert, is_gradient=True) for alert in told if _is_of_gradients(run, alert)]
    events += [
        event for event in gradients if event.kind is not AlertKind.NONFINITE or event.step < nan_from
    ][:1]
    events.sort(key=lambda event: (event.step, not event.is_gradient))
    return BlowUp(loss, tuple(events), tuple(told))


def _overflow(loss: Series) -> list[Symptom]:
    """Where it became non-finite for good, and where infinity then turned into NaN."""
    start = finite_end(loss)
    rest = loss.value[start : start + _LEAD_ROWS]
    rows = sorted({start, start + int(np.isnan(rest).argmax())}) if len(rest) else []
    return [
        Symptom(float(loss.step[row]), loss.key, AlertKind.NONFINITE, value=float(loss.value[row]))
        for row in rows
    ]


def _last_rise(loss: Series) -> list[Symptom]:
    """Where a steep rise began that ended in overflow. It may be too short for an alert of its own."""
    end = finite_end(loss)
    if end == len(loss):
        return []
    rows = np.arange(max(end - _LEAD_ROWS - WINDOW, 0), end)
    rows = rows[np.isfinite(loss.value[rows])]
    values = loss.value[rows]
    for first in range(max(len(rows) - _LEAD_ROWS, 1), len(rows)):
        before, after = values[max(first - WINDOW, 0) : first], values[first:]
        with np.errstate(all="ignore"):
            level = np.median(before)
            margin = max(abs(level), _RISE_DEVIATIONS * np.median(np.abs(before - level)))
            if after.min() > level + margin and after.max() > level + _STEEP * margin:
                return [Symptom(float(loss.step[rows[first]]), loss.key, AlertKind.DIVERGING)]
    return []


def _is_of_gradients(run: Run, alert: Alert) -> bool:
    series = run.series.get(alert.metric or "")
    return series is not None and metric_names.is_gradient_norm(series.name)


def _event(alert: Alert, *, is_gradient: bool = False) -> Symptom:
    return Symptom(alert.step or 0, alert.metric or "", alert.kind, is_gradient)
