"""A chart with a cursor, zoom and marks."""

from collections.abc import Sequence

from tuimon.analysis.curves.axes import X_AXES, XAxis
from tuimon.analysis.curves.smoothing import RAW
from tuimon.ui.drawing.line import Action, Line, Span, as_many_as_fit, gap, join, shorten
from tuimon.ui.drawing.palette import MUTED, PLAIN
from tuimon.ui.drawing.plot import Look, Plot, plot
from tuimon.ui.drawing.plot_area import Curve, Mark
from tuimon.ui.page import INSIDE, Page
from tuimon.ui.pages.chart.annotations import Annotation, annotations, x_of_step
from tuimon.ui.pages.chart.readout import readout
from tuimon.ui.pages.chart.viewport import Viewport, nearest_row
from tuimon.ui.parts import curves
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import SMOOTHING, bindings, either_way, key
from tuimon.ui.widgets.page_screen import PageScreen

Metric = tuple[str, str]  # a split and a name

_LEAST_FOR_ANNOTATIONS = 9  # rows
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
        self._go_to_step(step)

    def update(self) -> None:
        """A log with no epochs or no clock is drawn by step."""
        viewport, found = self.viewport, self._curves(self.session.prefs.axis)
        axis = self.session.prefs.axis if found else "step"
        if axis != self._axis:
            viewport.reset()
        self._axis, viewport.curves, self.step = axis, found or self._curves("step"), None
        if (cursor := viewport.cursor) is not None and viewport.curves:
            curve = min(viewport.curves, key=lambda curve: abs(curve.x[nearest_row(curve, cursor)] - cursor))
            self.step = float(curve.series.step[nearest_row(curve, cursor)])

    def draw(self) -> list[Line]:
        title = shorten("/".join(self._metric), max(self.width - 52, self.width // 3))
        if not self.viewport.curves:
            return self.framed("this run has no such points", title=title)
        drawn, below = self._plot()
        return self.framed([*drawn.lines, *below], self._settings(drawn), title)

    def wheel(self, by: int, x: int) -> None:
        self.viewport.zoom(-by, self._x_under(x))

    def click(self, x: int) -> None:
        self.viewport.point_at(self._x_under(x))

    def move(self, by: int) -> None:
        self._metric = self._others[(self._others.index(self._metric) + by) % len(self._others)]

    def move_cursor(self, by: int) -> None:
        self._measure()
        self.viewport.step(by)

    def next_annotation(self, by: int) -> None:
        places, cursor = sorted({note.mark.x for note in self._annotations()})[::by], self.viewport.cursor
        ahead = [x for x in places if cursor is None or (x - cursor) * by > 0]
        if places:
            self.viewport.go_to((ahead or places)[0])

    def next_axis(self) -> None:
        session, later = self.session, X_AXES[X_AXES.index(self._axis) + 1 :]
        usable = (axis for axis in later if axis != "epoch" or not session.run.steps_are_epochs)
        session.prefs.axis = next((axis for axis in usable if self._curves(axis)), "step")
        if session.prefs.axis == self._axis:
            session.message = "this log has neither epochs nor a clock"
        self._go_to_step(self.step)

    def toggle_alone(self) -> None:
        self.session.prefs.alone = not self.session.prefs.alone

    def toggle_outliers(self) -> None:
        self.session.prefs.outliers = not self.session.prefs.outliers

    def _go_to_step(self, step: float | None) -> None:
        self.update()
        if step is not None and self.viewport.curves:
            self.viewport.go_to(x_of_step(self.viewport.curves[0], step))

    def _measure(self) -> int:
        """Tell the viewport how wide the plot is, which depends on its labels, and give its left edge."""
        drawn = self._plot()[0] if self.viewport.curves else None
        self.viewport.cells = drawn.width if drawn else 1
        return INSIDE[0] + (drawn.left if drawn else 0)

    def _x_under(self, column: int) -> float:
        return self.viewport.x_at(column - self._measure() + 0.5)

    def _curves(self, axis: XAxis) -> list[Curve]:
        prefs = self.session.prefs
        if compared := self.session.compared:
            return curves.of_runs(compared, "/".join(self._metric), axis, prefs.smoothing)
        return curves.of_splits(self.session.run, *self._metric, axis, prefs.smoothing, alone=prefs.alone)

    def _annotations(self) -> list[Annotation]:
        run = self.session.run
        return annotations(run, self.session.assessment(run).alerts, self.viewport.curves)

    def _plot(self) -> tuple[Plot, list[Line]]:
        """And the lines below it."""
        viewport, prefs, notes = self.viewport, self.session.prefs, self._annotations()
        below = readout(viewport.curves, viewport.cursor, self.inner, self.room // 4)
        if notes and self.room >= _LEAST_FOR_ANNOTATIONS:
            below.append(self._annotation_line(notes))
        look = Look(viewport.window, self._axis, prefs.log, prefs.outliers)
        return plot(viewport.curves, look, self._marks(notes), self.inner, self.room - len(below)), below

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
        told = here[::-1] or sorted(notes, key=lambda note: note.mark.value is None)
        style = PLAIN if here else MUTED
        parts = [[Span(f"{mark.glyph} ", mark.style), Span(text, style)] for mark, text in told]
        return as_many_as_fit(parts, self.inner, gap(3)) or parts[0]

    def _settings(self, drawn: Plot) -> Line:
        prefs, viewport = self.session.prefs, self.viewport
        smoothed = any(curve.smoothing != RAW for curve in viewport.curves)
        scale = "log" if drawn.log else "nothing above 0 for log" if prefs.log else "linear"
        axis = "epoch" if self.session.run.steps_are_epochs and self._axis == "step" else self._axis
        parts: list[tuple[str, Action]] = [
            ("▲▼ off scale" if drawn.off_scale else "", self.toggle_outliers),
            ("one split" if prefs.alone else "", self.toggle_alone),
            ("zoomed" if viewport.span else "", viewport.toggle_recent),
            (str(prefs.smoothing if smoothed else RAW), prefs.next_smoothing),
            (scale, prefs.toggle_log),
            (axis, self.next_axis),
        ]
        return join([Span(text, MUTED, action)] for text, action in parts if text)


class ChartScreen(PageScreen):
    PAGE = Chart
    BINDINGS = bindings(
        "chart",
        either_way("left", "right", "move_cursor", "move the cursor left/right", "← →", "cursor"),
        either_way("-,_", "+,=", "viewport.zoom", "zoom out/in; also the wheel", "- +", "zoom"),
        either_way(*_PAN_KEYS, "viewport.pan", "pan left/right", ", ."),
        either_way("home", "end", "viewport.go_to_end", "go to the first/last point", ""),
        either_way("N", "n", "next_annotation", "previous/next mark", "N n", "mark"),
        SMOOTHING,
        key("l", "session.prefs.toggle_log", "log scale", "log"),
        key("x", "next_axis", "x axis: step, epoch, time", "axis"),
        key("w", "viewport.toggle_recent", "recent or whole history", "recent"),
        key("v", "toggle_alone", "with or without other splits", "splits"),
        key("o", "toggle_outliers", "scale to the outliers"),
        key("0", "viewport.reset", "reset zoom and cursor"),
        either_way("up,k", "down,j", "move", "previous/next metric", "↑ ↓"),
    )
