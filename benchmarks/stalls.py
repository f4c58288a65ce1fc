"""Replays the silences of a real log, as if a live process had held it open throughout."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.real_logs import as_of
from tuimon.analysis.health.assessment import Alert, Assessor
from tuimon.analysis.health.silence import is_stalled
from tuimon.model.arrays import Floats
from tuimon.model.run import Run

SHORTEST = 60  # seconds; no shorter silence is ever a stall
STAMP = re.compile(r"\d{4}-[01]\d-[0-3]\d[ T][0-2]\d:[0-5]\d:[0-5]\d")
BAR = re.compile(r"\[(?:(\d+):)?(\d\d):(\d\d)<")


def first_stall(run: Run) -> Alert | None:
    """The alert of the first silence that is called a stall. An outage is left out: its process was gone."""
    attempt = run.attempts[-1]
    if attempt.time is None:
        return None
    timed = np.flatnonzero(np.isfinite(attempt.time))
    time = np.maximum.accumulate(attempt.time[timed])
    signs = _signs_of_life(run, time)
    outage_ends = [end for end, _ in attempt.outages]
    for place in np.flatnonzero(np.diff(signs) > SHORTEST).tolist():
        began, ended = signs[place : place + 2].tolist()
        following = int(time.searchsorted(began, side="right"))
        if not 0 < following < len(time) or time[following] in outage_ends:
            continue
        past = as_of(run, timed[following - 1] + 1)
        past = replace(past, passes=(), vitals=replace(past.vitals, holder=1, last_activity_at=began))
        alerts = Assessor().assess(past, ended).alerts if is_stalled(past, past.vitals, ended) else ()
        if stall := next((alert for alert in alerts if alert.kind == "stalled"), None):
            return stall
    return None


def _signs_of_life(run: Run, rows: Floats) -> Floats:
    """When any point was logged, or a line printed that has a date or a progress bar's clock."""
    signs = [rows, *(series.time for series in run.series.values() if series.time is not None)]
    if run.format == "console":
        text = Path(run.outputs[-1].file).read_text(errors="replace")
        signs.append(np.array([datetime.fromisoformat(stamp).timestamp() for stamp in STAMP.findall(text)]))
        signs.append(np.array([3600 * int(h or 0) + 60 * int(m) + int(s) for h, m, s in BAR.findall(text)]))
    found = np.unique(np.concatenate(signs))
    return found[np.isfinite(found)]
