"""A run that will not be done when its job's time is up."""

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind


def check(context: RuleContext) -> list[Alert]:
    run, job, eta = context.run, context.run.job, context.eta
    left = job.seconds_left(context.now) if job else None
    if job is None or left is None or eta is None or eta.seconds <= left:
        return []
    message = f"time limit in {humanize.duration(left)}, but the run needs {humanize.duration(eta.seconds)}"
    reached = context.step_after(left)
    if reached is not None and run.total_steps:
        verb = "will" if eta.low > left else "may only"
        message += f": it {verb} reach {place(run, reached)} of {humanize.step(run.total_steps)}"
    return [Alert(AlertKind.TIME_LIMIT, None, reached, message, f"time-limit:{job.id}:{job.restarts}")]
