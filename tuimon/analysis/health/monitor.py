"""Assesses the runs on show, and tells what is new since the last look."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tuimon.analysis.health.assessment import Alert, Assessment, Assessor
from tuimon.model.run import Run
from tuimon.model.snapshot import Snapshot
from tuimon.model.state import State
from tuimon.store.loader import Loader

ENDED = tuple(state for state in State if state.has_ended)
_FRESH_FOR = 0.5
_FRESH_FOR_SILENT = 10.0
_ASSESSED_AT_ONCE = 40


class News(NamedTuple):
    run: Run
    assessment: Assessment
    alert: Alert | None  # None: the run has ended
    old: bool  # it was so already at the first look


class Monitor:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._assessors: defaultdict[str, Assessor] = defaultdict(Assessor)
        self._latest: dict[str, tuple[Run, float, Assessment]] = {}
        self._told: dict[str, set[str]] = {}
        self._there_at_first: set[str] | None = None
        self._turn = 0
        self.behind = False  # `news` has yet to look at some run for the first time

    def assess(self, run: Run) -> Assessment:
        now = self.clock()
        if (latest := self._latest.get(run.id)) and latest[0] is run:
            _, then, assessment = latest
            silent = assessment.state == "unknown" and assessment.settled
            if assessment.state in ENDED or 0 <= now - then < (_FRESH_FOR_SILENT if silent else _FRESH_FOR):
                return assessment
        assessment = self._assessors[run.id].assess(run, now)
        self._latest[run.id] = run, now, assessment
        return assessment

    def known(self, run: Run) -> Assessment | None:
        """At no cost for a sweep, whose runs `news` assesses a few at a time: perhaps stale, perhaps none."""
        if run.id not in self._latest and len(self._latest) < _ASSESSED_AT_ONCE:
            return self.assess(run)
        return self._latest[run.id][2] if run.id in self._latest else None

    def news(self, snapshot: Snapshot, seconds: float = math.inf) -> list[News]:
        """Each alert and each end, once. Runs that there is no time for have their turn in the next call."""
        if not snapshot.scanned:
            return []
        if self._there_at_first is None:
            self._there_at_first = {run.id for run in snapshot.runs}
        found: list[News] = []
        deadline = time.monotonic() + seconds
        for _ in snapshot.runs:
            run = snapshot.runs[self._turn % len(snapshot.runs)]
            self._turn += 1
            if run.loaded == 1:
                old = run.id in self._there_at_first and run.id not in self._told
                found += self._news_of(run, old, alone=len(snapshot.runs) == 1)
            if time.monotonic() > deadline:
                break
        self.behind = any(run.loaded == 1 and run.id not in self._told for run in snapshot.runs)
        return found

    def _news_of(self, run: Run, old: bool, *, alone: bool) -> list[News]:
        assessment = self.assess(run)
        events: dict[str, Alert | None] = {alert.id: alert for alert in assessment.alerts}
        told = self._told.setdefault(run.id, set())
        if assessment.state in ENDED:
            events[""] = None
        elif assessment.state == "running":
            told.discard("")  # it was started again, and will end again
        fresh = [News(run, assessment, events[id], old) for id in events if id not in told]
        told.update(events)
        # Of a sweep, runs that were already over are no news.
        return [] if old and not alone and assessment.state in (*ENDED, "unknown") else fresh


def look_once(loader: Loader) -> tuple[Snapshot, list[Assessment]]:
    """Read everything, and watch just long enough to tell whether a heartbeat on another host goes on."""
    snapshot = loader.catch_up()
    monitor = Monitor()
    while not all(monitor.assess(run).settled for run in snapshot.runs):
        snapshot = loader.advance(0.2)
    return snapshot, [monitor.assess(run) for run in snapshot.runs]


def all_ended(assessments: Sequence[Assessment]) -> bool:
    return bool(assessments) and all(assessment.state in ENDED for assessment in assessments)
