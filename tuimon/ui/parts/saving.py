"""The files that keys save in the current folder. The footer says where each has gone."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tuimon.analysis.sweep.groups import RunGroup
from tuimon.report.export.files import save_new
from tuimon.ui.state.session import ViewerSession

if TYPE_CHECKING:
    from tuimon.report.export.figure import FigureLook


def save_figure(
    session: ViewerSession, groups: Sequence[RunGroup], metrics: Sequence[str], look: "FigureLook", kind: str
) -> None:
    """The figure of `export --to png` or `pdf`. It takes a second or so, in which the screen goes on."""
    from tuimon.report.export.figure import FigureError, best_first, render_figure

    def work() -> str:
        try:
            ranked = best_first(groups, metrics[0], look.x)
            return save(metrics[0], kind, render_figure(ranked, metrics, look, kind))
        except FigureError as error:
            return str(error)

    session.message = "drawing the figure…" if groups and metrics else "there is nothing to draw"
    if groups and metrics:
        session.in_background(work)


def save(stem: str, kind: str, content: bytes) -> str:
    """Gives the words for the footer."""
    try:
        return f"saved {save_new(stem, f'.{kind}', content)} in {Path.cwd()}"
    except OSError as error:
        return f"cannot save in the current folder: {error.strerror}"
