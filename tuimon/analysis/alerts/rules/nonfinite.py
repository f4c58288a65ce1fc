"""NaN and infinity, other than where a metric is undefined by design."""

import math

import numpy as np

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.alerts.placeholders import are_placeholders
from tuimon.analysis.alerts.watched_metrics import WatchedMetrics, repeats_train
from tuimon.analysis.metrics import figures, metric_names
from tuimon.model.run import Run
from tuimon.model.series import BLOCK, Series
from tuimon.schema import NONFINITE_SUFFIX, TRAIN

_MAX_ALERTS = 5  # one NaN in the weights spreads to every metric
_PROVEN = 50  # finite points from the start, after which a metric is not one that is often undefined
_SCALER_POINTS = 10  # a loss scaler finds its scale by overflowing in the first steps
_MIN_PLACEHOLDERS = 3
_MIN_STREAK, _STREAK_CHANCE = 5, 1e-7  # of a lasting fault
_RECENT = 1024
_RECHECK_PARTS = 20  # thousands of metrics may be NaN by design: those are read again after growing by 1/20


def check(context: RuleContext) -> list[Alert]:
    run, scanner = context.run, context.memo.get("nonfinite scanner", _NonFiniteScanner)
    return context.memo.get("nonfinite", lambda: scanner.alerts(run, context.watched), inputs=(run.series,))


class _NonFiniteScanner:
    """Looks at all of a run's metrics. Of one that has been finite so far, it reads only the new points."""

    def __init__(self) -> None:
        self._clean: dict[str, tuple[int, float]] = {}  # how many points, and the last of them
        self._found: dict[str, tuple[int, Alert | None]] = {}  # after how many points

    def alerts(self, run: Run, watched: WatchedMetrics) -> list[Alert]:
        findings: dict[str, Alert] = {}
        foremost = dict.fromkeys([*watched.main_losses, *watched.gradient_norms])
        for key in {**foremost, **run.series}:
            if len(findings) == _MAX_ALERTS:
                break
            series = run.series[key]
            if key.endswith(NONFINITE_SUFFIX):
                if finding := _left_out(run, series):
                    findings.setdefault(key.removesuffix(NONFINITE_SUFFIX), finding)
            elif not self._is_clean(key, series):
                count, finding = self._found.get(key, (0, None))
                patience = 0 if finding or key in foremost else count // _RECHECK_PARTS
                if not count <= len(series) <= count + patience:
                    finding = _examine(run, watched, series)
                    self._found[key] = len(series), finding
                if finding:
                    findings[key] = finding
        return list(findings.values())

    def _is_clean(self, key: str, series: Series) -> bool:
        count, last = self._clean.get(key, (0, 0))
        values = series.value
        fresh = values[count - 1 :].tolist() if 0 < count <= len(values) < count + _RECENT else []
        if not (fresh and fresh[0] == last and math.isfinite(sum(fresh))):
            if series.blocks.nonfinite.any() or not np.isfinite(values[-BLOCK:]).all():
                return False
            fresh = [float(values[-1])]
        self._clean[key] = len(values), fresh[-1]
        return True


def _examine(run: Run, watched: WatchedMetrics, series: Series) -> Alert | None:
    if repeats_train(run, series.split, series.name) or are_placeholders(run, watched, series):
        return None
    bad = _bad_rows(series)
    if series.key in watched.main_losses or _is_a_lost_total(run, watched, series):
        start = None if series.split != TRAIN and _is_placeholder(series, bad) else bad[0]
    elif run.preview:
        start = None  # samples cannot tell a gap from a lasting fault
    elif _is_usually_defined(series, watched, bad):
        start = bad[0]
    else:
        start = _lasting_from(series, bad)
    if start is None:
        return None
    step = float(series.step[start])
    what = f"{series.key} became {humanize.number(series.value[start])}"
    if run.preview:
        return _alert(series.key, step, f"{what} by {place(run, step)}")
    count = figures.nonfinite_count(series)
    outcome = ", finite again" if math.isfinite(series.value[-1]) else " so far"
    counted = f"{count:,} non-finite {'value' if count == 1 else 'values'}"
    return _alert(series.key, step, f"{what} at {place(run, step)} ({counted}{outcome})")


def _is_a_lost_total(run: Run, watched: WatchedMetrics, series: Series) -> bool:
    """A total that was never finite, or a part where none of the parts ever was."""
    if not metric_names.is_loss(series.name) or figures.finite_end(series):
        return False
    parts = [run.series[key] for key in watched.train_losses if series.key in watched.train_losses]
    return metric_names.is_total_loss(series.name) or (
        bool(parts) and not any(map(figures.finite_end, parts))
    )


def _bad_rows(series: Series) -> list[int]:
    """The rows of the first non-finite value and of the recent ones."""
    first = figures.first_nonfinite_row(series)
    assert first is not None  # only a series that is not clean is examined
    recent = max(len(series) - _RECENT, first + 1)
    return [first, *(recent + np.flatnonzero(~np.isfinite(series.value[recent:]))).tolist()]


def _is_usually_defined(series: Series, watched: WatchedMetrics, bad: list[int]) -> bool:
    first = bad[0]
    if metric_names.is_gradient_norm(series.name):
        return not watched.scales_loss and first >= _SCALER_POINTS
    if metric_names.is_loss(series.name) and series.split not in watched.splits_with_main:
        # No finite total vouches for it, as one does for a part that some batches lack.
        unbroken = bad[-1] == len(series) - 1 and len(bad) >= min(len(series) - first, _RECENT)
        if unbroken and len(bad) >= _MIN_STREAK:
            return True
    rare = first >= _PROVEN or (first > 1 and len(series) > _PROVEN and figures.nonfinite_count(series) == 1)
    return rare and not metric_names.can_be_undefined(series.name)


def _is_placeholder(series: Series, bad: list[int]) -> bool:
    """Whether NaN only fills the rows that have no evaluation, as some loggers have it."""
    if bad[0] > 1 or len(bad) < _MIN_PLACEHOLDERS or len(bad) == min(len(series), _RECENT + 1):
        return False
    return _lasting_from(series, bad) is None and 2 * len(bad) >= min(len(series), _RECENT) - 1


def _lasting_from(series: Series, bad: list[int]) -> int | None:
    """The row from which a metric has stayed non-finite, for longer than chance explains."""
    if bad[-1] != len(series) - 1:
        return None
    start = figures.finite_end(series)
    streak = len(series) - start
    if streak >= _RECENT:
        return start or None
    # The chance of such a streak, if the values were missing at random as often as before.
    chance = ((len(bad) - streak + 1) / (min(start, _RECENT - streak) + 2)) ** streak
    return start if start and streak >= _MIN_STREAK and chance < _STREAK_CHANCE else None


def _left_out(run: Run, counts: Series) -> Alert | None:
    """A mean that is finite only because the writer left its non-finite batches out."""
    key, name = counts.key.removesuffix(NONFINITE_SUFFIX), counts.name.removesuffix(NONFINITE_SUFFIX)
    repeated = repeats_train(run, counts.split, name)
    if repeated or run.preview or not metric_names.is_main_loss(name) or not (counts.value > 0).any():
        return None
    step, count = float(counts.step[(counts.value > 0).argmax()]), np.nansum(counts.value)
    outcome = f"{humanize.step(count)} left out of its means"
    return _alert(key, step, f"{key} was non-finite at {place(run, step)} ({outcome})")


def _alert(key: str, step: float, message: str) -> Alert:
    return Alert(AlertKind.NONFINITE, key, int(step), message, f"nonfinite:{key}")
