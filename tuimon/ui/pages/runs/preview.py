"""A chart of all the listed runs, in the room that a short table leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tuimon.analysis.curves.axes import XAxis
from tuimon.analysis.memo import Memo
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.model.run import Run
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap
from tuimon.ui.drawing.palette import BOLD, MUTED
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.parts import curves
from tuimon.ui.state.session import Pick, ViewerSession

LEAST_HEIGHT = 10


class Preview:
    """The ranking metric's curves. It keeps the groups' means from one drawing to the next."""

    def __init__(self, session: ViewerSession) -> None:
        self._session, self._memo = session, Memo()

    def lines(
        self,
        rows: Sequence[RunGroup],
        key: str,
        axis: XAxis,
        colours: Mapping[str, str],
        width: int,
        height: int,
    ) -> list[Line]:
        session, prefs = self._session, self._session.prefs
        runs = [run for row in rows for run in row.runs]
        runs.sort(key=lambda run: (run.id != session.focus, run.id not in prefs.picked))
        picks = [self._pick(run, colours) for run in runs]
        drawn = [
            replace(curve, band=False) for curve in curves.of_compared(session, picks, key, axis, self._memo)
        ]
        if not drawn:
            return []
        baseline = session.baseline
        look = Look(curves.extent(drawn), axis, log=prefs.log and not baseline, least_for_x_axis=8)
        what = "mean and spread of each group" if prefs.is_grouped else "of each run"
        title = [gap(1), Span(key, BOLD), Span(f"  less {baseline.name}" if baseline else f"  {what}", MUTED)]
        return [[], title, *plot(drawn, look, (), width, height - 2).lines]

    def _pick(self, run: Run, colours: Mapping[str, str]) -> Pick:
        if (slot := self._session.prefs.picked.get(run.id)) is not None:
            return Pick(run, *palette.of_run(slot))
        return Pick(
            run, "", colours.get(run.id, "default" if run.id == self._session.focus else palette.SLATE)
        )
