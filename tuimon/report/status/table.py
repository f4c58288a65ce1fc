"""`tuimon status` for people: one run in full, or several at a line each."""

import time
from collections.abc import Iterator, Sequence

from tuimon.analysis import humanize
from tuimon.analysis.diagnosis.diagnosis import diagnose
from tuimon.analysis.diagnosis.endings import Trouble, earlier_attempts
from tuimon.analysis.health.assessment import Assessment
from tuimon.analysis.metrics import figures
from tuimon.model.run import Run
from tuimon.model.series import Series
from tuimon.model.state import State
from tuimon.report.streams import aligned
from tuimon.report.wording import phrases
from tuimon.report.wording.diagnosis import Account, account, earlier_attempt
from tuimon.report.wording.jobs import job_summary
from tuimon.text import printable


def status_lines(runs: Sequence[Run], assessments: Sequence[Assessment]) -> Iterator[str]:
    pairs = list(zip(runs, assessments, strict=True))
    if len(pairs) == 1:
        yield from _one_run(*pairs[0])
    elif pairs:
        heading = ["run", "state", "progress", "done", "ETA", ""]
        yield from aligned([heading, *(_run_row(*pair) for pair in pairs)], left=(0, 1, 2, 5))
        for run, assessment in pairs:
            yield from _troubles(run, assessment, f"{run.name}: ")


def card_text(run: Run, assessment: Assessment) -> list[str]:
    """The lines of the card on its first screen; none for a run that is well."""
    diagnosis = diagnose(run, assessment)
    return _in_full(account(run, assessment, diagnosis)) if diagnosis else []


def _in_full(told: Account) -> list[str]:
    return [printable(line) for line in (f"! {told.headline}", *(f"  {line}" for line in told.lines))]


def _one_run(run: Run, assessment: Assessment) -> Iterator[str]:
    attempts, now = f"{run.attempt_count} attempts" if run.attempt_count > 1 else "", time.time()
    state = phrases.state_because(assessment, phrases.reason(run, assessment))
    yield printable(phrases.joined([f"{run.name}: {state}", attempts, job_summary(run, now)]))
    yield phrases.joined(phrases.progress(run, assessment, now))
    if run.shown:
        heading = ["metric", "last", "median", "min", "max", "points", ""]
        yield ""
        yield from aligned(
            [heading, *(_metric_row(series, run) for series in run.shown.values())], left=(0, 6)
        )
    earlier = [printable(f"- {earlier_attempt(run, old)}") for old in earlier_attempts(run) if old.cause]
    if troubles := [*_troubles(run, assessment), *earlier]:
        yield from ("", *troubles)


def _troubles(run: Run, assessment: Assessment, prefix: str = "") -> Iterator[str]:
    """The diagnosis stands for its alerts. Among other runs it has a line, and a plain stop none."""
    alerts = assessment.alerts
    if diagnosis := diagnose(run, assessment):
        told = account(run, assessment, diagnosis)
        if not prefix:
            yield from _in_full(told)
        elif diagnosis.alerts or diagnosis.kind is Trouble.KILL or assessment.state is not State.STOPPED:
            is_unsaid = diagnosis.cause and not told.headline.startswith(assessment.state)
            state = f"{assessment.state}: " if is_unsaid else ""
            yield printable(phrases.joined([f"! {prefix}{state}{told.summary}", told.rescue]))
        alerts = tuple(alert for alert in alerts if alert not in diagnosis.alerts)
    yield from (printable(f"! {prefix}{alert.message}") for alert in alerts)
    yield from (printable(f"- {prefix}{note}") for note in phrases.notes(run, assessment))


def _run_row(run: Run, assessment: Assessment) -> list[str]:
    share = phrases.share_done(run, assessment.state)
    return [
        run.name,
        phrases.state(assessment),
        phrases.steps(run),
        "-" if share is None else phrases.percent(share),
        phrases.time_left(assessment.eta) if assessment.eta else "-",
        "  ".join(phrases.figures(run, 2)),
    ]


def _metric_row(series: Series, run: Run) -> list[str]:
    extremes = [point and point.value for point in (figures.lowest(series), figures.highest(series))]
    values = [float(series.value[-1]), figures.median(series), *extremes]
    bad = figures.first_nonfinite(series)
    return [
        series.key,
        *("-" if value is None else humanize.number(value) for value in values),
        f"{len(series):,}",
        phrases.point(bad, phrases.step_unit(run)) if bad else "",
    ]
