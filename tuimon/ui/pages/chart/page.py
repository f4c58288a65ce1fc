"""A chart with a cursor, zoom and marks."""

from collections.abc import Sequence
from functools import partial

from tuimon.analysis.curves.axes import X_AXES, XAxis, usable_axes
from tuimon.analysis.memo import Memo
from tuimon.report.wording.phrases import step_unit
from tuimon.ui.drawing.line import Action, Line, Span, as_many_as_fit, gap, shorten
from tuimon.ui.drawing.palette import MUTED, PLAIN
from tuimon.ui.drawing.plot import Look, Plot, plot
from tuimon.ui.drawing.plot_area import Curve, Mark
from tuimon.ui.page import INSIDE, Page
from tuimon.ui.pages.chart.annotations import Annotation, annotations, overlay_annotations, x_of_step
from tuimon.ui.pages.chart.readout import ranked_readout, readout
from tuimon.ui.pages.chart.viewport import Viewport, nearest_row
from tuimon.ui.parts.charts import curves
from tuimon.ui.parts.charts.compared_curves import of_compared
from tuimon.ui.parts.charts.overlay import best_of_all, level_point, readings
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import FIGURE, SMOOTHING, bindings, either_way, flag, key
from tuimon.ui.widgets.page_screen import PageScreen

Metric = tuple[str, str]  # a split and a name

_LEAST_FOR_ANNOTATIONS = 9  # rows
_NOTHING_TO_COMPARE = "pick the runs to compare in the table of runs first"
_PAN_KEYS = "comma,shift+left,pageup", ".,shift+right,pagedown"


class Chart(Page):
    """One metric's curves, the part of them in view, and the cursor."""

    name = "chart"

    def __init__(
        self,
        session: ViewerSession,
        opener: Page,
        metric: Metric,
        step: float | None = None,
        others: Sequence[Metric] = (),
    ) -> None:
        """`others` are those that up and down go through; `step` is where the cursor begins."""
        super().__init__(session)
        self.viewport = Viewport()
        self._metric, self._others = metric, others or [metric]
        self._axis: XAxis = "step"
        self._log_x = False
        self._memo = Memo()
        self._go_to_step(step)

    def update(self) -> None:
        """Take the newest curves. A log that lacks the chosen axis is drawn by step."""
        viewport, prefs = self.viewport, self.session.prefs
        found = self._curves(prefs.axis)
        axis, found = prefs.axis if found else "step", found or self._curves("step")
        if (axis, prefs.log_x) != (self._axis, self._log_x):
            viewport.reset()
        self._axis, self._log_x, self.step = axis, prefs.log_x, None
        viewport.curves = curves.on_log_axis(found, axis, self._memo) if prefs.log_x else found
        if (cursor := viewport.cursor) is not None and viewport.curves:
            curve = min(viewport.curves, key=lambda curve: abs(curve.x[nearest_row(curve, cursor)] - cursor))
            self.step = float(curve.series.step[nearest_row(curve, cursor)])

    def draw(self) -> list[Line]:
        title = self._title()
        if not self.viewport.curves:
            return self.framed("this run has no such points", title=title)
        drawn, below = self._plot()
        return self.framed([*drawn.lines, *below], self._settings(drawn), title)

    def hints(self) -> dict[str, str]:
        has_output = self.viewport.cursor is not None and self.session.run.outputs
        unsuited = ["N", "v"] if self.session.compared else ["G", "B"]
        return dict.fromkeys(unsuited, "") | ({"u": "output"} if has_output else {})

    def wheel(self, by: int, x: int) -> None:
        self.viewport.zoom(-by, self._x_under(x))

    def click(self, x: int) -> None:
        self.viewport.point_at(self._x_under(x))

    def move(self, by: int) -> None:
        self._metric = self._others[(self._others.index(self._metric) + by) % len(self._others)]
        self._memo = Memo()

    def move_cursor(self, by: int) -> None:
        self._measure()
        self.viewport.step(by)

    def next_annotation(self, by: int) -> None:
        places, cursor = sorted({note.mark.x for note in self._annotations()})[::by], self.viewport.cursor
        ahead = [x for x in places if cursor is None or (x - cursor) * by > 0]
        if places:
            self.viewport.go_to((ahead or places)[0])

    def next_axis(self) -> None:
        session = self.session
        axes = [axis for axis in usable_axes(session.run) if axis != "/".join(self._metric)]
        later = axes[axes.index(self._axis) + 1 :] if self._axis in axes else ()
        session.prefs.axis = next((axis for axis in later if self._curves(axis)), "step")
        if session.prefs.axis == self._axis:
            session.message = "this log has no epochs, no clock and no metric that rises"
        self._go_to_step(self.step)

    def toggle_log_x(self) -> None:
        self.session.prefs.log_x = not self._log_x
        self._go_to_step(self.step)

    def save_figure(self, kind: str = "png") -> None:
        from tuimon.ui.pages.chart.figure import save_chart

        if self.viewport.curves:
            save_chart(self.session, self.viewport.curves, self._look(), self._plot()[0], kind)

    def toggle_seeds(self) -> None:
        if self.session.compared:
            self.session.prefs.toggle_seeds()
        else:
            self.session.message = _NOTHING_TO_COMPARE

    def next_baseline(self) -> None:
        """Each run or group on the chart in turn, and then none."""
        session, baseline = self.session, self.session.baseline
        firsts = [group.runs[0] for group in session.groups([pick.run for pick in session.compared])]
        passed = next((place for place, run in enumerate(firsts, 1) if baseline and run in baseline.runs), 0)
        if firsts:
            session.prefs.baseline = next((run.id for run in firsts[passed:]), "")
        else:
            session.message = _NOTHING_TO_COMPARE

    def _go_to_step(self, step: float | None) -> None:
        self.update()
        if step is not None and self.viewport.curves:
            self.viewport.go_to(x_of_step(self.viewport.curves[0], step))

    def _measure(self) -> int:
        """Tell the viewport how wide the plot is, which depends on its labels, and give its left edge."""
        drawn = self._plot()[0] if self.viewport.curves else None
        self.viewport.cells = drawn.area.width if drawn else 1
        return INSIDE[0] + (drawn.left if drawn else 0)

    def _x_under(self, column: int) -> float:
        return self.viewport.x_at(column - self._measure() + 0.5)

    def _curves(self, axis: XAxis) -> list[Curve]:
        if compared := self.session.compared:
            return of_compared(self.session, compared, "/".join(self._metric), axis, self._memo)
        return curves.of_splits(self.session, *self._metric, axis)

    def _annotations(self) -> list[Annotation]:
        run, annotate = self.session.run, overlay_annotations if self.session.compared else annotations
        return annotate(run, self.session.assessment(run).alerts, self.viewport.curves)

    def _look(self) -> Look:
        prefs = self.session.prefs
        return Look(self.viewport.window, self._axis, prefs.log, prefs.outliers, log_x=self._log_x)

    def _plot(self) -> tuple[Plot, list[Line]]:
        """The chart, and the lines below it."""
        notes, below = self._annotations(), self._readout()
        if notes and self.room >= _LEAST_FOR_ANNOTATIONS:
            below.append(self._annotation_line(notes))
        marks, height = self._marks(notes), self.room - len(below)
        return plot(self.viewport.curves, self._look(), marks, self.inner, height, self._memo), below

    def _readout(self) -> list[Line]:
        """With no cursor, runs are ranked at the furthest point that all of them have reached."""
        drawn, cursor, most = self.viewport.curves, self.viewport.cursor, self.room // 4
        if not self.session.compared:
            return readout(drawn, cursor, self.inner, most)
        point = level_point(drawn, log_x=self._log_x) if cursor is None else cursor
        best = best_of_all(drawn)
        return ranked_readout(readings(drawn, point), best[0] if best else None, self.inner, most)

    def _marks(self, notes: list[Annotation]) -> list[Mark]:
        marks, cursor = [note.mark for note in notes], self.viewport.cursor
        if cursor is None:
            return marks
        rows = ((curve, nearest_row(curve, cursor)) for curve in self.viewport.curves)
        values = [curve.series.value[row] for curve, row in rows if curve.x[row] == cursor]
        dot = [Mark(cursor, "●", PLAIN, value) for value in values[:1]]
        return [Mark(cursor, "┴", PLAIN, ruled=True), *marks, *dot]

    def _annotation_line(self, notes: list[Annotation]) -> Line:
        """Those at the cursor, or else the best point and the rest."""
        here = [note for note in notes if note.mark.x == self.viewport.cursor]
        rest = [note for note in notes if not note.is_routine] or notes[-1:]
        told = here[::-1] or sorted(rest, key=lambda note: note.mark.value is None)
        style = PLAIN if here else MUTED
        parts = [[Span(f"{mark.glyph} ", mark.style), Span(text, style)] for mark, text, _ in told]
        return as_many_as_fit(parts, self.inner, gap(3)) or parts[0]

    def _title(self) -> str:
        key, baseline = "/".join(self._metric), self.session.baseline
        if baseline and any(curve.is_difference for curve in self.viewport.curves):
            key += f" minus {baseline.name}"
        return shorten(key, max(self.width - 52, self.width // 2 - 4))

    def _settings(self, drawn: Plot) -> Line:
        prefs, viewport = self.session.prefs, self.viewport
        scale = "log" if drawn.area.log else "nothing above 0 for log" if prefs.log else "linear"
        if any(curve.is_difference for curve in viewport.curves):
            scale = "linear"
        axis = step_unit(self.session.run) if self._axis == "step" else self._axis
        axis = axis if axis in X_AXES else shorten(axis.partition("/")[2] or axis, 20)
        outliers = "all values" if prefs.outliers else "▲▼ off scale" if drawn.area.off_scale else ""
        parts: list[tuple[str, Action]] = [
            (outliers, partial(prefs.flip, "outliers")),
            ("one split" if prefs.alone else "", partial(prefs.flip, "alone")),
            ("zoomed" if viewport.span else "", viewport.toggle_recent),
            (str(curves.strongest_smoothing(viewport.curves)), prefs.next_smoothing),
            (scale, partial(prefs.flip, "log")),
            (f"log {axis}" if self._log_x else axis, self.next_axis),
        ]
        said = [[Span(text, MUTED, action)] for text, action in parts if text]
        return as_many_as_fit(said[::-1], self.width - Span(self._title()).width - 8)[::-1]


class ChartScreen(PageScreen):
    PAGE = Chart
    BINDINGS = bindings(
        "chart",
        either_way("left", "right", "move_cursor", "move the cursor left/right", "← →", "cursor"),
        either_way("-,_", "+,=", "viewport.zoom", "zoom out/in; also the wheel", "- +", "zoom"),
        either_way(*_PAN_KEYS, "viewport.pan", "pan left/right", ", ."),
        either_way("home", "end", "viewport.go_to_end", "go to the first/last point", ""),
        flag("o", "outliers", "scale to opening and outliers", "all"),
        FIGURE,
        either_way("N", "n", "next_annotation", "previous/next mark", "N n", "mark"),
        key("x", "next_axis", "x axis: step, time, tokens…", "axis"),
        key("G", "toggle_seeds", "group seeds: mean and spread", "seeds"),
        key("B", "next_baseline", "next run as the baseline", "baseline"),
        SMOOTHING,
        flag("l", "log", "log scale", "log"),
        key("X", "toggle_log_x", "logarithmic x axis"),
        key("w", "viewport.toggle_recent", "recent or whole history", "recent"),
        flag("v", "alone", "with or without other splits", "splits"),
        key("0", "viewport.reset", "reset zoom and cursor"),
        either_way("up,k", "down,j", "move", "previous/next metric", "↑ ↓"),
    )
