"""Puts printed lines that have only a fraction of an epoch at the steps of the bar in their twin file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuimon.formats.items import LoneBar
from tuimon.model.arrays import Floats
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.schema import VAL
from tuimon.store.tables.log_file import LogFile

_LINES_AHEAD = 2  # the lines' file may be read a moment after the bar's
_ROUNDING, _RELATIVE_ROUNDING = 0.011, 0.002  # of an epoch with two decimals, or with four digits


def on_lone_bar(run: Run, logs: Sequence[LogFile]) -> Run:
    """The run with the bar's steps, total and clock, if its lines' epochs agree with them."""
    log = next((log for log in logs if log.contents.bar and not log.contents.table.tracks), None)
    bar = log.contents.bar if log else None
    if not (log and bar) or len(run.attempts) != 1 or run.preview:
        return run
    [attempt] = run.attempts
    old = attempt.step
    has_steps = not (run.steps_are_epochs or np.array_equal(old, np.arange(1, len(old) + 1)))
    leading = (series.epoch for series in run.series.values() if np.array_equal(series.step, old))
    epoch = next((epoch for epoch in leading if epoch is not None), None)
    if has_steps or epoch is None or (new := _steps_of_lines(bar, epoch)) is None:
        return run

    def converted(step: Floats) -> Floats:
        if np.array_equal(step, old):
            return new
        beyond = (step - old[-1]).clip(0) * new[-1] / (old[-1] or 1)
        within = np.interp(step, np.append(0, old), np.append(0, new))
        rounded: Floats = np.round(within + beyond).clip(max=bar.total)
        return rounded

    def placed(series: Series) -> Series:
        step = converted(series.step)
        if series.split == VAL:
            step = _steps_of_evaluations(bar, step)
        return replace(series, step=step, time=np.interp(step, bar.step, bar.elapsed))

    if any(series.reordering for series in run.series.values()):
        return run
    series = {key: placed(series) for key, series in run.series.items()}
    drawn_at = max(log.written_at or 0, run.vitals.last_step_at or 0) or None
    return replace(
        run,
        series=series,
        attempts=(replace(attempt, step=bar.step, time=bar.elapsed, series=series),),
        step=int(max(bar.step[-1], new[-1])),
        total_steps=bar.total,
        steps_are_epochs=False,
        relative_clock=True,
        timed_on_arrival=False,
        vitals=replace(run.vitals, last_step_at=drawn_at, last_activity_at=drawn_at),
        outputs=tuple(
            output if output.step is None else replace(output, step=converted(output.step))
            for output in run.outputs
        ),
    )


def _steps_of_lines(bar: LoneBar, epoch: Floats) -> Floats | None:
    """The nth line was printed at the nth step at which the bar was wiped. Python may hold back the rest."""
    ahead = len(epoch) - len(bar.trained)
    if ahead > _LINES_AHEAD or not len(bar.trained):
        return None
    stride = np.diff(bar.trained, prepend=0)[-1]
    step: Floats = np.append(bar.trained, bar.trained[-1] + stride * np.arange(1, ahead + 1))[: len(epoch)]
    a_step = epoch[-1] / step[-1]  # an epoch's last step may have fewer batches
    fits = np.abs(epoch - step * a_step) <= _ROUNDING + _RELATIVE_ROUNDING * epoch + a_step
    return step if fits.all() and step[-1] <= bar.total else None


def _steps_of_evaluations(bar: LoneBar, rough: Floats) -> Floats:
    """The bar's own, if they lie where the rounded epochs put them, give or take a line of training."""
    exact = bar.evaluated[: len(rough)]
    stride = np.diff(bar.trained, prepend=0).max()
    return exact if len(exact) == len(rough) and (np.abs(exact - rough) <= stride).all() else rough
