"""One entry of a panel: a row with a sparkline, a card with a chart, or a folded group."""

import math
from collections.abc import Sequence

from tuimon.analysis import humanize
from tuimon.analysis.curves.current_value import current_value, timely
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.memo import memo_of
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.importance import Importance
from tuimon.model.series import Series
from tuimon.report.wording import phrases
from tuimon.schema import TRAIN_AVG
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import (
    Line,
    Span,
    as_many_as_fit,
    block,
    fit,
    gap,
    join,
    shorten,
    spread,
    width_of,
)
from tuimon.ui.drawing.palette import ACCENT, BAD, BOLD, FAINT, GOOD, MUTED, WARNING, ink
from tuimon.ui.pages.overview.charts import Charts
from tuimon.ui.pages.overview.panels import TIMINGS, MetricEntry, Panel, begins_folded
from tuimon.ui.parts.charts import curves
from tuimon.ui.state.session import ViewerSession

_VALUE_WIDTH = 11
_AVERAGE_WIDTH = 9
_NOTE_WIDTH = 12
_NARROWEST_SPARKLINE = 12
_AVERAGE = ink(palette.of_split(TRAIN_AVG))


class Painter:
    """Draws the entries in view so that their rows, which are `width` wide, line up."""

    def __init__(
        self, charts: Charts, session: ViewerSession, in_view: Sequence[MetricEntry], width: int
    ) -> None:
        self._run = run = session.run
        self._prefs, self._compared, self._charts = session.prefs, session.compared, charts
        self._alerts = curves.nonfinite_alerts(session, run)
        metrics = [entry for entry in in_view if not entry.members and not entry.card]
        self._notes = {entry: self._note(entry) for entry in metrics}
        longest = max((Span(entry.label).width for entry in metrics), default=0)
        self._label_width = min(max(longest, len(" last")), max(width * 2 // 5, width - 62, 4)) + 1
        spare = width - self._label_width - _VALUE_WIDTH - 2 - _NARROWEST_SPARKLINE
        note_width = max([_NOTE_WIDTH, *map(width_of, self._notes.values())]) + 2
        self._note_width = note_width if spare >= note_width else 0
        averaged = any(entry.average for entry in metrics) and spare - self._note_width >= _AVERAGE_WIDTH
        self._average_width = _AVERAGE_WIDTH if averaged else 0

    def title(self, panel: Panel) -> Line:
        """The panel's splits, with train_avg over its column."""
        if panel.split is None:
            return [Span("pinned", ink(palette.MAGENTA, bold=True))]
        splits = dict.fromkeys([panel.split, *(split for entry in panel.entries for split in entry.partners)])
        title = join([Span(split, ink(palette.of_split(split), bold=True))] for split in splits)
        if self._average_width and any(entry.average for entry in panel.entries):
            rule = 1 if panel.entries[0].card else self._label_width + _VALUE_WIDTH - len(panel.split) - 3
            title += [Span(f" {'─' * rule} ", FAINT), Span(TRAIN_AVG, _AVERAGE)]
        return title

    def smoothing_of(self, entries: Sequence[MetricEntry]) -> str:
        """Words for what the values in a panel are."""
        logged = filter(None, (self._run.series.get(entry.key) for entry in entries))
        kinds = [timely(self._smoothing(series), series) for series in logged]
        return next((str(kind) for kind in kinds if kind != RAW), "last value" if kinds else "")

    def paint(self, entry: MetricEntry, selected: bool, width: int, height: int) -> list[Line]:
        draw = self._folded if entry.members else self._card if entry.card else self._row
        return block(draw(entry, selected, width, height), width, height)

    def _row(self, entry: MetricEntry, selected: bool, width: int, height: int) -> list[Line]:
        series, figures_width = self._run.series.get(entry.key), self._label_width + _VALUE_WIDTH
        first = [
            *fit(_label(entry.label, selected, self._label_width), self._label_width),
            *fit(self._value(series), _VALUE_WIDTH, right=True),
            *fit(self._average(entry), self._average_width, right=True),
        ]
        smoothed = series and self._smoothing(series) != RAW
        last = [Span(humanize.number(series.value[-1]), MUTED)] if series else []
        second = spread([Span("  last", FAINT)], last, figures_width - 2) if smoothed else []
        left_width = figures_width + self._average_width + 2
        chart = self._charts.sparkline(entry, width - left_width - self._note_width, height)
        lefts = block([first, second], left_width, height)
        rights = block([[gap(2), *self._notes[entry]]], self._note_width, height)
        return [[*left, *middle, *right] for left, middle, right in zip(lefts, chart, rights, strict=True)]

    def _card(self, entry: MetricEntry, selected: bool, width: int, height: int) -> list[Line]:
        name = [
            *_label(entry.label, selected, max(width // 2, width - (30 if self._compared else 14))),
            gap(2),
        ]
        if self._compared:
            heading = [[*name, *as_many_as_fit(self._standings(entry), width - width_of(name), gap(2))]]
        else:
            values, note = self._values(entry), self._note(entry)
            room = width - width_of([*name, *note]) - 1
            heading = [spread([*name, *(as_many_as_fit(values, room, gap(2)) or values[0])], note, width)]
            if entry.partners and width_of(join(values[: len(entry.keys)], gap(2))) > room:
                heading = [spread(name, note, width), [gap(1), *as_many_as_fit(values, width - 1, gap(1))]]
        return [*heading, *self._charts.plot(entry, width, height - len(heading))]

    def _values(self, entry: MetricEntry) -> list[Line]:
        """Those of a card: one for each split or else the last point, and the mean of the last pass."""
        values = [self._value(self._run.series.get(key)) for key in entry.keys]
        if entry.partners:
            names = [
                Span(f"{split} ", ink(palette.of_split(split))) for split in (entry.split, *entry.partners)
            ]
            values = [[name, *value] for name, value in zip(names, values, strict=True)]
        elif (series := self._run.series.get(entry.key)) and self._smoothing(series) != RAW:
            values.append([Span("last ", FAINT), Span(humanize.number(series.value[-1]), MUTED)])
        average = self._average(entry)
        return [*values, average and [Span("avg ", _AVERAGE), *average]]

    def _standings(self, entry: MetricEntry) -> list[Line]:
        """Best first, at the furthest step that all have reached."""
        from tuimon.ui.parts.charts.overlay import level_point, readings  # a single run does without it

        drawn = self._charts.overlay(entry)
        ranked = readings(drawn, level_point(drawn, log_x=False)) if drawn else []
        return [
            [Span(f"{curve.letter} {humanize.number(value)}", ink(curve.colour, dim=not is_level))]
            for curve, row, value, is_level in ranked
            if row is not None
        ]

    def _folded(self, entry: MetricEntry, selected: bool, width: int, height: int) -> list[Line]:
        """A folded group's line, with as many of its values as fit."""
        unnamed, count = begins_folded(entry.group), len(entry.members)
        label = "▸" if unnamed else f"▸ {entry.label} ({count:,})"
        line = [*_label(label, selected, width // 2), gap(1 if unnamed else 2)]
        if entry.guest:
            line.append(Span(f"{entry.split} ", ink(palette.of_split(entry.split))))
        for place, member in enumerate(entry.members):
            name = member.label if unnamed else member.name.removeprefix(entry.name)
            part = [gap(3 if place else 0), Span(f"{name} ", MUTED), Span(self._spelled(member))]
            more = Span(f"  +{count - place:,}" if unnamed else "", FAINT)
            if width_of([*line, *part]) + (more.width if place < count - 1 else 0) > width:
                return [[*line, more]]
            line += part
        return [line]

    def _spelled(self, entry: MetricEntry) -> str:
        series = self._run.series.get(entry.key)
        if not series:
            return "–"
        value = current_value(series, self._smoothing(series))
        return humanize.interval(value) if entry.name in TIMINGS else phrases.value(series, value)

    def _note(self, entry: MetricEntry) -> Line:
        """The first NaN that is a fault, or else the best, or the highest where none is better."""
        logged = list(filter(None, map(self._run.series.get, entry.keys)))
        for series in logged:
            if self._is_faulty(series) and (bad := figures.first_nonfinite(series)):
                return [Span(phrases.point(bad, phrases.step_unit(self._run)), BAD)]
        if entry.importance == Importance.CONSTANT:
            return [Span("constant", FAINT)]
        if not logged or entry.importance == Importance.COUNTER:
            return []
        series = logged[:2][-1]  # of a shared card, the evaluation
        better = figures.direction_of(series)
        point = figures.best(series) if better else figures.highest(series)
        word = "best" if better and figures.is_sparse(series, self._run) else better or "max"
        return [Span(f"{word} {humanize.number(point.value)}", MUTED)] if point else []

    def _is_faulty(self, series: Series) -> bool:
        return curves.nan_colour(series, self._alerts) == palette.RED

    def _smoothing(self, series: Series) -> Smoothing:
        return curves.smoothing_for(series, self._run, self._prefs.smoothing)

    def _value(self, series: Series | None) -> Line:
        """The current value, with its trend."""
        if not series:
            return [Span("–  ", MUTED)]
        smoothing = self._smoothing(series)
        better = {"min": -1, "max": 1, None: 0}[figures.direction_of(series)]
        current, trend = memo_of(series).get(
            "value",
            lambda: (current_value(series, smoothing), figures.trend(series, smoothing.window)),
            smoothing,
        )
        style = BOLD if math.isfinite(series.value[-1]) else BAD + BOLD if self._is_faulty(series) else MUTED
        return [
            Span(phrases.value(series, current), style),
            Span(" " + " ▲▼"[trend], MUTED if not better else GOOD if trend == better else WARNING),
        ]

    def _average(self, entry: MetricEntry) -> Line:
        series = self._run.series.get(f"{TRAIN_AVG}/{entry.name}") if entry.average else None
        return [Span(humanize.number(series.value[-1]), _AVERAGE)] if series else []


def _label(text: str, selected: bool, width: int) -> Line:
    name = shorten(text, width - 1)
    return [Span(f"▌{name}", ACCENT) if selected else Span(f" {name}")]
