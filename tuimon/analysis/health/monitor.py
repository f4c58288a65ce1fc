"""Assesses the runs on show, and tells what is new since the last look."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tuimon.analysis.health.assessment import Alert, Assessment, Assessor
from tuimon.model.run import Run
from tuimon.model.snapshot import Snapshot
from tuimon.model.state import State
from tuimon.store.loader import Loader

# How long the assessment of an unchanged run holds, in seconds.
_FRESH_FOR = 0.5
_FRESH_FOR_SILENT = 10.0
_END = ""  # stands among the ids of a run's alerts for its end


class News(NamedTuple):
    """An alert or an end that has not been told before."""

    run: Run
    assessment: Assessment
    alert: Alert | None  # None: the run has ended
    old: bool  # it was so already at the first look


class Monitor:
    """Keeps each run's latest assessment, and what has been told of it. For one thread."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._assessors: defaultdict[str, Assessor] = defaultdict(Assessor)
        self._latest: dict[str, tuple[Run, float, Assessment]] = {}
        self._told: dict[str, set[str]] = {}
        self._there_at_first: set[str] | None = None

    def assess(self, run: Run) -> Assessment:
        if self.is_stale(run):
            now = self.clock()
            self._latest[run.id] = run, now, self._assessors[run.id].assess(run, now)
        return self._latest[run.id][2]

    def is_stale(self, run: Run) -> bool:
        """Whether `assess` would have work to do."""
        if run.id not in self._latest or self._latest[run.id][0] is not run:
            return True
        _, then, assessment = self._latest[run.id]
        silent = assessment.state == State.UNKNOWN and assessment.settled
        fresh = 0 <= self.clock() - then < (_FRESH_FOR_SILENT if silent else _FRESH_FOR)
        return not (fresh or (assessment.state.has_ended and not run.vitals.process_alive))

    def news(self, snapshot: Snapshot, among: Iterable[Run] | None = None) -> list[News]:
        """Each alert and each end, once: of all the snapshot's runs, or of those `among` them."""
        if not snapshot.scanned:
            return []
        if self._there_at_first is None:
            self._there_at_first = {run.id for run in snapshot.runs}
        found: list[News] = []
        for run in snapshot.runs if among is None else among:
            if run.loaded == 1:
                old = run.id in self._there_at_first and run.id not in self._told
                found += self._news_of(run, old, alone=len(snapshot.runs) == 1)
        return found

    def _news_of(self, run: Run, old: bool, *, alone: bool) -> list[News]:
        assessment = self.assess(run)
        events: dict[str, Alert | None] = {alert.id: alert for alert in assessment.alerts}
        told = self._told.setdefault(run.id, set())
        if assessment.is_over:
            events[_END] = None
        elif assessment.state == State.RUNNING:
            told.discard(_END)  # it was started again, and will end again
        fresh = [News(run, assessment, events[id], old) for id in events if id not in told]
        told.update(events)
        # Of a sweep, runs that were already over are no news.
        over = assessment.state.has_ended or assessment.state == State.UNKNOWN
        return [] if old and over and not alone else fresh


def look_once(loader: Loader) -> tuple[Snapshot, list[Assessment]]:
    """Read everything, and watch just long enough to tell whether a heartbeat on another host goes on."""
    snapshot = loader.catch_up()
    monitor = Monitor()
    while not all(monitor.assess(run).settled for run in snapshot.runs):
        snapshot = loader.advance(0.2)
    return snapshot, [monitor.assess(run) for run in snapshot.runs]
