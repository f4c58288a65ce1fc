"""A chart with a cursor, zoom and marks."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.analysis.curves.axes import AXES, Axis
from tuimon.analysis.curves.smoothing import RAW
from tuimon.ui.drawing.line import Action, Line, Span, as_many_as_fit, gap, join, shorten
from tuimon.ui.drawing.palette import MUTED, PLAIN
from tuimon.ui.drawing.plot import Look, Plot, plot
from tuimon.ui.drawing.plot_area import Curve, Mark
from tuimon.ui.drawing.shapes import BOX_MARGIN, placeholder
from tuimon.ui.page import FRAME_ROWS, INSIDE, Key, Page, either_way
from tuimon.ui.pages.chart.annotations import Annotation, events, x_of_step
from tuimon.ui.pages.chart.readout import readout
from tuimon.ui.pages.chart.viewport import Viewport, nearest_row
from tuimon.ui.parts import curves
from tuimon.ui.state.session import ViewerSession
from tuimon.ui.widgets.bindings import scale_key, smoothing_keys

Metric = tuple[str, str]  # a split and a name


class Chart(Page):
    name = "chart"

    def __init__(
        self, session: ViewerSession, metric: Metric, others: Sequence[Metric] = (), step: float | None = None
    ) -> None:
        """`others` are those that up and down go through; `step` is where the cursor begins."""
        super().__init__(session)
        self._metric = metric
        self._others = others or [metric]
        self._viewport = Viewport()
        self._axis: Axis = "step"
        self._left = 0
        self._update()
        self._go_to_step(step)

    @property
    def step(self) -> float | None:
        """At the cursor."""
        viewport = self._viewport
        if viewport.cursor is None or not viewport.curves:
            return None
        cursor = viewport.cursor
        curve = min(viewport.curves, key=lambda curve: abs(curve.x[nearest_row(curve, cursor)] - cursor))
        return float(curve.series.step[nearest_row(curve, cursor)])

    def keys(self) -> list[Key]:
        viewport, prefs = self._viewport, self.session.prefs
        return [
            Key(either_way("left", "right", viewport.step), "move the cursor", "cursor", "← →"),
            Key(either_way("- _", "+ =", viewport.zoom), "zoom; also the wheel", "zoom", "- +"),
            Key(either_way(", shift+left pageup", ". shift+right pagedown", self._pan), "pan", shown=", ."),
            Key(either_way("home", "end", lambda by: viewport.go_to(curves.extent(viewport.curves)[by > 0]))),
            Key(either_way("N", "n", self._next_event), "next or previous mark", "mark", "n N"),
            *smoothing_keys(prefs),
            scale_key(prefs, "log"),
            Key({"x": self._next_axis}, "x: step, epoch, time", "axis"),
            Key({"w": viewport.toggle_recent}, "recent or whole history", "recent"),
            Key({"v": self._toggle_alone}, "with or without other splits", "splits"),
            Key({"o": self._toggle_outliers}, "scale to the outliers"),
            Key({"0": viewport.reset}, "reset zoom and cursor"),
            Key(either_way("up k", "down j", self._next_metric), "other metrics", shown="↑ ↓"),
        ]

    def wheel(self, by: int, x: int, y: int) -> None:
        self._viewport.zoom(-by, self._viewport.x_at(x - self._left + 0.5))

    def click(self, x: int, y: int) -> None:
        self._viewport.point_at(self._viewport.x_at(x - self._left + 0.5))

    def draw(self, width: int, height: int) -> list[Line]:
        session, viewport = self.session, self._viewport
        self._update()
        inner, room = width - BOX_MARGIN, height - FRAME_ROWS
        corner: Line = []
        if viewport.curves:
            found = self._events()
            below = readout(viewport.curves, viewport.cursor, inner, room // 4)
            if found and room > 8:
                below.append(self._event_line(found, inner))
            look = Look(viewport.window, self._axis, session.prefs.log, session.prefs.outliers)
            drawn = plot(viewport.curves, look, self._marks(found), inner, room - len(below))
            self._left, viewport.cells = INSIDE[0] + drawn.left, drawn.width
            lines, corner = [*drawn.lines, *below], self._settings(drawn)
        else:
            lines = placeholder("this run has no such points", inner, room)
        title = shorten("/".join(self._metric), max(width - 52, width // 3))
        return self.framed(lines, width, height, corner, title)

    def _update(self) -> None:
        """Take the newest points. A log with no epochs or no clock is drawn by step."""
        wanted = self.session.prefs.axis
        found = self._curves(wanted)
        axis = wanted if found else "step"
        if axis != self._axis:
            self._viewport.reset()
        self._axis, self._viewport.curves = axis, found or self._curves("step")

    def _curves(self, axis: Axis) -> list[Curve]:
        smoothing = self.session.prefs.smoothing
        if compared := self.session.compared:
            return curves.of_runs(compared, "/".join(self._metric), axis, smoothing)
        return curves.of_splits(
            self.session.run, *self._metric, axis, smoothing, alone=self.session.prefs.alone
        )

    def _events(self) -> list[Annotation]:
        run = self.session.run
        return events(run, self.session.monitor.assess(run).alerts, self._viewport.curves)

    def _marks(self, found: list[Annotation]) -> list[Mark]:
        marks, cursor = [event.mark for event in found], self._viewport.cursor
        if cursor is None:
            return marks
        rows = ((curve, nearest_row(curve, cursor)) for curve in self._viewport.curves)
        value = next((curve.series.value[row] for curve, row in rows if curve.x[row] == cursor), None)
        return [
            Mark(cursor, "┴", PLAIN, ruled=True),
            *marks,
            *([Mark(cursor, "●", PLAIN, value)] * (value is not None)),
        ]

    def _event_line(self, found: list[Annotation], width: int) -> Line:
        """Those at the cursor, or else the best point and the rest."""
        here = [event for event in found if event.mark.x == self._viewport.cursor]
        told = here[::-1] or sorted(found, key=lambda event: event.mark.value is None)
        parts = [
            [Span(f"{mark.glyph} ", mark.style), Span(text, PLAIN if here else MUTED)] for mark, text in told
        ]
        return as_many_as_fit(parts, width, gap(3)) or parts[0]

    def _settings(self, drawn: Plot) -> Line:
        prefs, viewport = self.session.prefs, self._viewport
        smoothed = any(curve.smoothing != RAW for curve in viewport.curves)
        press = {name: action for key in self.keys() for name, action in key.actions.items()}
        scale = "log" if drawn.log else "nothing above 0 for log" if prefs.log else "linear"
        axis = "epoch" if self.session.run.steps_are_epochs and self._axis == "step" else self._axis
        parts: list[tuple[str, Action]] = [
            ("▲▼ off scale" if drawn.off_scale else "", press["o"]),
            ("one split" if prefs.alone else "", press["v"]),
            ("zoomed" if viewport.span else "", press["w"]),
            (str(prefs.smoothing if smoothed else RAW), press["s"]),
            (scale, press["l"]),
            (axis, press["x"]),
        ]
        return join([Span(text, MUTED, action)] for text, action in parts if text)

    def _go_to_step(self, step: float | None) -> None:
        if step is not None and self._viewport.curves:
            self._viewport.go_to(x_of_step(self._viewport.curves[0], step))

    def _pan(self, by: int) -> None:
        self._viewport.pan(by / 3)

    def _next_event(self, by: int) -> None:
        places, cursor = sorted({event.mark.x for event in self._events()})[::by], self._viewport.cursor
        ahead = [x for x in places if cursor is None or (x - cursor) * by > 0]
        if places:
            self._viewport.go_to((ahead or places)[0])

    def _next_axis(self) -> None:
        step, place = self.step, AXES.index(self._axis)
        later = (
            axis for axis in AXES[place + 1 :] if axis != "epoch" or not self.session.run.steps_are_epochs
        )
        self.session.prefs.axis = next((axis for axis in later if self._curves(axis)), "step")
        if self.session.prefs.axis == self._axis:
            self.session.message = "this log has neither epochs nor a clock"
        self._update()
        self._go_to_step(step)

    def _toggle_alone(self) -> None:
        self.session.prefs.alone = not self.session.prefs.alone

    def _toggle_outliers(self) -> None:
        self.session.prefs.outliers = not self.session.prefs.outliers

    def _next_metric(self, by: int) -> None:
        self._metric = self._others[(self._others.index(self._metric) + by) % len(self._others)]
        self._update()
