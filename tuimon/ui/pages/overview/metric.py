"""One entry of a panel: a row with a sparkline, a card with a chart, or a folded group."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.analysis import humanize
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.curves.value_range import Range
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report import phrases
from tuimon.schema import TRAIN_AVG
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, as_many_as_fit, block, fit, gap, shorten, spread, width_of
from tuimon.ui.drawing.palette import ACCENT, FAINT, MUTED, PLAIN, ink
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.drawing.sparkline import Spark, sparkline
from tuimon.ui.pages.overview.charts import Charts
from tuimon.ui.pages.overview.figures import current, note, value_and_trend
from tuimon.ui.pages.overview.panels import MetricEntry, Panel, begins_folded
from tuimon.ui.parts import curves
from tuimon.ui.state.session import ViewerSession

_VALUE_WIDTH = 11
_AVERAGE_WIDTH = 9
_NOTE_WIDTH = 12
_NARROWEST_SPARKLINE = 12
_AVERAGE = ink(palette.of_split(TRAIN_AVG))


class Painter:
    """For one drawing of the screen, in which all rows line up."""

    def __init__(
        self,
        session: ViewerSession,
        charts: Charts,
        in_view: Sequence[MetricEntry],
        selected: MetricEntry,
        row_width: int | None,
    ) -> None:
        """With no `row_width`, it paints cards."""
        self._run = run = session.run
        self._prefs = session.prefs
        self._charts = charts
        self._compared = session.compared
        self._selected = selected
        self._ahead = superseded_ahead(run)
        logged = [*run.series.values(), *self._ahead.values()]
        self._steps = _steps_spanned(logged)
        # In a sparkline each point fills the columns that lead up to it, so the first needs some too.
        first, last = self._steps
        points = max(map(len, logged), default=1)
        self._with_first_span = first - (last - first) / max(points - 1, 1) * 0.95, last
        self._cards = row_width is None
        metrics, width = [entry for entry in in_view if not entry.members], row_width or 0
        self._notes = {
            one: note(series, run) if (series := run.series.get(one.key)) else [] for one in metrics
        }
        longest = max((Span(entry.label).width for entry in metrics), default=0)
        self._label_width = min(max(longest, len(" last")), max(width * 2 // 5, width - 62, 4)) + 1
        spare = width - self._label_width - _VALUE_WIDTH - 2 - _NARROWEST_SPARKLINE
        self._note_width = max([_NOTE_WIDTH, *map(width_of, self._notes.values())]) + 2
        self._note_width *= spare >= self._note_width
        averaged = any(entry.average for entry in metrics) and spare - self._note_width >= _AVERAGE_WIDTH
        self._average_width = _AVERAGE_WIDTH * averaged

    def title(self, panel: Panel) -> Line:
        """With train_avg over its column."""
        if panel.split is None:
            return [Span("pinned", ink(palette.MAGENTA, bold=True))]
        title = [Span(panel.split, ink(palette.of_split(panel.split), bold=True))]
        if any(entry.average for entry in panel.entries) and (self._average_width or self._cards):
            rule = 1 if self._cards else self._label_width + _VALUE_WIDTH - len(panel.split) - 3
            title += [Span(f" {'─' * rule} ", FAINT), Span(TRAIN_AVG, _AVERAGE)] * (not self._compared)
        return title

    def smoothing_of(self, entries: Sequence[MetricEntry]) -> str:
        """Words for what the values in a panel are."""
        of = [self._smoothing(series) for entry in entries if (series := self._run.series.get(entry.key))]
        return str(self._prefs.smoothing) if any(one != RAW for one in of) else "last value" * bool(of)

    def paint(self, entry: MetricEntry, width: int, height: int) -> list[Line]:
        draw = self._folded if entry.members else self._card if self._cards else self._row
        return block(draw(entry, width, height), width, height)

    def _row(self, entry: MetricEntry, width: int, height: int) -> list[Line]:
        series, figures_width = self._run.series.get(entry.key), self._label_width + _VALUE_WIDTH
        first = [
            *fit(self._label(entry, self._label_width), self._label_width),
            *fit(self._value(series), _VALUE_WIDTH, right=True),
            *fit(self._average(entry), self._average_width, right=True),
        ]
        smoothing = self._smoothing(series) if series else RAW
        last = [Span("  last", FAINT), Span(humanize.number(series.value[-1]), MUTED)] if series else []
        second = spread(last[:1], last[1:], figures_width - 2) if smoothing != RAW else []
        left_width = figures_width + self._average_width + 2
        spark = Spark(
            _own_range(series) or self._with_first_span,
            width - left_width - self._note_width,
            height,
            smoothing,
            palette.of_metric(entry.split, entry.place),
            self._prefs.log,
            self._ahead.get(entry.key),
        )
        look = self._run.id, spark._replace(steps=(0, 0))
        chart = self._charts.get(entry.key, look, (series, spark.steps), lambda: sparkline(series, spark))
        lefts = block([first, second], left_width, height)
        rights = block([[gap(2), *self._notes[entry]]], self._note_width, height)
        return [[*left, *middle, *right] for left, middle, right in zip(lefts, chart, rights, strict=True)]

    def _card(self, entry: MetricEntry, width: int, height: int) -> list[Line]:
        run, smoothing = self._run, self._prefs.smoothing
        title = [*self._label(entry, max(width // 2, width - 30)), gap(2)]
        if self._compared:
            drawn = curves.of_runs(self._compared, entry.key, "step", smoothing)
            values = (
                [Span(f"{one.letter} {humanize.number(current(one.series, one.smoothing))}", ink(one.colour))]
                for one in drawn
            )
            title += as_many_as_fit(values, width - width_of(title), gap(2))
            window = curves.extent(drawn)
        else:
            series = run.series.get(entry.key)
            colour = palette.of_metric(entry.split, entry.place)
            drawn = (
                [Curve(series.by_step, series.by_step.step, self._smoothing(series), colour)]
                if series
                else []
            )
            if entry.key in self._ahead:
                drawn += curves.of_earlier_attempts(run, entry.key, "step", smoothing)
            title += [*self._value(series), gap(2), *self._average(entry)]
            title = spread(title, self._notes[entry], width)
            window = _own_range(series) or self._steps
        look = Look(window, log=self._prefs.log, outliers=self._prefs.outliers, least_for_x_axis=9)
        styles = [(curve.colour, curve.letter, curve.smoothing) for curve in drawn]
        chart = self._charts.get(
            entry.key,
            (run.id, width, height, look.log, look.outliers, styles),
            (window, [curve.series for curve in drawn]),
            lambda: plot(drawn, look, (), width, height - 1).lines,
        )
        return [title, *chart]

    def _folded(self, entry: MetricEntry, width: int, height: int) -> list[Line]:
        """With as many of its values as fit."""
        timings = begins_folded(entry.group)
        label = "▸" if timings else f"▸ {entry.label} ({len(entry.members):,})"
        start = [*self._label(entry._replace(label=label), width // 2), gap(1 if timings else 2)]
        values = (
            [Span(f"{member.name.removeprefix(entry.name)} ", MUTED), Span(self._spelled(series, timings))]
            for member in entry.members
            if (series := self._run.series.get(member.key))
        )
        return [[*start, *as_many_as_fit(values, width - width_of(start), gap(3))]]

    def _spelled(self, series: Series, among_timings: bool) -> str:
        spell = humanize.interval if among_timings and series.name.endswith("_time") else humanize.number
        return spell(current(series, self._smoothing(series)))

    def _smoothing(self, series: Series) -> Smoothing:
        return curves.smoothing_for(series, self._run, self._prefs.smoothing)

    def _label(self, entry: MetricEntry, width: int) -> Line:
        selected = entry.key == self._selected.key
        return [
            Span("▌" if selected else " ", ACCENT),
            Span(shorten(entry.label, width - 1), ACCENT if selected else PLAIN),
        ]

    def _value(self, series: Series | None) -> Line:
        return value_and_trend(series, self._smoothing(series)) if series else [Span("–  ", MUTED)]

    def _average(self, entry: MetricEntry) -> Line:
        series = self._run.series.get(f"{TRAIN_AVG}/{entry.name}") if entry.average else None
        return [Span(humanize.number(series.value[-1]), _AVERAGE)] if series else []


def superseded_ahead(run: Run) -> dict[str, Series]:
    """What the attempt that got furthest logged, while the newest has not caught up with it."""
    reach = phrases.earlier_reach(run)
    return {
        key: one for at in run.attempts if reach and at.number == reach[0] for key, one in at.series.items()
    }


def _own_range(series: Series | None) -> Range | None:
    steps = series.by_step.step if series and series.own_steps else None
    return None if steps is None else (float(steps[0]), float(steps[-1]))


def _steps_spanned(logged: Sequence[Series]) -> Range:
    """One range for all metrics, so that a column is the same steps in each."""
    steps = [series.by_step.step for series in logged if not series.own_steps]
    return float(min((one[0] for one in steps), default=0)), float(max((one[-1] for one in steps), default=0))
