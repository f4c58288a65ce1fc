"""Saves what a chart shows as a matplotlib figure."""

from collections.abc import Sequence

from tuimon.analysis.curves.value_range import Range
from tuimon.report.figure.panels import FigureLook
from tuimon.report.figure.render import best_first
from tuimon.ui.drawing.palette import of_split
from tuimon.ui.drawing.plot import Look, Plot
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.parts.charts.curves import strongest_smoothing
from tuimon.ui.parts.saving import save_figure
from tuimon.ui.state.session import ViewerSession


def save_chart(session: ViewerSession, curves: Sequence[Curve], look: Look, drawn: Plot, kind: str) -> None:
    """With the chart's own window, scale, smoothing and colours."""
    of_splits = {curve.series.split: of_split(curve.series.split) for curve in curves}
    figure_look = FigureLook(
        x=look.axis,
        smoothing=session.prefs.smoothing if session.compared else strongest_smoothing(curves),
        log_y=drawn.area.log,
        log_x=look.log_x,
        window=_in_own_units(look.window, log=look.log_x),
        y_range=_in_own_units(drawn.area.scale, log=drawn.area.log),
        baseline=session.baseline if session.compared else None,
        colours=of_splits | {pick.run.id: pick.colour for pick in session.compared},
    )
    groups = session.groups([pick.run for pick in session.compared] or [session.run])
    metrics = list(dict.fromkeys(curve.series.key for curve in curves))
    save_figure(session, best_first(groups, metrics[0], look.axis), metrics, figure_look, kind)


def _in_own_units(span: Range, *, log: bool) -> Range:
    return (10 ** span[0], 10 ** span[1]) if log else span
