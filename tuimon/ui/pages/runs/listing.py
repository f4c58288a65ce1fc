"""Which runs the table lists, by which metrics, and what is wrong with each."""

from collections.abc import Sequence
from functools import partial

from tuimon.analysis.memo import Memo
from tuimon.analysis.metrics.configs import spell
from tuimon.analysis.sweep.behind import behind
from tuimon.analysis.sweep.comparison import shared_metric, usual_metrics
from tuimon.analysis.sweep.groups import RunGroup, alone, settings_of
from tuimon.analysis.sweep.values import ReadAt
from tuimon.model.run import Run
from tuimon.model.state import State
from tuimon.ui.page import Search
from tuimon.ui.pages.runs.filtering import RunFilter, read_filter
from tuimon.ui.pages.runs.settings import SweepSettings
from tuimon.ui.pages.runs.standings import Standings, View
from tuimon.ui.state.session import ViewerSession

BEHIND = "behind"

_USUAL_COLUMNS = 3
_TROUBLED_STATES = (State.FAILED, State.DEAD, State.STALLED)


class Listing:
    """The table's contents. Each part is kept until its inputs change, so a key costs by the rows in view."""

    visible: list[Run]  # all but the hidden
    settings: SweepSettings
    metrics: list[str]  # of the columns; none for runs of unlike kinds
    standings: Standings
    troubles: dict[str, list[str]]  # by run id: a bad state, the kinds of alert, and being behind

    def __init__(self, session: ViewerSession, search: Search) -> None:
        self._session, self._search, self._memo = session, search, Memo()
        self.hidden: list[RunGroup] = []
        self.with_hidden = False  # they are listed last, so that they can be brought back

    def update(self) -> None:
        session, prefs, memo, search = self._session, self._session.prefs, self._memo, self._search
        ids = set(prefs.hidden)
        self.visible = visible = [run for run in session.runs if run.id not in ids]
        self.hidden = [alone(run) for run in session.runs if run.id in ids]
        sources = memo.call(SweepSettings.sources, visible)
        self.settings = memo.get("settings", partial(SweepSettings, visible), sources)
        # The filter may ask for troubles, so they are judged before it, among all the visible runs.
        metrics, metric = self._metrics_of(visible, "visible")
        self.troubles = memo.call(self._troubles, metric, also=(session.frame, visible))
        typed = memo.call(read_filter, search.text, visible, self.settings, [metric or "", *metrics])
        allowed = visible
        if search.text:
            allowed = memo.call(self._allowed, typed, also=(session.frame, visible, dict(prefs.notes)))
            metrics, metric = self._metrics_of(allowed or visible, "allowed")
        self.metrics = metrics
        reading: ReadAt | None = None if prefs.level else "best" if prefs.best else "last"
        view = View(metric, prefs.axis, reading, tuple(prefs.group_by), prefs.by_seed, typed.of_metrics)
        self.standings = memo.call(Standings, allowed, self.settings, view)
        search.matches = sum(len(row.runs) for row in (*self.standings.ranked, *self.standings.apart))
        search.total = len(visible)
        search.summary = f"no setting or metric {typed.unknown}" if typed.unknown and not allowed else None

    def troubles_of(self, row: RunGroup) -> list[str]:
        return list(dict.fromkeys(kind for run in row.runs for kind in self.troubles.get(run.id, ())))

    def _metrics_of(self, runs: list[Run], which: str) -> tuple[list[str], str | None]:
        """Those of the columns, and among them the one that ranks the runs."""
        prefs = self._session.prefs
        is_sweep = not self._session.lists_jobs  # a user's jobs are unrelated, whatever they log
        usual = self._memo.get(("metrics", which), partial(_usual_columns, runs), runs) if is_sweep else []
        metrics = usual if prefs.columns is None else prefs.columns
        sorted_by = [key for key in metrics if prefs.sort == f"metric {key}"]
        return metrics, next(iter(sorted_by or metrics), None)

    def _troubles(self, metric: str | None) -> dict[str, list[str]]:
        runs, assess, troubles = self.visible, self._session.assessment, {}
        live = {run for run in runs if assess(run).state is State.RUNNING and run.loaded == 1}
        lagging = behind(runs, live, metric) if live and metric else set()
        for run in runs:
            assessment = assess(run)
            kinds = [str(assessment.state)] if assessment.state in _TROUBLED_STATES else []
            kinds += [str(alert.kind) for alert in assessment.alerts]
            if run in lagging:
                kinds.append(BEHIND)
            if kinds:
                troubles[run.id] = kinds
        return troubles

    def _allowed(self, typed: RunFilter) -> list[Run]:
        return [run for run in self.visible if typed.allows(run, self._described(run) if typed.words else "")]

    def _described(self, run: Run) -> str:
        """For the filter's words: its name, state, troubles, note, and settings such as lr=0.01."""
        session, config = self._session, settings_of(run)
        settings = (f"{name}={spell(config[name])}" for name in self.settings.differing if name in config)
        facts = (
            session.assessment(run).state,
            *self.troubles.get(run.id, ()),
            session.prefs.notes.get(run.id, ""),
        )
        return " ".join([run.name, *facts, *settings])


def _usual_columns(runs: Sequence[Run]) -> list[str]:
    shared = shared_metric(runs)
    usual = [shared, *usual_metrics(runs, _USUAL_COLUMNS)] if shared else []
    return list(dict.fromkeys(usual))[:_USUAL_COLUMNS]
