"""The time in other tools' logs: borrowed where a log has none, and cleared of outages."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tuimon.model.arrays import Floats
from tuimon.model.run import Attempt, Run
from tuimon.model.series import Series
from tuimon.store.assembly.attempts import AttemptRows, progress_rows
from tuimon.store.tables.log_file import LogFile, timelines

_LEAST_OUTAGE, _LEAST_OUTAGE_BETWEEN_FILES = 3600, 60  # seconds
_OUTAGE_FACTOR = 10  # times the usual wait between rows
_ALIKE = 1.25  # the ratio of two waits
_MOST_ALIKE = 2  # waits of about one length; more are the run's own pauses
_MOST_OUTAGES = 16
_BINS = 1024  # of rows, among which the longest waits are sought


def timed_by_lines(run: Run, starts: Sequence[AttemptRows], line_times: Sequence[LogFile]) -> Run:
    """Printed rows take the times that `tuimon run` recorded for their lines."""
    marks = timelines(line_times)
    if not marks or run.preview:
        return run
    sizes = np.concatenate([size for size, _ in marks])
    times = np.concatenate([*(time for _, time in marks), [np.nan]])
    return _timed(run, starts, lambda _, position: times[sizes.searchsorted(position, "right")])


def timed_by_events(run: Run, starts: Sequence[AttemptRows], events: Sequence[LogFile]) -> Run:
    """Rows take the times of the same steps in the event files beside them."""
    dates: dict[float, float] = {}
    for steps, times in timelines(events):
        dates.update(zip(steps.tolist(), times.tolist(), strict=True))
    if not dates or not run.attempts or not len(run.attempts[-1].step):
        return run
    shift = min(dates) - min(attempt.step[0] for attempt in run.attempts if len(attempt.step))
    if abs(shift) > 1:  # one may count from 0 and the other from 1; any more, and they count different things
        return run
    return _timed(
        run, starts, lambda step, _: np.array([dates.get(at + shift, np.nan) for at in step.tolist()])
    )


def timed_on_arrival(run: Run, starts: Sequence[AttemptRows], log: LogFile) -> Run:
    """Rows that came while we watched are spread evenly between their arrivals."""
    if not log.contents.arrivals or not run.attempts:
        return run
    rows = progress_rows(starts[-1])
    if rows is None or rows.position is None:
        return run
    positions, instants = np.array(log.contents.arrivals).T
    time = np.interp(rows.position, positions, instants, left=np.nan)
    attempts = (*run.attempts[:-1], replace(run.attempts[-1], time=time))
    return replace(run, attempts=attempts, timed_on_arrival=True, relative_clock=False)


def _timed(run: Run, starts: Sequence[AttemptRows], times: Callable[[Floats, Floats], Floats]) -> Run:
    """The run with the times that a function gives for steps and positions."""
    clocks = [rows for start in starts if (rows := progress_rows(start)) and rows.position is not None]
    if not clocks or len(clocks) != len(run.attempts):
        return run
    attempts = [
        replace(attempt, time=times(rows.step, np.asarray(rows.position)))
        for attempt, rows in zip(run.attempts, clocks, strict=True)
    ]
    kept = [attempt.step < attempt.superseded_from for attempt in attempts]
    step = np.concatenate([attempt.step[rows] for attempt, rows in zip(attempts, kept, strict=True)])
    time = np.concatenate(
        [np.asarray(attempt.time)[rows] for attempt, rows in zip(attempts, kept, strict=True)]
    )
    by_rows: dict[int, Floats] = {}  # metrics that share their rows share their times

    def dated(series: Series) -> Series:
        if series.own_steps or series.reordering:
            return replace(series, time=None) if run.relative_clock and not series.reordering else series
        if id(series.step) not in by_rows:
            by_rows[id(series.step)] = np.interp(series.step, np.maximum.accumulate(step), time)
        return replace(series, time=by_rows[id(series.step)])

    series = {key: dated(series) for key, series in run.series.items()}
    return replace(run, attempts=tuple(attempts), series=series, relative_clock=False)


def with_outages(attempt: Attempt, file_starts: Sequence[float]) -> Attempt:
    """Notes the waits in which nothing trained, though the step went on after them as if it had."""
    time = attempt.time
    if time is None or len(time) < 3 or not abs(time[-1] - time[0]) > _LEAST_OUTAGE_BETWEEN_FILES:
        return attempt
    edges = np.unique(np.linspace(0, len(time) - 1, _BINS).astype(np.intp))
    spans = np.nan_to_num(np.diff(time[edges]))
    usual = float(np.median(spans / np.diff(edges)))
    waits = []
    for place in np.argsort(-spans)[:_MOST_OUTAGES].tolist():
        within = time[edges[place] : edges[place + 1] + 1]
        row = int(np.nan_to_num(np.diff(within)).argmax())
        waits.append((float(within[row + 1]), float(within[row + 1] - within[row])))
    outages = [
        (end, seconds - usual)
        for end, seconds in waits
        if seconds > _OUTAGE_FACTOR * usual
        and (
            (end in file_starts and seconds > _LEAST_OUTAGE_BETWEEN_FILES)
            or (
                seconds > _LEAST_OUTAGE
                and sum(1 / _ALIKE < other / seconds < _ALIKE for _, other in waits) <= _MOST_ALIKE
            )
        )
    ]
    return replace(attempt, outages=tuple(sorted(outages))) if outages else attempt
