"""Assesses the runs on show, and tells what is new since the last look."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tuimon.analysis.assessment import Alert, Assessment, Assessor
from tuimon.report.phrases import ENDED
from tuimon.store.loader import Loader, Snapshot
from tuimon.store.run import Run

_FRESH_FOR = 0.5
_FRESH_FOR_SILENT = 10.0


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
        self._first_look = True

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

    def news(self, snapshot: Snapshot) -> list[News]:
        """Each alert and each end, once. Of a sweep, runs that were already over are no news."""
        if not snapshot.scanned:
            return []
        found = []
        for run in snapshot.runs:
            if run.loaded < 1:
                continue
            assessment = self.assess(run)
            events: dict[str, Alert | None] = {alert.id: alert for alert in assessment.alerts}
            told = self._told.setdefault(run.id, set())
            if assessment.state in ENDED:
                events[""] = None
            elif assessment.state == "running":
                told.discard("")  # it was started again, and will end again
            over = assessment.state in (*ENDED, "unknown")
            if not (self._first_look and over and len(snapshot.runs) > 1):
                found += [
                    News(run, assessment, events[id], self._first_look) for id in events if id not in told
                ]
            told.update(events)
        self._first_look = False
        return found


def look_once(loader: Loader) -> tuple[Snapshot, list[Assessment]]:
    """Read everything, and watch just long enough to tell whether a heartbeat on another host goes on."""
    snapshot = loader.catch_up()
    monitor = Monitor()
    while not all(monitor.assess(run).settled for run in snapshot.runs):
        snapshot = loader.advance(0.2)
    return snapshot, [monitor.assess(run) for run in snapshot.runs]


def all_ended(assessments: Sequence[Assessment]) -> bool:
    return bool(assessments) and all(assessment.state in ENDED for assessment in assessments)
