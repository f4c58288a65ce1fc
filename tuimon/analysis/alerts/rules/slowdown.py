"""Steps that take much longer than in the run's longest earlier stretch at one speed."""

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.metrics.timings import step_time_key

_SLOWER = 1.3
_MIN_BINS, _MIN_SECONDS = 5, 30  # of the usual segment, and of the slow ones


def check(context: RuleContext) -> list[Alert]:
    run, pace = context.run, context.pace
    if pace is None or run.preview:
        return []
    faster = [segment for segment in pace.segments[:-1] if _SLOWER * segment.pace <= pace.seconds]
    if not faster:
        return []
    onset = pace.segments.index(faster[-1]) + 1
    usual, slow = max(pace.segments[:onset], key=lambda segment: segment.steps), pace.segments[onset:]
    bins, seconds = sum(segment.bins for segment in slow), sum(segment.seconds for segment in slow)
    if usual not in faster or min(usual.bins, bins) < _MIN_BINS or min(usual.seconds, seconds) < _MIN_SECONDS:
        return []
    since = slow[0].start
    evidence = f"{humanize.interval(pace.seconds)} each, up from {humanize.interval(usual.pace)}"
    unit = "epochs" if run.steps_are_epochs else "steps"
    message = f"{unit} are {pace.seconds / usual.pace:.1f}x slower since {place(run, since)}: {evidence}"
    return [
        Alert(AlertKind.SLOWDOWN, step_time_key(run.series), int(since), message, "slowdown", recurs=True)
    ]
