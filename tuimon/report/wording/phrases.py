"""The words for a run's progress, shared by the screen and the commands."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import place
from tuimon.analysis.curves.current_value import current_value
from tuimon.analysis.curves.smoothing import RAW, Smoothing
from tuimon.analysis.diagnosis.tracebacks import exception_line
from tuimon.analysis.health.assessment import Assessment, Eta
from tuimon.analysis.metrics.figures import Point, is_sparse
from tuimon.analysis.metrics.importance import Importance, headline, importance_of
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.model.state import State

_GOING_ON = (State.RUNNING, State.STALLED, State.DISCONNECTED)
_DAY = 86_400
# From so far off, an end needs its weekday, its date, or has no date worth giving.
_WEEKDAY_FROM, _DATE_FROM, _FAR_OFF = 0.75 * _DAY, 6 * _DAY, 300 * _DAY


def share_done(run: Run, state: State | None = None) -> float | None:
    """A run that logs every tenth step may finish up to ten steps after its last row."""
    if not run.total_steps:
        return None
    step = run.step or 0
    if state is State.FINISHED and run.attempts and run.vitals.end_reason != "early stopping":
        rows = run.attempts[-1].step[-2:]
        if len(rows) > 1 and (stride := rows[1] - rows[0]) > 1 and run.total_steps - step <= stride:
            return 1
    return min(max(step / run.total_steps, 0), 1)


def percent(share: float) -> str:
    """A percentage, rounded down so that 100% means done."""
    return f"{int(share * 100 + 1e-9)}%"


def step_unit(run: Run) -> str:
    return "epoch" if run.steps_are_epochs else "step"


def steps(run: Run) -> str:
    unit = step_unit(run)
    if run.total_steps:
        return f"{unit} {humanize.step(run.step or 0)}/{humanize.step(run.total_steps)}"
    if run.steps_are_epochs and run.epoch is not None and run.epoch % 1 > 0:
        return f"{unit} {run.epoch:.2f}"
    return "no steps" if run.step is None else f"{unit} {humanize.step(run.step)}"


def rate(run: Run, steps_per_second: float) -> str:
    unit = "epoch" if run.steps_are_epochs else "it"
    if steps_per_second >= 100:
        return f"{humanize.step(round(steps_per_second))} {unit}/s"
    if steps_per_second >= 1:
        return f"{steps_per_second:.1f} {unit}/s"
    return f"{humanize.interval(1 / steps_per_second)}/{unit}"


def pace(run: Run, assessment: Assessment) -> str:
    """The rate, or how long the run has been silent once that rate is stale."""
    if assessment.silence:
        return f"silent for {humanize.duration(assessment.silence)}"
    return rate(run, assessment.rate) if assessment.rate else ""


def state(assessment: Assessment) -> str:
    """A run that finished on NaN must not look like a success."""
    is_spoilt = assessment.ends_on_nan and assessment.state is State.FINISHED
    return f"{assessment.state} (NaN)" if is_spoilt else str(assessment.state)


def state_because(assessment: Assessment, why: str) -> str:
    """`failed (exit status 1)`, but with no second pair of brackets after `(NaN)`."""
    word = state(assessment)
    return f"{word} ({why})" if why and word == assessment.state else joined([word, why])


def reason(run: Run, assessment: Assessment) -> str:
    """Why it is in its state, with only the telling line of a long error."""
    error = run.vitals.error or ""
    return assessment.reason.replace(error, exception_line(error))


def time_left(eta: Eta) -> str:
    low, high = humanize.duration(eta.low), humanize.duration(eta.high)
    return humanize.duration(eta.seconds) if eta.sure or low == high else f"{low}–{high}"


def eta_remark(eta: Eta, now: float) -> str:
    """When the run will be done by the clock, or why that is not said."""
    if eta.wanders:
        return "pace varies"
    if eta.seconds > _FAR_OFF:
        return "far off"
    spelling = "%H:%M" if eta.seconds < _WEEKDAY_FROM else "%a %H:%M" if eta.seconds < _DATE_FROM else "%b %d"
    return time.strftime(spelling, time.localtime(now + eta.seconds))


def value(series: Series, number: float) -> str:
    """One of the metric's values. A counter's is in thousands, millions and so on."""
    return humanize.amount(number) if importance_of(series) == Importance.COUNTER else humanize.number(number)


def point(found: Point, unit: str) -> str:
    return f"{humanize.number(found.value)} at {unit} {humanize.step(found.step)}"


def progress(run: Run, assessment: Assessment, now: float) -> list[str]:
    parts = [steps(run)]
    if (share := share_done(run, assessment.state)) is not None:
        parts.append(percent(share))
    if how_fast := pace(run, assessment):
        parts.append(how_fast)
    if assessment.elapsed:
        parts.append(f"elapsed {humanize.duration(assessment.elapsed)}")
    if assessment.eta:
        parts.append(f"ETA {time_left(assessment.eta)} ({eta_remark(assessment.eta, now)})")
    return parts


def title(assessed: Sequence[tuple[Run, Assessment]]) -> str:
    """The title of the terminal's tab, which shows only its start."""
    if len(assessed) != 1:
        states = Counter(state(assessment) for _, assessment in assessed)
        return joined([*(f"{number} {word}" for word, number in states.most_common()), "tuimon"])
    run, assessment = assessed[0]
    share, eta = share_done(run, assessment.state), assessment.eta
    how = f"ETA {humanize.duration(eta.seconds)}" if eta else state(assessment) if run.id else "waiting"
    done = "" if share is None else f"{percent(share)} "
    return joined([f"{'! ' if assessment.alerts else ''}{done}{how}", run.name[:100]])


def figures(run: Run, most: int) -> list[str]:
    return [
        f"{series.key} {value(series, current_value(series, RAW if is_sparse(series, run) else Smoothing()))}"
        for series in headline(run, most)
    ]


def notes(run: Run, assessment: Assessment) -> list[str]:
    """What the reader should know about the log itself."""
    found = gaps(run, goes_on=assessment.state in _GOING_ON)
    if reach := earlier_reach(run):
        found.append(f"attempt {reach[0]} had reached {place(run, reach[1])}; it is drawn dimmed")
    return found


def gaps(run: Run, *, goes_on: bool) -> list[str]:
    found = list(run.warnings)
    if error := run.vitals.write_error:
        found.insert(0, f"the writer cannot write: {error}; its newest rows are not on disk")
    if run.series and not run.shown:
        found.append(f"no metric matches --metrics {' '.join(run.globs)}")
    if run.dropped_rows:
        found.append(f"the writer dropped {count(run.dropped_rows, 'row')} that it could not write to disk")
    if run.unfinished_lines and not goes_on:
        found.append(f"{count(run.unfinished_lines, 'line')} cut short at the end of a file; skipped")
    return found


def earlier_reach(run: Run) -> tuple[int, float] | None:
    """The earlier attempt that got furthest, and its step, if the newest has not caught up with it."""
    reaches = [(float(old.step[-1]), old.number) for old in run.attempts[:-1] if len(old.step)]
    step, number = max(reaches, default=(0, 0))
    return (number, step) if number and step > (run.step or 0) else None


def skipped_lines(run: Run, assessment: Assessment) -> int:
    return run.skipped_lines + (0 if assessment.state in _GOING_ON else run.unfinished_lines)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def joined(parts: Iterable[str]) -> str:
    return " · ".join(part for part in parts if part)
