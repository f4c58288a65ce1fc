"""A figure for a paper or a chat, as PNG or PDF."""

from collections.abc import Sequence
from importlib.util import find_spec

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.sweep.comparison import usual_metrics, values_at
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.analysis.sweep.ranking import better_end, common_point, ranked
from tuimon.analysis.sweep.values import curve_of
from tuimon.model.run import Run
from tuimon.report.figure.panels import FigureLook, panels_of
from tuimon.schema import TRAIN_AVG

_USUAL_PANELS, _MOST_PANELS = 4, 24


class FigureError(Exception):
    """Why there is no figure, in one line for the user."""


def render_figure(groups: Sequence[RunGroup], metrics: Sequence[str], look: FigureLook, kind: str) -> bytes:
    """A panel for each metric, in which the groups have their colours in the order given."""
    if not find_spec("matplotlib"):
        raise FigureError("a figure needs matplotlib: pip install 'tuimon[figures]'")
    panels = panels_of(groups, metrics, look)
    if not panels:
        raise FigureError(f"there is nothing to draw by {look.x}")
    if len(panels) > _MOST_PANELS:
        raise FigureError(f"a figure holds {_MOST_PANELS} panels, not {len(panels)}: choose fewer metrics")
    from tuimon.report.figure.drawing import draw  # it imports matplotlib, which is slow

    return draw(panels, look, kind)


def figure_metrics(runs: Sequence[Run]) -> list[str]:
    """All that `--metrics` has chosen, or else the main ones in training and in evaluation."""
    shown = {key: series for run in runs for key, series in run.shown.items()}
    if not shown:
        globs = " ".join(runs[0].globs)
        raise FigureError(f"no metric matches --metrics {globs}" if globs else "no metric is logged yet")
    main = usual_metrics(runs, _USUAL_PANELS)
    if runs[0].globs:
        return list(dict.fromkeys([*main, *shown]))
    if len(runs) > 1:
        return main
    names = dict.fromkeys(shown[key].name for key in main)
    namesakes = [key for name in names for key, series in shown.items() if series.name == name]
    return [key for key in namesakes if key in main or shown[key].split != TRAIN_AVG]


def best_first(groups: Sequence[RunGroup], metric: str, x: XAxis) -> list[RunGroup]:
    """The groups as they rank, so that the best lead the legend and have colours however many there are."""
    curves = {run: curve for group in groups for run in group.runs if (curve := curve_of(run, metric, x))}
    values = values_at(curves, x, common_point(curves.values()) or 0)
    return [row.group for row in ranked(groups, values, better_end(curves.values()))]
