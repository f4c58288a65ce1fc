"""The charts of the first screen, which cost far more to draw than the numbers beside them."""

from collections.abc import Mapping
from dataclasses import replace

from tuimon.analysis.curves.smoothing import RAW
from tuimon.analysis.curves.value_range import Range
from tuimon.analysis.memo import Memo
from tuimon.analysis.metrics import figures
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report.wording import phrases
from tuimon.schema import TRAIN, TRAIN_AVG
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line
from tuimon.ui.drawing.palette import GOOD
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.drawing.plot_area import Curve, Mark
from tuimon.ui.drawing.sparkline import Spark, sparkline
from tuimon.ui.pages.overview.panels import MetricEntry
from tuimon.ui.parts.charts import curves
from tuimon.ui.state.session import ViewerSession

# In a smaller card, one split's band would hide the other's line. Its spikes are still marked.
_BAND_WIDTH, _BAND_HEIGHT = 48, 12


class Charts:
    """Draws from the frame's charted runs, which change once a second, and keeps what it has drawn."""

    def __init__(self, session: ViewerSession) -> None:
        self._prefs, self._run = session.prefs, curves.charted(session, session.run)
        self._session, self._memo = session, Memo()
        self._compared = [pick._replace(run=curves.charted(session, pick.run)) for pick in session.compared]
        self._ahead, self._alerts = superseded_ahead(self._run), curves.nonfinite_alerts(session, session.run)
        logged = [*self._run.series.values(), *self._ahead.values()]
        # One range for all metrics, so that a column is the same steps in each.
        ranges = [_range_of(series) for series in logged if not series.own_steps] or [(0, 0)]
        self._steps = first, last = min(low for low, _ in ranges), max(high for _, high in ranges)
        # In a sparkline each point fills the columns that lead up to it, so the first needs some too.
        points = max(map(len, logged), default=1)
        self._with_first_span = first - (last - first) / max(points - 1, 1) * 0.95, last

    def sparkline(self, entry: MetricEntry, width: int, height: int) -> list[Line]:
        series, prefs = self._run.series.get(entry.key), self._prefs
        steps = _range_of(series) if series and series.own_steps else self._with_first_span
        smoothing = curves.smoothing_alone(series, self._run, prefs.smoothing) if series else RAW
        colour, ahead = palette.of_metric(entry.split, entry.place), self._ahead.get(entry.key)
        spark = Spark(steps, width, height, smoothing, colour, prefs.log, ahead, whole=prefs.outliers)
        return sparkline(series, spark._replace(nan_colour=curves.nan_colour(series, self._alerts)))

    def plot(self, entry: MetricEntry, width: int, height: int) -> list[Line]:
        return self._memo.get(entry, lambda: self._plot(entry, width, height), (width, height))

    def overlay(self, entry: MetricEntry) -> list[Curve]:
        from tuimon.ui.parts.charts.compared_curves import of_compared  # a single run does without it

        return of_compared(self._session, self._compared, entry.key, "step", self._memo)

    def _plot(self, entry: MetricEntry, width: int, height: int) -> list[Line]:
        drawn, window = self._curves(entry)
        if entry.partners and (width < _BAND_WIDTH or height < _BAND_HEIGHT):
            drawn = [replace(curve, band=curve.band and curve.smoothing == RAW) for curve in drawn]
        look = Look(window, log=self._prefs.log, outliers=self._prefs.outliers, least_for_x_axis=8)
        return plot(drawn, look, () if self._compared else _star(drawn), width, height).lines

    def _curves(self, entry: MetricEntry) -> tuple[list[Curve], Range]:
        run, smoothing, drawn = self._run, self._prefs.smoothing, []
        if self._compared:
            drawn = self.overlay(entry)
            return drawn, curves.extent(drawn)
        for series in filter(None, map(run.series.get, entry.keys)):
            colour = palette.of_metric(series.split, 0 if entry.partners else entry.place)
            curve = curves.of_series(self._session, run, series, series.by_step.step, colour)
            drawn.append(curve if entry.partners else replace(curve, letter=""))
        if entry.key in self._ahead:
            drawn += curves.of_earlier_attempts(run, entry.key, "step", smoothing)
        return drawn, curves.extent(drawn) if drawn and drawn[0].series.own_steps else self._steps


def basis(session: ViewerSession) -> object:
    """All that the charts depend on. A heartbeat makes a new run, but no new series."""
    prefs, runs = session.prefs, [pick.run for pick in session.compared] or [session.run]
    points = [(run.id, curves.charted(session, run).series) for run in runs]
    comparison = dict(prefs.picked), prefs.baseline, prefs.by_seed, list(prefs.group_by)
    alerts = [(alert.metric, alert.step) for run in runs for alert in curves.nonfinite_alerts(session, run)]
    return points, alerts, prefs.smoothing, prefs.log, prefs.outliers, comparison


def superseded_ahead(run: Run) -> Mapping[str, Series]:
    """What the attempt that got furthest logged, while the newest has not caught up with it."""
    reach = phrases.earlier_reach(run)
    return next((attempt.series for attempt in run.attempts if reach and attempt.number == reach[0]), {})


def _star(drawn: list[Curve]) -> list[Mark]:
    """The mark on the best evaluation."""
    current = [curve.series for curve in drawn if curve.since is None]
    evaluations = [series for series in current if series.split not in (TRAIN, TRAIN_AVG)]
    best = figures.best(evaluations[0]) if evaluations else None
    return [Mark(best.step, "★", GOOD, best.value)] if best else []


def _range_of(series: Series) -> Range:
    return float(series.by_step.step[0]), float(series.by_step.step[-1])
