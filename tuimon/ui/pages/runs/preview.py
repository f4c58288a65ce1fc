"""A chart of the listed runs, in the room that a short table leaves."""

from collections.abc import Mapping
from dataclasses import replace

from tuimon.analysis.memo import Memo
from tuimon.analysis.metrics.importance import main_metric
from tuimon.analysis.sweep.groups import RunGroup
from tuimon.model.run import Run
from tuimon.ui.drawing import palette
from tuimon.ui.drawing.line import Line, Span, gap, join, words
from tuimon.ui.drawing.palette import BOLD
from tuimon.ui.drawing.plot import Look, plot
from tuimon.ui.pages.runs.standings import Standings, better_rows
from tuimon.ui.parts.charts import curves
from tuimon.ui.parts.charts.compared_curves import of_compared
from tuimon.ui.state.session import Pick, ViewerSession

_LEAST_HEIGHT = 10
_MOST_DRAWN_WHOLE = 8  # rows


class PreviewChart:
    """The ranking metric's curves. It keeps the groups' means from one drawing to the next."""

    def __init__(self, session: ViewerSession) -> None:
        self._session, self._memo = session, Memo()

    def lines(self, standings: Standings, colours: Mapping[str, str], width: int, height: int) -> list[Line]:
        if height < _LEAST_HEIGHT or not (standings.ranked or standings.apart):
            return []
        if not standings.comparison:
            return self._of_selected(width, height)
        session, prefs = self._session, self._session.prefs
        key, axis, rows = standings.comparison.metric, standings.x, [*standings.ranked, *standings.apart]
        drawn_rows = self._worth_drawing(standings)
        runs = [run for row in drawn_rows for run in row.runs]
        runs.sort(key=lambda run: (run.id != session.focus, run.id not in prefs.picked))
        picks = [self._pick(run, colours) for run in runs]
        drawn = [replace(curve, band=False) for curve in of_compared(session, picks, key, axis, self._memo)]
        if not drawn:
            return []
        baseline, is_whole = session.baseline, len(drawn_rows) == len(rows)
        look = Look(curves.extent(drawn), axis, log=prefs.log and not baseline, least_for_x_axis=8)
        facts = [
            "" if is_whole else f"{len(drawn_rows)} of {len(rows)}, without the worst or shortest",
            "mean and spread" if prefs.is_grouped else "of each run" if is_whole else "",
            f"less {baseline.name}" if baseline else "",
        ]
        title = [gap(1), Span(key, BOLD), gap(2), *join(map(words, facts))]
        return [[], title, *plot(drawn, look, (), width, height - 2).lines]

    def _of_selected(self, width: int, height: int) -> list[Line]:
        """Unlike runs share no chart, so it is of this one's main metric."""
        run, prefs = self._session.run, self._session.prefs
        if not (series := main_metric(run)):
            return []
        drawn = curves.of_splits(self._session, series.split, series.name, "step")
        look = Look(curves.extent(drawn), log=prefs.log, least_for_x_axis=8)
        title = [gap(1), Span(series.key, BOLD), *words(f"  of {run.name}")]
        return [[], title, *plot(drawn, look, (), width, height - 2).lines]

    def _worth_drawing(self, standings: Standings) -> list[RunGroup]:
        """Short runs and the worst of many would flatten the rest, so they must be selected or picked."""
        rows, can_tell = standings.ranked, standings.comparison and standings.comparison.better
        wanted = {self._session.focus, *self._session.prefs.picked}
        better = better_rows(rows) if can_tell and len(rows) > _MOST_DRAWN_WHOLE else rows
        rest = [*rows[len(better) :], *standings.apart]
        return [*better, *(row for row in rest if any(run.id in wanted for run in row.runs))]

    def _pick(self, run: Run, colours: Mapping[str, str]) -> Pick:
        if (slot := self._session.prefs.picked.get(run.id)) is not None:
            return Pick(run, *palette.of_run(slot))
        plain = "default" if run.id == self._session.focus else palette.SLATE
        return Pick(run, "", colours.get(run.id, plain))
