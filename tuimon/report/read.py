"""`tuimon.read`: runs as numpy arrays, for a notebook or a script."""

from __future__ import annotations

import copy
import os
import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tuimon.analysis.health.monitor import look_once
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.report.wording.phrases import gaps
from tuimon.sources.paths import UsageError
from tuimon.store.loader import Loader
from tuimon.store.options import Options
from tuimon.text import in_natural_order

if TYPE_CHECKING:
    import pandas

_ERRORS: dict[str, type[OSError]] = {"missing": FileNotFoundError, "disconnected": ConnectionError}
_SSH_EXIT_SECONDS = 5.0
_LARGEST_EXACT = 2**53


@dataclass(frozen=True, eq=False)
class MetricData:
    """One metric's points in logged order. The arrays are the caller's own, and are equally long."""

    split: str
    name: str
    step: NDArray[np.int64] | Floats  # floats only if some step is a fraction
    value: Floats
    timestamp: Floats  # Unix time; NaN where the log has none

    def __repr__(self) -> str:
        return f"<metric {self.split}/{self.name}: {len(self.value):,} points>"


@dataclass(frozen=True, eq=False)
class RunData:
    """One run as it was when read, without the points that a restart superseded."""

    name: str
    path: str
    state: str  # as `tuimon status` says it
    config: dict[str, Any]
    metrics: Mapping[str, MetricData]  # by "split/name"

    def __repr__(self) -> str:
        return f"<run {self.name}: {self.state}, {len(self.metrics):,} metrics>"

    def to_pandas(self) -> pandas.DataFrame:
        """One point a row, with the columns of `tuimon export --to csv`."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        frames = [
            pandas.DataFrame(
                {"run": self.name, "split": metric.split, "metric": metric.name}
                | {"step": metric.step, "timestamp": metric.timestamp, "value": metric.value}
            )
            for metric in self.metrics.values()
        ]
        if not frames:
            return pandas.DataFrame(columns=["run", "split", "metric", "step", "timestamp", "value"])
        return pandas.concat(frames, ignore_index=True)


def read(
    path: str | os.PathLike[str],
    *,
    step_key: str | None = None,
    pattern: str | None = None,
    ssh: str | None = None,
) -> list[RunData]:
    """The runs at a path: a run, a folder of runs, a log file, or `[user@]host:path`.

        [run] = tuimon.read("runs/a")
        run.metrics["val/loss"].value.min()

    The keywords are the command's flags of the same names. If no run can be read it raises an `OSError`, such
    as `FileNotFoundError` or `ConnectionError`. If only a part cannot, it warns.
    """
    options = Options(step_key=step_key, pattern=pattern, ssh=ssh or os.environ.get("TUIMON_SSH"))
    path = os.path.expanduser(path)  # no shell stands between a script and us
    try:
        if pattern and not re.compile(pattern).groupindex:
            raise ValueError(r"each value in a pattern needs a named group, as in 'loss (?P<loss>\S+)'")
        with _until_ssh_has_ended(), Loader([path], options) as loader:
            snapshot, assessments = look_once(loader)
    except (UsageError, re.error) as error:
        raise ValueError(str(error)) from None
    if not snapshot.runs and snapshot.problems:
        problem = snapshot.problems[0]
        raise _ERRORS.get(problem.kind, OSError)(problem.text)
    assessed = sorted(
        zip(snapshot.runs, assessments, strict=True), key=lambda pair: in_natural_order(pair[0].name)
    )
    notes = [
        f"{run.path}: {note}" for run, found in assessed for note in gaps(run, goes_on=not found.is_over)
    ]
    for note in (*(problem.text for problem in snapshot.problems), *notes):
        warnings.warn(note, stacklevel=2)
    return [_run_data(run, str(assessment.state)) for run, assessment in assessed]


def _run_data(run: Run, state: str) -> RunData:
    metrics = {key: _metric_data(series, run) for key, series in run.series.items()}
    return RunData(run.name, run.path, state, copy.deepcopy(dict(run.config)), metrics)


def _metric_data(series: Series, run: Run) -> MetricData:
    is_whole = (np.abs(series.step) < _LARGEST_EXACT).all() and not (series.step % 1).any()
    step = series.step.astype(np.int64) if is_whole else series.step.copy()
    # Seconds since the start would pass for dates in 1970.
    time = np.full(len(series), np.nan) if series.time is None or run.relative_clock else series.time.copy()
    return MetricData(series.split, series.name, step, series.value.copy(), time)


@contextmanager
def _until_ssh_has_ended() -> Iterator[None]:
    """A closed link's ssh ends by itself, and its threads with it. A command need not wait for that."""
    before = set(threading.enumerate())
    try:
        yield
    finally:
        for thread in set(threading.enumerate()) - before:
            if thread.name == "tuimon-ssh":
                thread.join(_SSH_EXIT_SECONDS)
