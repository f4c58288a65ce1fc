"""The public logs in ../shared with their model-labelled troubles, and a run as it was while it grew."""

from __future__ import annotations

import hashlib
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.simulated import START
from tuimon.model.run import Run, Vitals
from tuimon.model.series import Series
from tuimon.schema import TRAIN
from tuimon.store.loader import load

SHARED = Path(__file__).parents[2] / "shared"
LABELS = json.loads((Path(__file__).parent / "data" / "labels.json").read_text())  # by folder in SHARED
TUNED, FIRST, SECOND = "Tuned on", "First held-out set, since tuned on", "Second held-out set"


class RealRun(NamedTuple):
    """The longest run of a folder."""

    name: str
    run: Run
    troubles: frozenset[str] = frozenset()  # the kinds of alert that its curves call for
    arguable: frozenset[str] = frozenset()  # those that its owner might or might not want


def labelled_run(name: str) -> RealRun:
    label = LABELS[name]
    return RealRun(name, _longest(SHARED / name), frozenset(label["troubles"]), frozenset(label["arguable"]))


def sets_of_runs(paths: list[str]) -> dict[str, list[RealRun]]:
    """The logs given, or else the tuning set and the two held-out sets."""
    if paths:
        return {"Given": [RealRun(run.name, run) for run in load(paths) if run.attempts]}
    present = {name: label for name, label in LABELS.items() if (SHARED / name).exists()}
    if missing := len(LABELS) - len(present):
        print(f"{missing} of the {len(LABELS)} labelled logs are not in ../shared.\n", file=sys.stderr)
    sets: dict[str, list[RealRun]] = {TUNED: [], FIRST: [], SECOND: []}
    for name, label in present.items():
        is_in_third = int(hashlib.sha256(label["repository"].lower().encode()).hexdigest(), 16) % 3 == 0
        title = SECOND if label.get("set") == "second" else FIRST if is_in_third else TUNED
        sets[title].append(labelled_run(name))
    return {title: runs for title, runs in sets.items() if runs}


def _longest(folder: Path) -> Run:
    return max(load([str(folder)]), key=lambda run: sum(len(attempt.step) for attempt in run.attempts))


def as_of(run: Run, rows: int) -> Run:
    """The run, alive, just as its newest attempt had written so many rows. Nothing later is left in it."""
    newest = run.attempts[-1]
    time = None if newest.time is None else newest.time[:rows]
    step = float(newest.step[:rows].max())
    now = START if time is None or np.isnan(time).all() else float(np.nanmax(time))
    past = {key: _past(series, run, step, now) for key, series in run.series.items()}
    series = {key: series for key, series in past.items() if series}
    return replace(
        run,
        series=series,
        attempts=(
            *run.attempts[:-1],
            replace(newest, step=newest.step[:rows], time=time, series={}, ending=None, outages=()),
        ),
        step=int(step + (run.step or 0) - newest.step.max()),  # the rows' own count may begin at 0
        remaining_seconds=None,
        vitals=Vitals(
            process_alive=True, last_step_at=now, last_activity_at=now, flush_seconds=run.vitals.flush_seconds
        ),
    )


def _past(series: Series, run: Run, step: float, now: float) -> Series | None:
    if series.own_steps:
        is_past = np.zeros(len(series), np.bool_) if series.time is None else series.time <= now
    elif series.split == TRAIN or run.steps_are_epochs:
        is_past = series.step <= step
    else:
        is_past = series.step < step  # an evaluation follows the row of its step
    if not is_past.any():
        return None
    time, epoch = (None if axis is None else axis[is_past] for axis in (series.time, series.epoch))
    past = Series.of(series.split, series.name, series.step[is_past], series.value[is_past], time, epoch)
    return replace(past, own_steps=series.own_steps, direction=series.direction)
