"""A step that mostly waits for its data."""

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.metrics.timings import DATA_TIME, recent_seconds, step_seconds

_MIN_SHARE, _MAX_SHARE = 0.5, 1.2  # of a step; a data time far above it is in another unit


def check(context: RuleContext) -> list[Alert]:
    run = context.run
    if run.preview or not (data := recent_seconds(run.series.get(DATA_TIME))):
        return []
    whole = step_seconds(run.series, run.attempts[-1] if run.attempts else None)
    if not whole or not _MIN_SHARE < data / whole < _MAX_SHARE:
        return []
    step = float(run.series[DATA_TIME].step[-1])
    share = f"{min(data / whole, 1):.0%} of a {humanize.interval(whole)} step"
    message = f"input-bound: {DATA_TIME} is {share} at {place(run, step)}"
    return [Alert(AlertKind.INPUT_BOUND, DATA_TIME, int(step), message, "input-bound", recurs=True)]
