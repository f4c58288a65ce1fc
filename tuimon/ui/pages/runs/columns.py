"""What the table of runs can say of a run, and how each column sorts."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from tuimon.analysis import humanize
from tuimon.analysis.metrics import figures
from tuimon.analysis.metrics.configs import spell
from tuimon.analysis.metrics.metric_names import direction
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.report import phrases
from tuimon.text import in_natural_order
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, shorten
from tuimon.ui.drawing.palette import BAD, BOLD, MUTED, PLAIN, ink
from tuimon.ui.drawing.shapes import bar
from tuimon.ui.drawing.sparkline import Spark, sparkline
from tuimon.ui.parts import curves
from tuimon.ui.parts.header import bar_tones, state_badge
from tuimon.ui.parts.notices import alert_style
from tuimon.ui.state.session import ViewerSession

_WORST_FIRST = (State.FAILED, State.DEAD, State.STALLED, State.DISCONNECTED, State.RUNNING, State.STOPPED)
_MISSING = [Span("–", MUTED)]


class RunColumn(NamedTuple):
    """One thing that the table says of each run."""

    id: str
    title: str
    cell: Callable[[Run], Line]
    order: Callable[[Run], Any] | None = None  # what it gives for a run is None, or comparable
    right: bool = False


class RunColumns:
    """Makes the columns for a table of some width."""

    def __init__(self, session: ViewerSession, width: int) -> None:
        self._session = session
        self._assess = session.assessment
        self._width = width

    def name(self) -> RunColumn:
        return RunColumn("run", "  run", self._name, lambda run: in_natural_order(run.name))

    def state(self) -> RunColumn:
        return RunColumn("state", "state", self._state, self._gravity)

    def progress(self) -> RunColumn:
        def order(run: Run) -> tuple[float, int]:
            return phrases.share_done(run) or 0, run.step or 0

        return RunColumn("progress", "progress", self._progress, order)

    def eta(self) -> RunColumn:
        def seconds(run: Run) -> float | None:
            eta = self._assess(run).eta
            return eta.seconds if eta else None

        def cell(run: Run) -> Line:
            return [] if (left := seconds(run)) is None else [Span(humanize.duration(left))]

        return RunColumn("eta", "ETA", cell, seconds, right=True)

    def alerts(self) -> RunColumn:
        def cell(run: Run) -> Line:
            kinds = {alert.kind: alert for alert in self._assess(run).alerts}
            first = next(iter(kinds.values()), None)
            more = f" +{len(kinds) - 1}" if len(kinds) > 1 else ""
            return [Span(f"{first.kind}{more}", alert_style(first))] if first else []

        return RunColumn("alerts", "alerts", cell, lambda run: -len(self._assess(run).alerts))

    def metric(self, key: str) -> RunColumn:
        sign = -1 if direction(key) == "max" else 1

        def order(run: Run) -> float | None:
            value = self._value(key, run)
            return sign * value if value is not None and math.isfinite(value) else None

        def cell(run: Run) -> Line:
            if (value := self._value(key, run)) is None:
                return _MISSING
            return [Span(humanize.number(value), BOLD if math.isfinite(value) else BAD)]

        return RunColumn(f"metric {key}", shorten(key, 20), cell, order, right=True)

    def history(self, key: str) -> RunColumn:
        return RunColumn("history", "", partial(self._sparkline, key))

    def setting(self, key: str, configs: Mapping[str, Mapping[str, Any]]) -> RunColumn:
        def order(run: Run) -> tuple[float, list[Any]] | None:
            value = configs[run.id].get(key)
            if isinstance(value, int | float) and abs(value) < 1e300:
                return value, []
            return None if value is None else (math.inf, in_natural_order(spell(value)))

        def cell(run: Run) -> Line:
            config = configs[run.id]
            return [Span(shorten(spell(config[key]), 18), ink(palette.TEAL))] if key in config else _MISSING

        return RunColumn(f"config {key}", shorten(key, 16), cell, order, right=True)

    def _gravity(self, run: Run) -> int:
        return (*_WORST_FIRST, State.QUEUED, State.FINISHED, State.UNKNOWN).index(self._assess(run).state)

    def _name(self, run: Run) -> Line:
        slot = self._session.prefs.picked.get(run.id)
        name = shorten(run.name, max(self._width // 4, 8))
        if slot is None:
            return [gap(2), Span(name, BOLD if run.id == self._session.focus else PLAIN)]
        letter, colour = palette.of_run(slot)
        return [Span(f"{letter} {name}", ink(colour, bold=True))]

    def _state(self, run: Run) -> Line:
        if run.id not in self._session.frame.assessments or (run.loaded < 1 and not run.series):
            return [Span("○ loading", MUTED)]
        return state_badge(self._assess(run).state)

    def _progress(self, run: Run) -> Line:
        share = phrases.share_done(run)
        if share is None:
            return [Span("" if run.step is None else phrases.steps(run), MUTED)]
        size = min(max((self._width - 50) // 6, 4), 24)
        return [*bar(share, size, *bar_tones(self._assess(run).state)), Span(phrases.percent(share).rjust(5))]

    def _value(self, key: str, run: Run) -> float | None:
        series = run.series.get(key)
        if series is None:
            return None
        if self._session.prefs.best and direction(series.name):
            return best.value if (best := figures.best(series)) else None
        return phrases.current(series, run)

    def _sparkline(self, key: str, run: Run) -> Line:
        series = run.series.get(key)
        if series is None:
            return []
        steps = series.by_step.step
        smoothing = curves.smoothing_for(series, run, self._session.prefs.smoothing)
        width, colour = min(max((self._width - 48) // 4, 6), 36), palette.of_split(series.split)
        return sparkline(series, Spark((steps[0], steps[-1]), width, 1, smoothing, colour))[0]
