"""A chart of all the listed runs, in the room that a short table leaves."""

from collections.abc import Sequence
from dataclasses import replace

from tuimon.model.run import Run
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap
from tuimon.ui.drawing.palette import BOLD, MUTED
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.parts import curves
from tuimon.ui.state.session import Pick, ViewerSession

_LEAST_HEIGHT = 10


def preview(
    session: ViewerSession, runs: Sequence[Run], metrics: Sequence[str], width: int, height: int
) -> list[Line]:
    """Of the metric that the table is sorted by, or else its first."""
    if height < _LEAST_HEIGHT or not (runs and metrics):
        return []
    prefs = session.prefs
    key = next((key for key in metrics if prefs.sort == f"metric {key}"), metrics[0])
    ranked = sorted(runs, key=lambda run: (run.id != session.focus, run.id not in prefs.picked))
    picks = [
        Pick(run, *palette.of_run(prefs.picked[run.id]))
        if run.id in prefs.picked
        else Pick(run, "", "default" if run.id == session.focus else palette.SLATE)
        for run in ranked
    ]
    drawn = [replace(curve, band=False) for curve in curves.of_runs(picks, key, "step", prefs.smoothing)]
    look = Look(curves.extent(drawn), log=prefs.log, least_for_x_axis=9)
    title = [gap(1), Span(key, BOLD), Span("  of each run", MUTED)]
    return [[], title, *plot(drawn, look, (), width, height - 2).lines]
