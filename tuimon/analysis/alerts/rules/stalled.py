"""A run that is alive, and has long made no step."""

from tuimon.analysis import humanize
from tuimon.analysis.alerts.alert import Alert, RuleContext, place
from tuimon.analysis.alerts.kinds import AlertKind
from tuimon.analysis.hang import find_hang
from tuimon.model.state import State


def check(context: RuleContext) -> list[Alert]:
    if context.state is not State.STALLED:
        return []
    run, now = context.run, context.now
    silence = humanize.duration(now - (run.vitals.last_step_at or run.vitals.last_activity_at or now))
    where = "before its first step" if run.step is None else f"at {place(run, run.step)}"
    if (hang := find_hang(run.stacks, run.world_size)) and hang.frame:
        where += f" in {hang.frame}"
    message = f"stalled {where}: the process is alive, but no step for {silence}"
    return [Alert(AlertKind.STALLED, None, run.step, message, f"stalled:{len(run.attempts)}:{run.step}")]
