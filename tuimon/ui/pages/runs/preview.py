"""A chart of all the listed runs, in the room that a short table leaves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tuimon.model.run import Run
from tuimon.ui import curves
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap
from tuimon.ui.drawing.palette import BOLD, MUTED
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.scene import Pick, Scene

_LEAST_HEIGHT = 10


def preview(scene: Scene, runs: Sequence[Run], metrics: Sequence[str], width: int, height: int) -> list[Line]:
    """Of the metric that the table is sorted by, or else its first."""
    if height < _LEAST_HEIGHT or not (runs and metrics):
        return []
    view = scene.view
    key = next((key for key in metrics if view.sort == f"metric {key}"), metrics[0])
    ranked = sorted(runs, key=lambda run: (run.id != scene.focus, run.id not in view.picked))
    picks = [
        Pick(run, *palette.of_run(view.picked[run.id]))
        if run.id in view.picked
        else Pick(run, "", "default" if run.id == scene.focus else palette.SLATE)
        for run in ranked
    ]
    drawn = [replace(curve, band=False) for curve in curves.of_runs(picks, key, "step", view.smoothing)]
    look = Look(curves.extent(drawn), log=view.log, least_for_x_axis=9)
    title = [gap(1), Span(key, BOLD), Span("  of each run", MUTED)]
    return [[], title, *plot(drawn, look, (), width, height - 2).lines]
