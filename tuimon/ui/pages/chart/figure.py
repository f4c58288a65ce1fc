"""Saves what a chart shows as a matplotlib figure."""

from collections.abc import Callable, Sequence

from tuimon.analysis.curves.value_range import Range
from tuimon.report.export.figure import FigureError, FigureLook, best_first, save_figure
from tuimon.report.export.files import free_file
from tuimon.ui.drawing.plot import Look, Plot
from tuimon.ui.drawing.plot_area import Curve
from tuimon.ui.state.session import ViewerSession


def figure_job(session: ViewerSession, curves: Sequence[Curve], look: Look, drawn: Plot) -> Callable[[], str]:
    """The work for another thread, which gives the words for the footer."""
    metrics = list(dict.fromkeys(curve.series.key for curve in curves))
    groups = session.groups([pick.run for pick in session.compared] or [session.run])
    figure_look = FigureLook(
        x=look.axis,
        smoothing=session.prefs.smoothing,
        log_y=drawn.log,
        log_x=look.log_x,
        window=_in_own_units(look.window, log=look.log_x),
        y_range=_in_own_units(drawn.scale, log=drawn.log),
        baseline=session.baseline if session.compared else None,
    )

    def save() -> str:
        file = free_file(metrics[0], ".png")
        try:
            save_figure(file, best_first(groups, metrics[0], look.axis), metrics, figure_look)
        except FigureError as error:
            return str(error)
        return f"saved {file}"

    return save


def _in_own_units(span: Range, *, log: bool) -> Range:
    return (10 ** span[0], 10 ** span[1]) if log else span
