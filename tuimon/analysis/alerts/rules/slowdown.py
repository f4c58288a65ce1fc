"""Steps that take much longer than in the last segment that was long enough to be the run's usual speed."""

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.metrics.timings import step_time_key

_SLOWER = 1.3
_MIN_BINS = 5  # of the usual segment, and of the slow ones
_MIN_USUAL_SHARE = 1 / 20  # of the slow steps
_MIN_SLOW_SHARE, _MIN_SLOW_SECONDS = 1 / 70, 30  # the share is of the attempt's bins


def check(context: RuleContext) -> list[Alert]:
    run, pace = context.run, context.pace
    if pace is None or run.preview:
        return []
    for index in reversed(range(len(pace.segments) - 1)):
        usual, slow = pace.segments[index], pace.segments[index + 1 :]
        steps = sum(segment.steps for segment in slow)
        too_short = usual.bins < _MIN_BINS or usual.steps < _MIN_USUAL_SHARE * steps
        if too_short or pace.seconds < _SLOWER * usual.pace:
            continue
        bins, seconds = sum(segment.bins for segment in slow), sum(segment.seconds for segment in slow)
        if bins < max(_MIN_BINS, _MIN_SLOW_SHARE * len(pace.work)) or seconds < _MIN_SLOW_SECONDS:
            return []
        since = slow[0].start
        evidence = f"{humanize.interval(pace.seconds)} each, up from {humanize.interval(usual.pace)}"
        unit = "epochs" if run.steps_are_epochs else "steps"
        message = f"{unit} are {pace.seconds / usual.pace:.1f}x slower since {place(run, since)}: {evidence}"
        metric = step_time_key(run.series)
        return [Alert(AlertKind.SLOWDOWN, metric, int(since), message, "slowdown", recurs=True)]
    return []
